package tally

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"playtap/capture"
	"playtap/cmd/playtap/internal/input"
)

const (
	// frameSlack is more than the largest lag, by which the players' last frames differ.
	frameSlack = 30
	// lostSlack is the factor by which two seats' measures of the same faults may differ.
	lostSlack = 1.25
	// secondsSlack is how much shorter a merge may be than one capture, for clocks that drift.
	secondsSlack = 1
)

// settle gives the best account of each group. Merging costs two more passes, so it is
// kept for the matches that no single capture settles.
func settle(ctx context.Context, groups [][]*account) ([]*Session, error) {
	sessions := []*Session{}
	var merges []*pendingMerge
	byFiles := map[string]*pendingMerge{} // an evening's captures hold many matches
	for _, accounts := range groups {
		settled := rank(accounts)
		session := sessionOf(accounts)
		sessions = append(sessions, session)
		if views := viewsOf(accounts); !settled && len(views) > 1 {
			key := strings.Join(slices.Sorted(slices.Values(views)), "\x00")
			if byFiles[key] == nil {
				byFiles[key] = &pendingMerge{files: views}
				merges = append(merges, byFiles[key])
			}
			byFiles[key].matches = append(byFiles[key].matches, openMatch{session, accounts[0].sketch})
		}
	}
	step, clear := input.Count("merging captures", len(merges))
	defer clear()
	for _, m := range merges {
		// Files that do not merge leave their best single account standing.
		if err := m.files.Merge(ctx, m.improve); err != nil && ctx.Err() != nil {
			return nil, input.ErrInterrupted
		}
		step()
	}
	return sessions, nil
}

// rank puts the best account first, and reports whether the others add nothing to it.
func rank(accounts []*account) (settled bool) {
	last := slices.MaxFunc(accounts, func(a, b *account) int { return cmp.Compare(a.lastFrame, b.lastFrame) }).lastFrame
	whole := func(a *account) bool { return a.fromStart && a.lastFrame >= last-frameSlack }
	slices.SortStableFunc(accounts, func(a, b *account) int {
		return cmp.Or(
			trueFirst(whole(a), whole(b)),
			cmp.Compare(b.certainMS(), a.certainMS()),
			cmp.Compare(b.LostMS, a.LostMS),
			trueFirst(!a.doubted, !b.doubted),
			cmp.Compare(b.seconds(), a.seconds()),
		)
	})
	best := accounts[0]
	if last == 0 && best.LostMS == 0 { // nothing was played
		return true
	}
	return whole(best) && best.certainMS() == best.LostMS && !slices.ContainsFunc(accounts, best.lacks)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// lacks reports whether another account lost more time, or is sure of another culprit.
func (a *account) lacks(other *account) bool {
	return float64(other.LostMS) > lostSlack*float64(a.LostMS) || slices.ContainsFunc(other.Blame, func(theirs Blame) bool {
		return theirs.Certain && !slices.ContainsFunc(a.Blame, func(ours Blame) bool { return slices.Equal(ours.ids, theirs.ids) })
	})
}

// sessionOf is the first account, with what the others add beside blame.
func sessionOf(accounts []*account) *Session {
	s := accounts[0].Session
	for _, a := range accounts {
		s.Files, s.Worst = append(s.Files, a.file.name()), max(s.Worst, a.Worst)
	}
	return &s
}

// viewsOf lists the files that are worth merging: no copies, and no pipes, which are spent.
func viewsOf(accounts []*account) (views input.Files) {
	seen := map[uint64]bool{}
	for _, a := range accounts {
		if !seen[a.sketch.whole] && len(views) < capture.MaxVantages && (input.Files{a.file.path}).Rereadable() {
			seen[a.sketch.whole], views = true, append(views, a.file.path)
		}
	}
	return views
}

// pendingMerge is some files, and the matches in them that need them merged.
type pendingMerge struct {
	files   input.Files
	matches []openMatch
}

type openMatch struct {
	session *Session
	sketch  *sketch
}

func (m *pendingMerge) improve(ctx context.Context, merged input.Capture) error {
	_, accounts, err := analyze(ctx, merged, true)
	for _, match := range m.matches {
		single := match.session
		i := slices.IndexFunc(accounts, func(a *account) bool {
			return a.seconds() >= single.seconds()-secondsSlack && same(a.sketch, match.sketch)
		})
		if i >= 0 {
			better := accounts[i].Session
			better.Files, better.Worst, better.Merged = single.Files, max(single.Worst, better.Worst), true
			*single = better
		}
	}
	return err
}
