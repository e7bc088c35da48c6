package viewer

import (
	"context"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	// maxClients bounds the lanes of one OpenCity server. [ and ] reach the others.
	maxClients = 256
	finest     = 10 * time.Microsecond
)

// window is the stretch of time in sight. The zero value fits everything.
type window struct{ start, width time.Duration } // width is that of one column

// order is all that a chart depends on.
type order struct {
	state   *index.State
	anchor  int  // a session's ID
	alone   bool // leave out the other clients of its server
	window  window
	tail    bool // the window ends with the newest message
	columns int  // for labels and plot together
}

// chart is a timeline that is ready to draw.
type chart struct {
	order       order
	window      // never the zero value
	labels      int
	columns     int
	first, last time.Duration // of everything, in sight or not
	lanes       []lane
	peak        int64 // the most messages in one column of one lane
}

type lane struct {
	timeline.Lane
	session *report.Session
	events  []time.Duration // when its marks start, in sight or not
}

// common reports whether it is the lane of a whole match.
func (l *lane) common() bool { return l.session.Postal != nil && l.Player == dissector.NoPlayer }

func (c *chart) timeAt(column int) time.Duration { return c.start + time.Duration(column)*c.width }

// columnOf is -1 or columns for a time that is out of sight.
func (c *chart) columnOf(at time.Duration) int {
	if at < c.start {
		return -1
	}
	return int(min((at-c.start)/c.width, time.Duration(c.columns)))
}

// fitted is the width of a column when everything is in sight.
func (c *chart) fitted() time.Duration {
	return max((c.last-c.first)/time.Duration(c.columns)+time.Microsecond, finest)
}

// sessions lists those that share the chart.
func (o order) sessions() []*report.Session {
	anchor := o.state.Session(o.anchor)
	if o.alone || anchor.OpenCity == nil {
		return []*report.Session{anchor}
	}
	clients := slices.DeleteFunc(slices.Clone(o.state.Report.Sessions), func(s *report.Session) bool {
		return s.OpenCity == nil || s.Server != anchor.Server
	})
	from := clamp(slices.Index(clients, anchor)-maxClients/2, 0, len(clients)-maxClients)
	return clients[from:min(from+maxClients, len(clients))]
}

// build returns nil if ctx ends first. A chart without times has no lanes.
func (o order) build(ctx context.Context) *chart {
	sessions, c := o.sessions(), &chart{order: o, window: o.window, labels: len("match")}
	var scope index.Scope
	for _, s := range sessions {
		scope.Sessions = append(scope.Sessions, s.ID)
		if s.OpenCity != nil {
			c.labels = max(c.labels, widthOf(s.Client))
			continue
		}
		c.labels = max(c.labels, len("player 15"))
		for i := range s.Players {
			c.labels = max(c.labels, widthOf(s.Players[i].Label()))
		}
	}
	slices.Sort(scope.Sessions)
	c.labels = min(c.labels+2, o.columns/3)
	c.columns = o.columns - c.labels
	if !c.measure(scope, sessions) {
		return c
	}

	// The second builder of each pair finds the events that are out of sight.
	builders := map[int][2]*timeline.Builder{}
	for _, s := range sessions {
		builders[s.ID] = [...]*timeline.Builder{timeline.NewWindow(c.start, c.width, c.columns), timeline.NewWindow(c.first, c.last-c.first+1, 1)}
	}
	reader, seen := o.state.Reader(), 0
	for _, m := range reader.Scan(scope, 0) {
		if seen++; seen%checkEvery == 0 && ctx.Err() != nil {
			return nil
		}
		if m.Layout.Name == "DAT" && reader.LoadData() != nil {
			continue
		}
		pair := builders[m.Session]
		if pair[0].Add(m); !m.Peer() {
			pair[1].Add(m)
		}
	}
	for _, s := range sessions {
		c.addLanes(s, builders[s.ID][0].Timeline(s), builders[s.ID][1].Timeline(s))
	}
	return c
}

func (c *chart) addLanes(s *report.Session, inSight, whole *timeline.Timeline) {
	if s.Postal != nil {
		inSight.Lanes, whole.Lanes = slices.Insert(inSight.Lanes, 0, inSight.Common), append(whole.Lanes, whole.Common)
	}
	for _, each := range inSight.Lanes {
		l := lane{Lane: each, session: s}
		for _, bucket := range l.Buckets {
			c.peak = max(c.peak, bucket.Messages)
		}
		if at := slices.IndexFunc(whole.Lanes, func(other timeline.Lane) bool { return other.Player == l.Player }); at >= 0 {
			for _, mark := range whole.Lanes[at].Marks {
				if mark.Kind != timeline.Waiting {
					l.events = append(l.events, mark.Start)
				}
			}
		}
		c.lanes = append(c.lanes, l)
	}
}

// measure finds the extent and places the window, unless nothing has a time.
func (c *chart) measure(scope index.Scope, sessions []*report.Session) (timed bool) {
	c.first, c.last, timed = c.order.state.Times(scope)
	// Handshakes, closes and what they show lie outside the messages.
	include := func(at *report.Seconds, more time.Duration) {
		if at == nil {
			return
		}
		moment := timeline.Duration(*at) + more
		if !timed {
			c.first, c.last, timed = moment, moment, true
		}
		if c.last = max(c.last, moment); c.order.state.First() == 0 {
			c.first = min(c.first, moment)
		}
	}
	for _, s := range sessions {
		if include(s.Time, 0); s.Duration != nil {
			include(s.Time, timeline.Duration(*s.Duration))
		}
		for _, f := range s.Findings {
			include(f.Time, 0)
		}
		if s.Postal != nil {
			for _, stall := range s.Stalls {
				include(stall.Time, time.Duration(stall.MS)*time.Millisecond)
			}
		}
	}
	// A span that overflows comes from a broken clock, and cannot be drawn.
	c.last = c.first + time.Duration(min(uint64(c.last-c.first), 1<<58))
	switch span := c.width * time.Duration(c.columns-1); {
	case c.width == 0 || c.width >= c.fitted():
		c.window = window{c.first, c.fitted()}
	case c.order.tail:
		// Whole columns keep the bars from shimmering as the window moves.
		c.start = c.last.Truncate(c.width) - span
	default:
		c.start = clamp(c.start, c.first-c.width+1, c.last-span)
	}
	return timed
}
