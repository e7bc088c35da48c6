package viewer

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

// seat is how play looked from one capture.
type seat struct {
	name    string   // of the machine in a merge, or else ""
	moments []moment // one for each column
}

// moment sums up the pulses in one column. Without any, there was no play.
type moment struct {
	pace    mean
	players map[person]*playerMoment
}

type playerMoment struct{ awaited, roundTripMS, pace, loss mean }

// mean weighs values by the time for which they held.
type mean struct{ sum, seconds float64 }

func (m *mean) add(value *float64, seconds float64) {
	if value != nil {
		m.sum += *value * seconds
		m.seconds += seconds
	}
}

func (m mean) value() (value float64, known bool) { return m.sum / cmp.Or(m.seconds, 1), m.seconds > 0 }

func (m *moment) add(d describe.Session, pulse *report.Pulse, seconds float64) {
	m.pace.add(&pulse.FrameRate, seconds)
	if m.players == nil {
		m.players = map[person]*playerMoment{}
	}
	for i := range pulse.Players {
		from := &pulse.Players[i]
		who := personOf(d, from.ID, pulse.Packet)
		to := m.players[who]
		if to == nil {
			to = new(playerMoment)
			m.players[who] = to
		}
		to.awaited.add(&from.Awaited, seconds)
		to.roundTripMS.add(from.RTTMS, seconds)
		to.pace.add(from.FrameRate, seconds)
		to.loss.add(from.Loss, seconds)
	}
}

// addSeats spreads the pulses over the columns, with a seat for each capture that has any.
func (c *chart) addSeats(pulses []*report.Pulse) {
	d := games.Describe(c.order.state.Session(c.order.anchor))
	c.seats = make([]seat, max(len(c.order.state.Captures), 1))
	for _, pulse := range pulses {
		s := &c.seats[0]
		if name := c.order.seatName(pulse.Capture); name != "" {
			s = &c.seats[*pulse.Capture]
			s.name = name
		}
		if s.moments == nil {
			s.moments = make([]moment, c.columns)
		}
		start, end := describe.Duration(pulse.Time), describe.Duration(pulse.Time+pulse.Length)
		for x := max(c.columnOf(start), 0); x <= min(c.columnOf(end), c.columns-1); x++ {
			if overlap := min(end, c.timeAt(x+1)) - max(start, c.timeAt(x)); overlap > 0 {
				s.moments[x].add(d, pulse, overlap.Seconds())
			}
		}
	}
	c.seats = slices.DeleteFunc(c.seats, func(s seat) bool { return s.moments == nil })
}

// seatName is "" outside a merge.
func (o order) seatName(capture *int) string {
	if capture == nil || *capture >= len(o.state.Captures) {
		return ""
	}
	return cmp.Or(o.state.Report.Captures[*capture].Owner, o.state.Captures[*capture])
}

// seatLabels is the room that the labels of seats and measures need.
func (o order) seatLabels(pulses []*report.Pulse) (width int) {
	if len(pulses) == 0 {
		return 0
	}
	for i := range o.state.Captures {
		width = max(width, widthOf(paceLabel(o.seatName(&i)))+2)
	}
	return max(width, measureLabels)
}

// seatInSight is the seat whose measures fill the lanes, or nil if there was no play.
func (p *timelinePage) seatInSight(c *chart) *seat {
	if len(c.seats) == 0 {
		return nil
	}
	return &c.seats[p.seat%len(c.seats)]
}
