package postal

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var discoveries = []struct {
	name, hex string
	want      Discovery
	fields    string
}{
	{"BROWSE_REPLY", "06166389 01020000" + str("Caf\xe9", 32), Discovery{Reply: true, HostToken: 513, HostName: "Café"},
		"0:magic=0x6166389 4:host_token=513 8:host_name=Café"},
	{"BROWSE", "06166389", Discovery{}, "0:magic=0x6166389"},
}

func TestDiscovery(t *testing.T) {
	var got Discovery
	for _, test := range discoveries {
		data := unhex(test.hex)
		if err := got.Decode(data); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, got, sameMessage); diff != "" {
			t.Error(diff)
		}
		if encoded := test.want.Append(nil); !bytes.Equal(encoded, data) {
			t.Errorf("%s encodes as %x", test.name, encoded)
		}
		if fields := describe(t, got.Layout(), data); fields != test.fields || got.Layout().Name != test.name {
			t.Errorf("%s has the fields %s", got.Layout().Name, fields)
		}
		for cut := range len(data) {
			// The start of a reply is a BROWSE.
			if err := new(Discovery).Decode(data[:cut]); (err == nil) != (cut == 4) {
				t.Errorf("%s cut to %d bytes: %v", test.name, cut, err)
			}
		}
		if new(Discovery).Decode(unhex(test.hex+"00")) == nil || new(Discovery).Decode(unhex("07"+test.hex[2:])) == nil {
			t.Errorf("%s decodes with an extra byte or the wrong magic", test.name)
		}
	}
}

func FuzzDiscovery(f *testing.F) {
	for _, test := range discoveries {
		f.Add(unhex(test.hex))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Discovery
		if first.Decode(data) != nil {
			return
		}
		if err := second.Decode(first.Append(nil)); err != nil {
			t.Fatal(err)
		}
		first.HostName = clip(first.HostName, MaxName)
		if diff := cmp.Diff(first, second, sameMessage); diff != "" {
			t.Error(diff)
		}
		describe(t, first.Layout(), data)
	})
}
