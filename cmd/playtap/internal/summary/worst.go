package summary

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
)

// Badness is how bad a session is. Whatever lists, charts or keeps the worst
// sessions goes by it.
type Badness struct {
	severity       report.Severity
	lostMS         int // to its costliest fault
	longestStallMS int
	aborted        int // 1 if the host aborted it for an error
	findings       int
}

// BadnessOf judges a session.
func BadnessOf(s *report.Session) Badness {
	b := Badness{severity: s.Worst(), findings: len(s.Findings)}
	if s.Ended == report.EndError {
		b.aborted = 1
	}
	d := games.Describe(s)
	if blame := d.Blame(); len(blame) > 0 {
		b.lostMS = blame[0].LostMS
	}
	for _, stall := range d.Stalls() {
		b.longestStallMS = max(b.longestStallMS, stall.MS)
	}
	return b
}

// LostMS is the play time that its costliest fault took.
func (b Badness) LostMS() int { return b.lostMS }

// Compare is negative if b is the worse, so that a sort puts the worst first.
func (b Badness) Compare(other Badness) int {
	return cmp.Or(
		cmp.Compare(other.severity, b.severity),
		cmp.Compare(other.lostMS, b.lostMS),
		cmp.Compare(other.longestStallMS, b.longestStallMS),
		cmp.Compare(other.aborted, b.aborted),
		cmp.Compare(other.findings, b.findings),
	)
}

// sortWorstFirst is stable, and judges each session only once.
func sortWorstFirst(sessions []*report.Session) {
	type judged struct {
		session *report.Session
		badness Badness
	}
	all := make([]judged, len(sessions))
	for i, s := range sessions {
		all[i] = judged{s, BadnessOf(s)}
	}
	slices.SortStableFunc(all, func(a, b judged) int { return a.badness.Compare(b.badness) })
	for i := range all {
		sessions[i] = all[i].session
	}
}

// WorstFirst orders sessions by their Badness, and equals as they were.
func WorstFirst(sessions []*report.Session) []*report.Session {
	sorted := slices.Clone(sessions)
	sortWorstFirst(sorted)
	return sorted
}

// KeepWorst adds a session to kept, in no order. Past limit, it lets the mildest
// tenth go at once, so that it seldom sorts. Of equals, the oldest go.
func KeepWorst(kept []*report.Session, session *report.Session, limit int) []*report.Session {
	kept = append(kept, session)
	if len(kept) <= limit {
		return kept
	}
	slices.SortFunc(kept, func(a, b *report.Session) int { return cmp.Compare(b.ID, a.ID) })
	sortWorstFirst(kept)
	return slices.Delete(kept, limit*9/10, len(kept))
}
