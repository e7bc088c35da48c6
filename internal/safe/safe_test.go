package safe

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"empty", "", ""},
		{"ASCII", "[Hob] hi ~", "[Hob] hi ~"},
		{"other scripts", "café 街 🙂 \ufffd", "café 街 🙂 \ufffd"},
		{"colour", "\x1b[31mred", `\x1b[31mred`},
		{"line ends", "a\r\n\tb", `a\x0d\x0a\x09b`},
		{"NUL and DEL", "\x00\x7f", `\x00\x7f`},
		{"C1 control", "\u009b2J", `\u009b2J`},
		{"bare C1 byte", "\x9b2J", `\x9b2J`},
		{"direction overrides", "\u202e\u2066\u061c", `\u202e\u2066\u061c`},
		{"separators", "\u2028\u2029", `\u2028\u2029`},
		{"cut character", "a\xe2\x80", `a\xe2\x80`},
	} {
		if got := Text(test.text); got != test.want {
			t.Errorf("%s: Text = %q, want %q", test.name, got, test.want)
		}
		if got := string(AppendText([]byte("> "), []byte(test.text))); got != "> "+test.want {
			t.Errorf("%s: AppendText = %q, want %q after the prefix", test.name, got, test.want)
		}
	}
}

func TestPlainTextDoesNotAllocate(t *testing.T) {
	document := []byte(`{"name":"Hob"}`)
	if n := testing.AllocsPerRun(10, func() { Text("[Hob] hello"); JSON(document) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestJSONEscapesEachSteeringCharacterOnItsOwn(t *testing.T) {
	for r := rune(0x7f); r <= 0xffff; r++ {
		if !utf8.ValidRune(r) {
			continue
		}
		got := string(JSON([]byte(`"` + string(r) + `"`)))
		if kept := strings.ContainsRune(got, r); kept == steers(r) {
			t.Errorf("%U became %q", r, got)
		}
	}
}

func dangerous(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func FuzzText(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b]0;title\a", "é\u202e\u0085", "\xff\xc2", "\\\x7f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := Text(text)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, dangerous) || Text(shown) != shown {
			t.Errorf("Text(%q) = %q", text, shown)
		}

		document, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		escaped := JSON(document)
		var got string
		if err := json.Unmarshal(escaped, &got); err != nil || got != string([]rune(text)) {
			t.Errorf("%q reads back as %q, %v", escaped, got, err)
		}
		if strings.ContainsFunc(string(escaped), dangerous) {
			t.Errorf("JSON(%q) = %q", document, escaped)
		}
	})
}
