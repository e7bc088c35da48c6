package games

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/dissector/report"
)

func TestChatMergesCopiesButNotRepeats(t *testing.T) {
	speaker := &report.Session{OpenCity: &report.OpenCity{Client: "[::1]:1"}}
	listener := &report.Session{OpenCity: &report.OpenCity{Client: "[::1]:2"}}
	speaker.ChatLines = []report.ChatLine{{Packet: 1, Speaker: "[::1]:1", Text: "hi"}, {Packet: 3, Speaker: "[::1]:1", Text: "hi", To: "127.0.0.1:2"}}
	listener.ChatLines = []report.ChatLine{{Packet: 2, Speaker: "127.0.0.1:1", Text: "hi"}}
	want := [][]string{{"-", "[::1]:1", "hi"}, {"-", "[::1]:1", "hi (to [::1]:2)"}}
	table := openCityRoster{}.chat([]*report.Session{listener, speaker})
	if diff := cmp.Diff(want, table.Rows); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownLossIsNotZero(t *testing.T) {
	s := &report.Session{Protocol: report.ProtocolPostal, Postal: &report.Postal{Players: []report.Player{{ID: 2, Name: "Hob"}}}}
	s.Senders = []report.Sender{{ID: 2, Datagrams: 1200}}
	table := Describe(s).(postalSession).playerTable()
	if diff := cmp.Diff([][]string{{"2", "Hob", "", "1,200", "-", "0", "0", "0", "-"}}, table.Rows); diff != "" || table.Note == "" {
		t.Errorf("note %q\n%s", table.Note, diff)
	}
}
