package summary

import (
	"slices"
	"testing"

	"playtap/dissector/report"
)

func findings(severities ...report.Severity) (all []report.Finding) {
	for _, severity := range severities {
		all = append(all, report.Finding{Severity: severity})
	}
	return all
}

func openCitySession(severities ...report.Severity) *report.Session {
	return &report.Session{Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{}, Findings: findings(severities...)}
}

func postalSession(ended report.Ending, blame ...report.Blame) *report.Session {
	s := &report.Session{Protocol: report.ProtocolPostal, Ended: ended, Postal: &report.Postal{Players: []report.Player{{ID: 2, Name: "Hob"}}, Blame: blame}}
	if len(blame) > 0 {
		s.Findings = findings(report.Warning)
	}
	return s
}

func TestVerdict(t *testing.T) {
	of := func(sessions ...*report.Session) *report.Report { return &report.Report{Sessions: sessions} }
	stalled := postalSession(report.EndHost, report.Blame{LostMS: 1500, Summary: "Hob paused", Advice: "Hob: do not"}, report.Blame{LostMS: 600})
	stalled.Number = 2
	damaged := of(openCitySession(report.Error))
	damaged.Findings = findings(report.Warning, report.Note)
	for _, test := range []struct {
		report *report.Report
		want   string
	}{
		{of(), "No OpenCity or POSTAL traffic was found."},
		{of(openCitySession(report.Note), postalSession(report.EndHost)), "No problems in 1 POSTAL match and 1 OpenCity session."},
		{of(openCitySession(), openCitySession(report.Warning, report.Error, report.Error)), "2 errors and 1 warning in 1 of 2 sessions."},
		{damaged, "1 error in 1 OpenCity session. The capture itself has 1 warning."},
		{of(postalSession(report.EndError)), "No network or protocol faults in 1 POSTAL match. The host aborted it for an error."},
		{of(postalSession(report.EndError), openCitySession(report.Error)), "1 error in 1 of 2 sessions. 1 match was aborted for an error."},
		{of(stalled), "Hob paused. Hob: do not. 1 other fault cost 600 ms. 1 warning in 1 POSTAL match."},
		{of(openCitySession(), stalled), "Session 2: Hob paused. Hob: do not. 1 other fault cost 600 ms. 1 warning in 1 of 2 sessions."},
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

func TestOneOrderOfWorstSessions(t *testing.T) {
	stalled := func(ms int) *report.Session {
		s := postalSession(report.EndHost, report.Blame{})
		s.Stalls = []report.Stall{{MS: ms}}
		return s
	}
	want := []*report.Session{
		openCitySession(report.Error), stalled(900), stalled(600), openCitySession(report.Warning),
		postalSession(report.EndError), openCitySession(),
	}
	sessions := slices.Clone(want)
	slices.Reverse(sessions)
	if !slices.Equal(WorstFirst(sessions), want) {
		t.Error("WorstFirst has another order")
	}
	var kept []*report.Session
	for _, s := range sessions {
		kept = KeepWorst(kept, s, 5)
	}
	if !slices.Equal(kept, want[:4]) {
		t.Error("KeepWorst keeps others than the worst")
	}
}
