package tally

import (
	"cmp"

	"playtap/dissector/report"
)

// seatsOf lists those who took part. Nobody joins during play, so that is each id's
// last owner, unless that one left the lobby of a match that was played.
func seatsOf(s *report.Session) (seats []seat) {
	match := s.AsPostal()
	owners, stayed := map[int]int{}, map[int]int{}
	for i, p := range match.Players {
		owners[p.ID] = i
		stayed[p.ID]++
	}
	for _, drop := range match.Drops {
		if !drop.InGame && match.LastFrame != nil {
			stayed[drop.Player]--
		}
	}
	for _, sender := range match.Senders {
		stayed[sender.ID] = 1
	}
	for i, p := range match.Players {
		if owners[p.ID] == i && stayed[p.ID] > 0 {
			seats = append(seats, seat{id: p.ID, name: cmp.Or(p.RenamedTo, p.Name)})
		}
	}
	return seats
}

func lastFrameOf(s *report.Session) int64 { return *cmp.Or(s.AsPostal().LastFrame, new(int64)) }
