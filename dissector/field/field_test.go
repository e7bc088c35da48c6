package field_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"playtap/dissector/field"
)

// describe lists each value as offset:name=text, with [n] after an entry's name.
func describe(layout *field.Layout, data string) string {
	var parts []string
	for value := range layout.Values([]byte(data)) {
		name := value.Name
		if value.Entry >= 0 {
			name += fmt.Sprintf("[%d]", value.Entry)
		}
		parts = append(parts, fmt.Sprintf("%d:%s=%s", value.Offset, name, value))
	}
	return strings.Join(parts, " ")
}

func TestKinds(t *testing.T) {
	for _, test := range []struct {
		name              string
		kind              field.Kind
		role              field.Role
		data, big, little string
	}{
		{"unsigned", field.Uint, 0, "\x01\x02", "258", "513"},
		{"widest unsigned", field.Uint, 0, "\xff\xff\xff\xff\xff\xff\xff\xfe", "18446744073709551614", "18374686479671623679"},
		{"signed", field.Int, 0, "\xff\x7f", "-129", "32767"},
		{"widest signed", field.Int, 0, "\x80\x00\x00\x00\x00\x00\x00\x00", "-9223372036854775808", "128"},
		{"network order", field.Uint, field.NetworkOrder, "\x01\x02", "258", "258"},
		{"reversed order", field.Uint, field.ReversedOrder, "\x01\x02", "513", "513"},
		{"hexadecimal", field.Hex, 0, "\xbe\xef", "0xbeef", "0xefbe"},
		{"version", field.Version, 0, "\x00\x01\x02\x03", "1.2.3", "770.1.0"},
		{"address", field.IPv4, 0, "\x7f\x00\x00\x02", "127.0.0.2", "127.0.0.2"},
		{"Latin-1", field.Latin1, 0, "caf\xe9\x00junk", "café", "café"},
		{"UTF-8", field.UTF8, 0, "café\x00junk", "café", "café"},
		{"unterminated", field.Latin1, 0, "abc", "abc", "abc"},
		{"bytes", field.Bytes, 0, "a\x00b", "610062", "610062"},
		{"leftovers", field.Leftover, 0, "key", "6b6579", "6b6579"},
	} {
		for littleEndian, want := range map[bool]string{false: test.big, true: test.little} {
			spec := field.Spec{Name: "f", Size: len(test.data), Kind: test.kind, Role: test.role}
			layout := field.Layout{LittleEndian: littleEndian, Fields: []field.Spec{spec}}
			if got := describe(&layout, test.data); got != "0:f="+want {
				t.Errorf("%s, little-endian %v: got %s, want %s", test.name, littleEndian, got, want)
			}
		}
	}
}

var (
	counted = field.Layout{Fields: []field.Spec{
		{Name: "length", Size: 8, Role: field.Length},
		{Name: "text", Size: field.Counted, Kind: field.UTF8},
		{Name: "tail", Size: field.Rest, Kind: field.Bytes},
	}}
	repeated = field.Layout{
		Fields: []field.Spec{{Name: "kind", Size: 1, Enum: map[uint64]string{1: "first"}}},
		Entry: []field.Spec{
			{Name: "word", Size: 1, Bits: []field.Bits{{Spec: field.Spec{Name: "word.mid"}, Shift: 2, Width: 3}}},
			{Name: "ms", Size: 1},
		},
	}
	emptyEntry = field.Layout{Entry: []field.Spec{{Name: "text", Size: field.Counted, Kind: field.UTF8}}}
)

func TestValues(t *testing.T) {
	const zeros = "\x00\x00\x00\x00\x00\x00\x00"
	for _, test := range []struct {
		name       string
		layout     *field.Layout
		data, want string
	}{
		{"counted and rest", &counted, zeros + "\x02hi!", "0:length=2 8:text=hi 10:tail=21"},
		{"empty fields are left out", &counted, zeros + "\x00", "0:length=0"},
		{"count beyond the data", &counted, zeros + "\x03hi", "0:length=3"},
		{"count beyond int", &counted, "\x80" + zeros + "hi", "0:length=9223372036854775808"},
		{"cut first field", &counted, zeros, ""},
		{"no entries", &repeated, "\x01", "0:kind=1"},
		{"cut entry", &repeated, "\x01\xf7\x21\x04",
			"0:kind=1 1:word[0]=247 1:word.mid[0]=5 2:ms[0]=33 3:word[1]=4 3:word.mid[1]=1"},
		{"entry that takes no bytes", &emptyEntry, "abc", ""},
	} {
		if got := describe(test.layout, test.data); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestFind(t *testing.T) {
	data := []byte("\x01\xf7\x21\x04\x22")
	for _, test := range []struct {
		name, label string
		number      uint64
		part        bool
	}{{"kind", "first", 1, false}, {"word", "", 0xf7, false}, {"word.mid", "", 5, true}, {"ms", "", 33, false}} {
		got, ok := repeated.Find(data, test.name)
		if !ok || got.Number != test.number || got.Label() != test.label || got.Part != test.part {
			t.Errorf("Find(%s) = %#v, %v", test.name, got, ok)
		}
	}
	if _, ok := repeated.Find(data[:2], "ms"); ok {
		t.Error("found a field beyond the data")
	}
}

func TestSpecs(t *testing.T) {
	all := []string{"kind", "word", "word.mid", "ms"}
	for limit := 1; limit <= len(all)+1; limit++ {
		var names []string
		for spec := range repeated.Specs() {
			if names = append(names, spec.Name); len(names) == limit {
				break
			}
		}
		if want := all[:min(limit, len(all))]; !slices.Equal(names, want) {
			t.Errorf("got %v, want %v", names, want)
		}
	}
}

func TestWalkingDoesNotAllocate(t *testing.T) {
	data, out := []byte("\x01\xf7\x21\x04\x22"), make([]byte, 0, 64)
	n := testing.AllocsPerRun(10, func() {
		for value := range repeated.Values(data) {
			out = value.Append(out[:0])
		}
	})
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}
