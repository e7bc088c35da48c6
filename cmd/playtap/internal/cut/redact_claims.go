package cut

import (
	"slices"

	"playtap/dissector/report"
)

// Changed is how the findings of a redacted cut differ from those of the same packets
// unredacted. Only a badly damaged stream makes them differ.
type Changed struct{ Gained, Lost []report.Code }

// claim is a finding without its words, which redaction is meant to change.
type claim struct {
	code    report.Code
	players report.PlayerSet
}

// claims has each session's, by its ID.
type claims map[int][]claim

func (c claims) note(s *report.Session) {
	c[s.ID] = nil
	for _, f := range s.Findings {
		c[s.ID] = append(c[s.ID], claim{f.Code, f.Players})
	}
}

func (c claims) compare(redacted *report.Report) (changed Changed) {
	surplus := map[claim]int{}
	for _, session := range c {
		for _, one := range session {
			surplus[one]--
		}
	}
	for _, session := range redacted.Sessions {
		for _, f := range session.Findings {
			surplus[claim{f.Code, f.Players}]++
		}
	}
	for one, n := range surplus {
		if n > 0 {
			changed.Gained = append(changed.Gained, one.code)
		} else if n < 0 {
			changed.Lost = append(changed.Lost, one.code)
		}
	}
	slices.Sort(changed.Gained)
	slices.Sort(changed.Lost)
	return Changed{slices.Compact(changed.Gained), slices.Compact(changed.Lost)}
}
