package index

import (
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
)

// Blame is a fault that cost a session play time.
type Blame struct {
	*report.Blame
	Session *report.Session
}

func costliestFirst(r *report.Report) (all []Blame) {
	for _, session := range r.Sessions {
		faults := games.Describe(session).Blame()
		for i := range faults {
			all = append(all, Blame{&faults[i], session})
		}
	}
	slices.SortStableFunc(all, func(a, b Blame) int { return b.LostMS - a.LostMS })
	return all
}
