package opencity

import (
	"fmt"
	"strings"
	"testing"

	"playtap/dissector/field"
)

// describe lists each field as offset:name=value, leftovers without the value.
// It fails unless the fields cover data exactly.
func describe(t *testing.T, layout *field.Layout, data []byte) string {
	t.Helper()
	var parts []string
	covered := 0
	for value := range layout.Values(data) {
		part := fmt.Sprintf("%d:%s", value.Offset, value.Name)
		if value.Kind != field.Leftover {
			part += "=" + value.String()
		}
		parts, covered = append(parts, part), covered+len(value.Raw)
	}
	if covered != len(data) {
		t.Errorf("%s: fields cover %d of %d bytes", layout.Name, covered, len(data))
	}
	return strings.Join(parts, " ")
}

func TestLayouts(t *testing.T) {
	listed := map[string]bool{}
	for _, layout := range Layouts() {
		for spec := range layout.Specs() {
			listed[spec.Name] = true
		}
	}
	for _, test := range []struct {
		word              string
		answers           Command
		big, little, want string
	}{
		{"CNT", Unknown, "\x00\x00\x00\x04", "\x04\x00\x00\x00", " 64:version=0.0.4"},
		{"CNT", Unknown, "\x00\x00\x00\x04\x01", "\x04\x00\x00\x00\x01", " 64:version=0.0.4 68:mode=1"},
		{"CNT", Unknown, "\x04", "\x04", " 64:data=04"},
		{"ACK", CNT, "hi", "hi", " 64:reason=hi"},
		{"ACK", NFO, "ZeN", "ZeN", " 64:description=ZeN"},
		{"ACK", MAP, "\x00\x00\x34\xe9", "\xe9\x34\x00\x00", " 64:size=13545"},
		{"ACK", MAP, "13545", "13545", " 64:size_text=13545"},
		{"ACK", Unknown, "hi", "hi", " 64:data=6869"},
		{"NCK", Unknown, "no", "no", " 64:reason=no"},
		{"MSG", Unknown, "é", "é", " 64:text=é"},
		{"DAT", Unknown, "\x00\x01", "\x00\x01", " 64:data=0001"},
		{"PIN", Unknown, "", "", ""},
	} {
		for _, dialect := range dialects {
			payload := test.big
			if dialect.LittleEndian {
				payload = test.little
			}
			want := fmt.Sprintf("0:command=%s 16:command_length=3 20:data_length=%d 24:source_ip=127.0.0.2 28:source_port=40001 "+
				"30:destination_ip=127.0.0.1 34:destination_port=48879 36:reserved%s", test.word, len(payload), test.want)
			if dialect.Padded {
				want += fmt.Sprintf(" %d:padding", 64+len(payload))
			}
			var frame Frame
			data := wire(dialect, test.word, payload, 0xa5)
			if err := frame.Decode(data); err != nil {
				t.Fatal(err)
			}
			layout := frame.Layout(test.answers)
			if got := describe(t, layout, data); got != want || layout.Name != test.word {
				t.Errorf("%s %+v:\n got %s\nwant %s", layout.Name, dialect, got, want)
			}
			for spec := range layout.Specs() {
				if !listed[spec.Name] {
					t.Errorf("Layouts lacks %s", spec.Name)
				}
			}
		}
	}
}
