package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/input"
)

// matchingSessions lists the numbers of the sessions in which a filter finds something.
func matchingSessions(ctx context.Context, from input.Capture, selection *filter.Filter) ([]int, error) {
	matching := map[int]bool{}
	d := newDumper(selection)
	d.needsReport, d.silent = true, true
	d.format = func(out []byte, s *filter.Subject) []byte {
		matching[s.Number] = true
		return out
	}
	if err := d.dump(ctx, from); err != nil {
		return nil, err
	}
	if delete(matching, 0); len(matching) == 0 {
		return nil, errors.New("the filter matches nothing in any session")
	}
	return slices.Sorted(maps.Keys(matching)), nil
}
