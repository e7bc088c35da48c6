package summary

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/dissector/report"
)

func findings(severities ...report.Severity) (all []report.Finding) {
	for _, severity := range severities {
		all = append(all, report.Finding{Severity: severity})
	}
	return all
}

func city(severities ...report.Severity) *report.Session {
	return &report.Session{OpenCity: &report.OpenCity{}, Findings: findings(severities...)}
}

func match(ended report.Ending, blame ...report.Blame) *report.Session {
	s := &report.Session{Ended: ended, Postal: &report.Postal{Players: []report.Player{{ID: 2, Name: "Hob"}}, Blame: blame}}
	if len(blame) > 0 {
		s.Findings = findings(report.Warning)
	}
	return s
}

func TestVerdict(t *testing.T) {
	of := func(sessions ...*report.Session) *report.Report { return &report.Report{Sessions: sessions} }
	stalled := match(report.EndHost, report.Blame{LostMS: 1500, Summary: "Hob paused", Advice: "Hob: do not"}, report.Blame{LostMS: 600})
	stalled.Number = 2
	damaged := of(city(report.Error))
	damaged.Findings = findings(report.Warning, report.Note)
	for _, test := range []struct {
		report *report.Report
		want   string
	}{
		{of(), "No OpenCity or POSTAL traffic was found."},
		{of(city(report.Note), match(report.EndHost)), "No problems in 1 POSTAL match and 1 OpenCity session."},
		{of(city(), city(report.Warning, report.Error, report.Error)), "2 errors and 1 warning in 1 of 2 sessions."},
		{damaged, "1 error in 1 OpenCity session. The capture itself has 1 warning."},
		{of(match(report.EndError)), "No network or protocol faults in 1 POSTAL match. The host aborted it for an error."},
		{of(match(report.EndError), city(report.Error)), "1 error in 1 of 2 sessions. 1 match was aborted for an error."},
		{of(stalled), "Hob paused. Hob: do not. 1 other fault cost 600 ms. 1 warning in 1 POSTAL match."},
		{of(city(), stalled), "Session 2: Hob paused. Hob: do not. 1 other fault cost 600 ms. 1 warning in 1 of 2 sessions."},
	} {
		if got := Verdict(test.report); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestShortlistKeepsRareCodes(t *testing.T) {
	common := report.Ranked{Finding: &report.Finding{Code: report.ChatFlood, Severity: report.Error}}
	rare := report.Ranked{Finding: &report.Finding{Code: report.SequenceLoss, Severity: report.Note}}
	all := append(slices.Repeat([]report.Ranked{common}, 30), rare)
	shown, rest := Shortlist(all, 20)
	if !slices.Equal(shown, []report.Ranked{common, common, common, rare}) || !slices.Equal(rest, []CodeCount{{report.ChatFlood, report.Error, 27}}) {
		t.Errorf("showed %d and left %v", len(shown), rest)
	}
	if shown, rest := Shortlist(all, 31); len(shown) != 31 || rest != nil {
		t.Errorf("with room for all, showed %d and left %v", len(shown), rest)
	}
}

func TestChatMergesCopiesButNotRepeats(t *testing.T) {
	speaker, listener := city(), city()
	speaker.Client, listener.Client = "[::1]:1", "[::1]:2"
	speaker.ChatLines = []report.ChatLine{{Packet: 1, Speaker: "[::1]:1", Text: "hi"}, {Packet: 3, Speaker: "[::1]:1", Text: "hi", To: "127.0.0.1:2"}}
	listener.ChatLines = []report.ChatLine{{Packet: 2, Speaker: "127.0.0.1:1", Text: "hi"}}
	want := [][]string{{"-", "[::1]:1", "hi"}, {"-", "[::1]:1", "hi (to [::1]:2)"}}
	if diff := cmp.Diff(want, Chat([]*report.Session{listener, speaker}).Rows); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownLossIsNotZero(t *testing.T) {
	s := match(report.EndOpen)
	s.Senders = []report.Sender{{ID: 2, Datagrams: 1200}}
	table := players(s)
	if diff := cmp.Diff([][]string{{"2", "Hob", "", "1,200", "-", "0", "0", "0", "-"}}, table.Rows); diff != "" || table.Note == "" {
		t.Errorf("note %q\n%s", table.Note, diff)
	}
}
