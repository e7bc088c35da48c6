package viewer

import (
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
)

// person is whose lane it is. The id alone does not say, since one may change hands.
type person struct {
	id    int
	label string
}

// eventLane, in place of a person, asks for the lane of the event at the cursor.
var eventLane = person{id: dissector.NoPlayer - 1}

// personOf is who had an id at a packet.
func personOf(d describe.Session, id int, packet int64) person {
	if owner := d.Owner(id, packet); owner != nil && id != dissector.NoPlayer {
		return person{id, owner.Label()}
	}
	return person{id, d.Label(id)}
}

func (l *lane) person() person { return person{l.Player, l.Label} }

// personAt is whose lane has the weightiest event that starts at a moment, or else
// a stall that covers it.
func (c *chart) personAt(session int, at time.Duration) person {
	who, heaviest := person{id: dissector.NoPlayer}, 0
	for _, l := range c.lanes {
		if l.session.ID != session || l.common {
			continue
		}
		for _, mark := range l.Marks {
			if mark.Start == at && mark.Kind != describe.Waiting && weight(mark) > heaviest {
				who, heaviest = l.person(), weight(mark)
			} else if heaviest == 0 && mark.Kind == describe.Stall && mark.Start <= at && at <= mark.End {
				who = l.person()
			}
		}
	}
	return who
}
