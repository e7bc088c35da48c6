package html

import (
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

// maxFaults leaves room on a phone's first screen. The sessions' tables have the rest.
const maxFaults = 3

// fault is a blame as the page's head gives it.
type fault struct {
	Claim, Evidence, Advice, Cost string
	Target                        string // the id of its pin, or else of its session
}

// newFaults needs the timelines to have been drawn.
func newFaults(all []summary.Fault, numbered bool, pins pinSet, places map[*report.Session]string) (faults []fault) {
	for _, each := range all {
		f := fault{Claim: each.Summary + ".", Advice: each.Advice + ".", Cost: describe.WholeMilliseconds(each.LostMS), Target: places[each.Session]}
		if evidence, found := strings.CutPrefix(each.Text, f.Claim+" "); found {
			f.Evidence = evidence + "."
		}
		if numbered {
			f.Claim = fmt.Sprintf("Session %d: %s", each.Session.Number, f.Claim)
		}
		for i := range each.Session.Findings {
			finding := &each.Session.Findings[i]
			if summary.Explains(finding, each.Blame) && pins[finding].drawn {
				f.Target = fmt.Sprint("mark-", pins[finding].number)
			}
		}
		faults = append(faults, f)
	}
	return faults
}

// reason says why a session is where it is among the worst, or is "" for a healthy one.
func reason(s *report.Session) string {
	for i := range s.Findings {
		if f := &s.Findings[i]; f.Severity > report.Note && f.Severity == s.Worst() {
			claim, _, _ := strings.Cut(f.Text, ". ")
			return string(f.Code) + ": " + claim
		}
	}
	return ""
}
