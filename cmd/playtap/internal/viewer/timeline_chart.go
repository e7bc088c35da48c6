package viewer

import (
	"context"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	// maxClients bounds the lanes of one server. [ and ] reach the others.
	maxClients = 256
	finest     = 10 * time.Microsecond
	// A lobby up to shortLobby is always drawn, so that a match that has just begun does not jump.
	shortLobby = 5 * time.Second
	// One leadIn-th of the play's length stays in sight before it, for the level's start.
	leadIn = 20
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
	lobby   bool // a long lobby is in sight too
	columns int  // for labels and plot together
}

// chart is a timeline that is ready to draw.
type chart struct {
	order       order
	window      // never the zero value
	labels      int
	columns     int
	first, last time.Duration // of everything, in sight or not
	lobby       time.Duration // how much is left out before first
	lanes       []lane
	seats       []seat
	peak        int64 // the most messages in one column of one lane
}

type lane struct {
	timeline.Lane
	session *report.Session
	events  []time.Duration // when its marks start, in sight or not
	common  bool            // it holds what belongs to none of the session's players
}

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
	if o.alone || games.TraitsOf(anchor).Roster == nil {
		return []*report.Session{anchor}
	}
	clients := slices.DeleteFunc(slices.Clone(o.state.Report.Sessions), func(s *report.Session) bool {
		return !games.SameRoster(s, anchor)
	})
	from := clamp(slices.Index(clients, anchor)-maxClients/2, 0, len(clients)-maxClients)
	return clients[from:min(from+maxClients, len(clients))]
}

// build returns nil if ctx ends first. A chart without times has no lanes.
func (o order) build(ctx context.Context) *chart {
	sessions := o.sessions()
	c := &chart{order: o, window: o.window}
	var scope index.Scope
	for _, s := range sessions {
		scope.Sessions = append(scope.Sessions, s.ID)
		c.labels = max(c.labels, labelWidth(s))
	}
	slices.Sort(scope.Sessions)
	pulses := o.state.Pulses(o.anchor)
	c.labels = min(max(c.labels+2, o.seatLabels(pulses), len("   traffic ")), o.columns/3)
	c.columns = o.columns - c.labels
	if !c.measure(scope, sessions) {
		return c
	}
	c.skipLobby(pulses)
	c.placeWindow()
	c.addSeats(pulses)

	// The second builder of each pair finds the events that are out of sight.
	builders := map[int][2]*timeline.Builder{}
	for _, s := range sessions {
		builders[s.ID] = [...]*timeline.Builder{timeline.NewWindow(c.start, c.width, c.columns), timeline.NewWindow(c.first-c.lobby, c.last-c.first+c.lobby+1, 1)}
	}
	game := games.Of(sessions[0].Protocol)
	reader := o.state.Reader()
	seen := 0
	for _, m := range reader.Scan(scope, 0) {
		seen++
		if seen%checkEvery == 0 && ctx.Err() != nil {
			return nil
		}
		pair := builders[m.Session]
		if m.Peer() {
			// Peer datagrams are nearly all of the traffic, and never make an event.
			pair[0].Add(m)
			continue
		}
		if game.Sample(m).Role == describe.TransferPiece {
			if err := reader.LoadData(); err != nil {
				continue
			}
		}
		pair[0].Add(m)
		pair[1].Add(m)
	}
	for _, s := range sessions {
		c.addLanes(s, builders[s.ID][0].Timeline(s), builders[s.ID][1].Timeline(s))
	}
	return c
}

// labelWidth is the room that the labels of a session's lanes need.
func labelWidth(s *report.Session) int {
	d := games.Describe(s)
	width := widthOf(d.Label(dissector.NoPlayer))
	maxPlayers := games.TraitsOf(s).MaxPlayers
	if maxPlayers > 0 {
		// A message may give a lane to a player whom the report does not list.
		unnamed := report.Player{ID: maxPlayers - 1}
		width = max(width, widthOf(unnamed.Label()))
	}
	for _, player := range d.Players() {
		width = max(width, widthOf(player.Label()))
	}
	return width
}

func (c *chart) addLanes(s *report.Session, inSight, whole *timeline.Timeline) {
	wholeLanes := whole.AllLanes()
	for _, each := range inSight.AllLanes() {
		l := lane{Lane: each, session: s, common: inSight.Common != nil && each.Player == dissector.NoPlayer}
		for _, bucket := range l.Buckets {
			c.peak = max(c.peak, bucket.Messages)
		}
		at := slices.IndexFunc(wholeLanes, func(other timeline.Lane) bool { return other.Player == l.Player && other.Label == l.Label })
		if at >= 0 {
			for _, mark := range wholeLanes[at].Marks {
				if mark.Kind != describe.Waiting {
					l.events = append(l.events, mark.Start)
				}
			}
		}
		c.lanes = append(c.lanes, l)
	}
}

// measure finds the extent, unless nothing has a time.
func (c *chart) measure(scope index.Scope, sessions []*report.Session) (timed bool) {
	c.first, c.last, timed = c.order.state.Times(scope)
	// Handshakes, closes and what they show lie outside the messages.
	include := func(at *report.Seconds, more time.Duration) {
		if at == nil {
			return
		}
		moment := describe.Duration(*at) + more
		if !timed {
			c.first, c.last, timed = moment, moment, true
		}
		if c.last = max(c.last, moment); c.order.state.First() == 0 {
			c.first = min(c.first, moment)
		}
	}
	for _, s := range sessions {
		include(s.Time, 0)
		if s.Duration != nil {
			include(s.Time, describe.Duration(*s.Duration))
		}
		for _, f := range s.Findings {
			include(f.Time, 0)
		}
		for _, stall := range games.Describe(s).Stalls() {
			include(stall.Time, time.Duration(stall.MS)*time.Millisecond)
		}
	}
	// A span that overflows comes from a broken clock, and cannot be drawn.
	c.last = c.first + time.Duration(min(uint64(c.last-c.first), 1<<58))
	return timed
}

// skipLobby starts the chart just before play, if the lobby would squeeze it.
func (c *chart) skipLobby(pulses []*report.Pulse) {
	if len(pulses) == 0 || c.order.lobby {
		return
	}
	begins := describe.Duration(pulses[0].Time)
	if play := c.last - begins; play > 0 && begins-c.first > max(play/2, shortLobby) {
		c.lobby = begins - play/leadIn - c.first
		c.first += c.lobby
	}
}

func (c *chart) placeWindow() {
	switch span := c.width * time.Duration(c.columns-1); {
	case c.width == 0 || c.width >= c.fitted():
		c.window = window{c.first, c.fitted()}
	case c.order.tail:
		// Whole columns keep the bars from shimmering as the window moves.
		c.start = c.last.Truncate(c.width) - span
	default:
		c.start = clamp(c.start, c.first-c.width+1, c.last-span)
	}
}
