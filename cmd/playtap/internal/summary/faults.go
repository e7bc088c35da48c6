package summary

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
)

// Fault is a blame with its session.
type Fault struct {
	report.Blame
	Session *report.Session
}

// Faults lists the blame of all sessions, costliest first.
func Faults(r *report.Report) (faults []Fault) {
	for _, s := range r.Sessions {
		for _, blame := range games.Describe(s).Blame() {
			faults = append(faults, Fault{blame, s})
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(b.LostMS, a.LostMS) })
	return faults
}

// Explains reports whether a finding is the one with a blame's evidence.
func Explains(f *report.Finding, blame report.Blame) bool {
	return (f.Code == report.LockstepStall || f.Code == report.LockstepSlow) && f.Packet == blame.Packet
}

// costMS is the play time lost to the fault that a finding explains, or 0.
func costMS(f report.Ranked) int {
	if f.Session != nil {
		for _, blame := range games.Describe(f.Session).Blame() {
			if Explains(f.Finding, blame) {
				return blame.LostMS
			}
		}
	}
	return 0
}

// costliestFirst is stable, and weighs each finding only once.
func costliestFirst(all []report.Ranked) []report.Ranked {
	costs := map[*report.Finding]int{}
	for _, f := range all {
		if cost := costMS(f); cost > 0 {
			costs[f.Finding] = cost
		}
	}
	sorted := slices.Clone(all)
	slices.SortStableFunc(sorted, func(a, b report.Ranked) int { return cmp.Compare(costs[b.Finding], costs[a.Finding]) })
	return sorted
}
