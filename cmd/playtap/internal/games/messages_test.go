package games

import (
	"testing"

	"playtap/dissector/field"
)

// oneText numbers every text 1, and has no names.
type oneText struct{ StandIns }

func (oneText) Number(string) int { return 1 }

func TestPlainRedactionKeepsNothingPersonalOrOpaque(t *testing.T) {
	for name, test := range map[string]struct {
		spec      field.Spec
		raw, want string
	}{
		"a number":            {field.Spec{}, "\x01\x02", "\x01\x02"},
		"a personal number":   {field.Spec{Role: field.Personal}, "\x01\x02", ""},
		"opaque bytes":        {field.Spec{Kind: field.Bytes}, "secret", ""},
		"scraps after a text": {field.Spec{Kind: field.Latin1}, "level\x00secret", "level"},
		"a name":              {field.Spec{Kind: field.Latin1, Role: field.Personal}, "Ada", "x1."},
		"chat":                {field.Spec{Kind: field.UTF8, Role: field.Personal}, "a long secret", "redacted-1..."},
	} {
		value := field.Value{Spec: &test.spec, Raw: []byte(test.raw)}
		got := plainRedaction{}.Redact(new(field.Layout), value, oneText{})
		if string(got) != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
