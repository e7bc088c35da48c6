package tally

import (
	"cmp"
	"fmt"
	"slices"

	"playtap/dissector/report"
)

// Player is one name, over all matches.
type Player struct {
	Name string `json:"name"`
	// Session and ID are set for a player who cannot be followed beyond one match,
	// for want of a name or because another in it has the same.
	Session int  `json:"session,omitempty"`
	ID      *int `json:"id,omitempty"`

	Matches       int `json:"matches"`
	MatchesBlamed int `json:"matches_blamed"`
	// LostMS is the play time for which this player alone is certainly to blame.
	LostMS int `json:"lost_ms"`
	// SharedMS was lost on a path between this player and another. Nothing shows at
	// which end, so it counts against neither.
	SharedMS int `json:"shared_ms"`
	// Cause is that of the most matches, or of equals the costlier. Advice is for its worst case.
	Cause  report.Cause `json:"cause,omitempty"`
	Advice string       `json:"advice,omitempty"`

	causes []*causeTotal
}

type causeTotal struct {
	worst           Blame
	matches, lostMS int
}

// seat is a player's place in one match.
type seat struct {
	id   int
	name string // the last, under which the player played
}

func (s seat) label() string { return (&report.Player{ID: s.id, Name: s.name}).Label() }

func (s *Session) seat(id int) seat {
	if i := slices.IndexFunc(s.seats, func(each seat) bool { return each.id == id }); i >= 0 {
		return s.seats[i]
	}
	return seat{id: id}
}

func players(sessions []*Session) []*Player {
	all, byName := []*Player{}, map[string]*Player{}
	for _, session := range sessions {
		for _, place := range session.seats {
			hasNamesake := slices.ContainsFunc(session.seats, func(other seat) bool { return other.name == place.name && other != place })
			p := &Player{Name: place.label()}
			switch {
			case place.name == "" || hasNamesake:
				p.Session, p.ID = session.Number, &place.id
			case byName[place.name] != nil:
				p = byName[place.name]
			default:
				byName[place.name] = p
			}
			// A row with neither a name nor a cost would say nothing.
			if p.add(session, place.id); p.Matches == 1 && (place.name != "" || p.LostMS+p.SharedMS > 0) {
				all = append(all, p)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *Player) int {
		return cmp.Or(cmp.Compare(b.LostMS, a.LostMS), cmp.Compare(b.SharedMS, a.SharedMS), cmp.Compare(b.Matches, a.Matches), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func (p *Player) add(session *Session, id int) {
	p.Matches++
	blamed := false
	for _, blame := range session.Blame {
		switch {
		case !blame.Certain || !slices.Contains(blame.ids, id):
		case len(blame.ids) > 1:
			p.SharedMS += blame.LostMS
		default:
			blamed = true
			p.charge(blame)
		}
	}
	if blamed {
		p.MatchesBlamed++
	}
}

// charge relies on a match having one certain blame for each player and cause.
func (p *Player) charge(blame Blame) {
	i := slices.IndexFunc(p.causes, func(c *causeTotal) bool { return c.worst.Cause == blame.Cause })
	if i < 0 {
		i, p.causes = len(p.causes), append(p.causes, &causeTotal{worst: blame})
	}
	total := p.causes[i]
	total.matches++
	total.lostMS += blame.LostMS
	if blame.LostMS > total.worst.LostMS {
		total.worst = blame
	}
	usual := slices.MaxFunc(p.causes, func(a, b *causeTotal) int {
		return cmp.Or(cmp.Compare(a.matches, b.matches), cmp.Compare(a.lostMS, b.lostMS))
	})
	p.LostMS += blame.LostMS
	p.Cause, p.Advice = usual.worst.Cause, usual.worst.Advice
}

func (p *Player) label() string {
	if p.ID == nil {
		return p.Name
	}
	return fmt.Sprintf("%s (session %d, id %d)", p.Name, p.Session, *p.ID)
}
