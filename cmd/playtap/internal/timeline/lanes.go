package timeline

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
)

// laneSet gives each person a lane, though several may have had one id.
type laneSet struct {
	described describe.Session
	lanes     []*Lane
}

// at is the lane of whoever had an id at a packet.
func (s *laneSet) at(id int, packet int64) *Lane {
	if id != dissector.NoPlayer {
		if owner := s.described.Owner(id, packet); owner != nil {
			return s.named(id, owner.Label())
		}
	}
	return s.named(id, s.described.Label(id))
}

func (s *laneSet) named(id int, label string) *Lane {
	former := 0
	for _, lane := range s.lanes {
		if lane.Player == id && lane.Label == label {
			return lane
		}
		if lane.Player == id {
			former = max(former, lane.Turn)
		}
	}
	lane := &Lane{Player: id, Label: label}
	if label != s.described.Label(id) {
		lane.Turn = former + 1
	}
	s.lanes = append(s.lanes, lane)
	return lane
}

// sorted has the lanes in order of id, and their marks in order of time.
func (s *laneSet) sorted() (lanes []Lane) {
	for _, lane := range s.lanes {
		slices.SortStableFunc(lane.Marks, func(a, b describe.Mark) int { return cmp.Compare(a.Start, b.Start) })
		lanes = append(lanes, *lane)
	}
	slices.SortStableFunc(lanes, func(a, b Lane) int { return cmp.Compare(a.Player, b.Player) })
	return lanes
}
