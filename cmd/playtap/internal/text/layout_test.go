package text

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/cmd/playtap/internal/summary"
)

func TestWrap(t *testing.T) {
	for _, test := range []struct {
		text  string
		width int
		want  []string
	}{
		{"", 10, []string{""}},
		{"one two three", 7, []string{"one two", "three"}},
		{"limit is 2,000 ms.", 15, []string{"limit is", "2,000 ms."}},
		{"waits at frame 81;", 15, []string{"waits at", "frame 81;"}},
		{"sent it (3 times).", 12, []string{"sent it", "(3 times)."}},
		{"1,000 bytes", 6, []string{"1,000", "bytes"}},
		{"a abcdefgh", 3, []string{"a", "abc", "def", "gh"}},
		{"日本語の名前", 5, []string{"日本", "語の", "名前"}},
		{"日本", 1, []string{"日", "本"}},
	} {
		if diff := cmp.Diff(test.want, Wrap(test.text, test.width)); diff != "" {
			t.Errorf("Wrap(%q, %d):\n%s", test.text, test.width, diff)
		}
	}
}

func TestClip(t *testing.T) {
	for _, test := range []struct{ text, end, middle string }{
		{"exactly9!", "exactly9!", "exactly9!"},
		{"abcdefghijkl", "abcdefgh…", "abcd…ijkl"},
		{"a日本語の名前b", "a日本語…", "a日…名前b"},
	} {
		if end, middle := Clip(test.text, 9), clipMiddle(test.text, 9); end != test.end || middle != test.middle {
			t.Errorf("%q became %q and %q, want %q and %q", test.text, end, middle, test.end, test.middle)
		}
	}
}

func TestTableNarrowsTextAndNeverNumbers(t *testing.T) {
	table := summary.Table{
		Columns: []summary.Column{{Name: "Name"}, {Name: "Sent", Numeric: true}},
		Rows:    [][]string{{"Bartholomew Cubbins", "1,234,567"}, {"名前", "8"}},
	}
	want := []string{
		"Name              Sent",
		"Bartholome…  1,234,567",
		"名前                 8",
	}
	if diff := cmp.Diff(want, Table(table, 22)); diff != "" {
		t.Error(diff)
	}
	want = []string{want[0], "Bartholomew  1,234,567", "Cubbins", want[2]}
	whole, clipped := layOut(table, 22, true)
	if diff := cmp.Diff(want, whole); diff != "" || clipped {
		t.Errorf("clipped: %v\n%s", clipped, diff)
	}
}
