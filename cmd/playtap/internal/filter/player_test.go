package filter

import (
	"slices"
	"testing"

	"playtap/dissector/report"
)

// match passes id 2 from Ann to a second Hob, between the samples' packets 10 and 20.
var match = &report.Session{Protocol: report.ProtocolPostal, Postal: &report.Postal{
	Players: []report.Player{
		{ID: 0, Name: "Big Al", RenamedTo: "Al"}, {ID: 1, Name: "Hob", Alias: "#1 Hob"},
		{ID: 2, Name: "Ann"}, {ID: 2, Name: "Hob", Alias: "#2 Hob"},
	},
	Handovers: []report.Handover{{Packet: 15, ID: 2, Name: "Hob"}},
}}

func TestHints(t *testing.T) {
	for text, want := range map[string]string{
		"postal.from in {Hob Al 7}":  "",
		"postal.from != hob":         `No player is named "hob"; did you mean "Hob"?`,
		"postal.to contains Zebedee": `No player's name has "Zebedee"; the capture has "#1 Hob", "#2 Hob", "Al", "Ann", "Big Al" and "Hob".`,
		`postal.to in {Ann, "Annn"}`: `No player is named "Annn"; did you mean "Ann"?`,
	} {
		if got := compile(t, text).Hint([]*report.Session{match, {}}); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestNamesComplete(t *testing.T) {
	for prefix, want := range map[string][]string{
		"postal.from == a":      {"Al", "Ann"},
		`postal.to in {Hob, "B`: {"Big Al"},
		"postal.to == B":        nil,
		"postal.frame == A":     nil,
	} {
		if got := Complete(prefix, match); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", prefix, got, want)
		}
	}
}
