package viewer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/index"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// timelinePage shows a session's players, or a server's clients, over time.
type timelinePage struct {
	*viewer
	chart   *chart // the latest, which may lag behind the keys
	ordered order
	job     job

	anchor  int
	window  window
	tail    bool
	at      time.Duration // the cursor
	who     person        // with the session in hand, the cursor's lane
	placed  bool          // the cursor has been put somewhere for this anchor
	lanes   list
	lobby   bool // a long lobby is in sight too
	seat    int  // counts the turns to the next one
	measure int  // the first of playMeasures to draw
}

// reveal turns to a moment of a session, on a player's lane.
func (p *timelinePage) reveal(session int, at *report.Seconds, who person) {
	if p.state.Session(session) == nil {
		return
	}
	if p.selection.session != 0 {
		p.selection.follow(session)
	}
	p.session = session
	p.anchor = session
	p.window = window{}
	p.at = describe.Duration(*at)
	p.who = who
	pulses := p.state.Pulses(session)
	p.lobby = len(pulses) > 0 && *at < pulses[0].Time
	p.ordered = order{} // even the same chart has to be adopted anew
	p.placed = true
	p.tail = false
	p.show(timelineID)
}

// refresh orders a new chart if the last one is out of date.
func (p *timelinePage) refresh(s *report.Session, columns int) {
	charted := p.chart != nil && p.chart.order.anchor == p.anchor &&
		slices.ContainsFunc(p.chart.lanes, func(l lane) bool { return l.session.ID == s.ID })
	alone := p.selection.session != 0
	if p.anchor != s.ID && (!charted || alone || p.state.Session(p.anchor) == nil) {
		p.anchor, p.window, p.placed, p.lobby = s.ID, window{}, false, false
	}
	if !p.placed {
		p.place(s)
	}
	wanted := order{p.state, p.anchor, alone, p.window, p.tail, p.lobby, columns}
	// Newer data alone does not cut work short, or a busy capture would never be drawn.
	sameView := p.ordered
	if sameView.state = p.state; wanted == p.ordered || wanted == sameView && p.job.running() {
		return
	}
	p.ordered = wanted
	p.start(&p.job, func(ctx context.Context, post func(func())) {
		if c := wanted.build(ctx); c != nil {
			post(func() { p.adopt(c) })
		}
	})
}

// place puts the cursor on the worst thing in a session.
func (p *timelinePage) place(s *report.Session) {
	p.at = 0
	p.who = eventLane
	p.placed = true
	p.tail = p.live()
	worst := report.Severity(0)
	for _, f := range s.Findings {
		if f.Severity > worst && f.Time != nil {
			p.at, worst = describe.Duration(*f.Time), f.Severity
		}
	}
	if blame := games.Describe(s).Blame(); len(blame) > 0 && blame[0].Time != nil {
		p.at = describe.Duration(*blame[0].Time)
	}
}

func (p *timelinePage) adopt(c *chart) {
	if p.chart = c; len(c.lanes) == 0 || p.window != c.order.window {
		return
	}
	if p.window.width != 0 && c.width < c.fitted() {
		p.window, p.ordered.window = c.window, c.window
	}
	if p.tail {
		p.at = c.last
	}
	if p.who == eventLane {
		p.who = c.personAt(c.order.anchor, p.at)
	}
	p.at = clamp(p.at, c.start, c.timeAt(c.columns)-1)
}

// ready is the chart if it is about the right sessions and has something to show.
func (p *timelinePage) ready() *chart {
	if p.chart == nil || p.chart.order.anchor != p.anchor || len(p.chart.lanes) == 0 || p.inHand() == nil {
		return nil
	}
	return p.chart
}

// laneIndex is the cursor's lane.
func (p *timelinePage) laneIndex(c *chart) int {
	id := p.inHand().ID
	at := slices.IndexFunc(c.lanes, func(l lane) bool { return l.session.ID == id && l.person() == p.who })
	if at < 0 {
		at = slices.IndexFunc(c.lanes, func(l lane) bool { return l.session.ID == id })
	}
	return max(at, 0)
}

func (p *timelinePage) pickLane(c *chart, at int) {
	l := c.lanes[clamp(at, 0, len(c.lanes)-1)]
	p.session, p.who = l.session.ID, l.person()
}

// view is the window that the keys so far have asked for.
func (p *timelinePage) view(c *chart) window {
	if p.window.width == 0 {
		return window{c.first, c.fitted()}
	}
	return p.window
}

// goTo moves the cursor, and pans as little as keeps it in sight.
func (p *timelinePage) goTo(c *chart, at time.Duration) {
	p.at, p.tail = clamp(at, c.first, c.last), false
	if w := &p.window; w.width == 0 {
		return
	} else if p.at < w.start {
		w.start -= (w.start - p.at + w.width - 1) / w.width * w.width
	} else if past := (p.at-w.start)/w.width - time.Duration(c.columns-1); past > 0 {
		w.start += past * w.width
	}
}

func (p *timelinePage) pan(c *chart, columns int) {
	shift := time.Duration(columns) * p.view(c).width
	if p.window.width != 0 {
		p.window.start += shift
	}
	p.goTo(c, p.at+shift)
}

// zoom keeps the cursor in its column.
func (p *timelinePage) zoom(c *chart, in bool) {
	w := p.view(c)
	if !in && p.window.width == 0 {
		p.lobby = true
	}
	column, width := (p.at-w.start)/w.width, w.width*2
	if in {
		width = max(w.width/2, finest)
	}
	if p.window = (window{p.at - column*width - width/2, width}); width >= c.fitted()*3/4 {
		p.window = window{}
	}
}

func (p *timelinePage) press(k key) bool {
	c := p.ready()
	if c == nil {
		return false
	}
	switch k {
	case up, down:
		p.pickLane(c, p.laneIndex(c)+k.step(0))
	case left:
		p.goTo(c, p.at-p.view(c).width)
	case right:
		p.goTo(c, p.at+p.view(c).width)
	case pageUp, "H":
		p.pan(c, -c.columns/2)
	case pageDown, "L":
		p.pan(c, c.columns/2)
	case home:
		p.goTo(c, c.first)
	case end:
		p.goTo(c, c.last)
		p.tail = true
	case "+", "=", "-", "_":
		p.zoom(c, k == "+" || k == "=")
	case "0":
		if p.window.width == 0 {
			p.lobby = !p.lobby
		}
		p.window = window{}
	case "m":
		p.measure = (p.measure + 1) % len(playMeasures)
	case "v":
		p.seat++
	case "n", "N":
		p.seek(c, k == "n")
	case enter:
		p.openMessages(c)
	default:
		return false
	}
	return true
}

// seek goes to the next or the previous event, in whichever lane.
func (p *timelinePage) seek(c *chart, forward bool) {
	type stop struct {
		at   time.Duration
		lane int
	}
	before := func(a, b stop) bool { return a.at < b.at || a.at == b.at && a.lane < b.lane }
	here, best := stop{p.at, p.laneIndex(c)}, stop{lane: -1}
	for i, l := range c.lanes {
		for _, at := range l.events {
			switch s := (stop{at, i}); {
			case forward && before(here, s) && (best.lane < 0 || before(s, best)),
				!forward && before(s, here) && (best.lane < 0 || before(best, s)):
				best = s
			}
		}
	}
	if best.lane < 0 {
		p.tell("There are no more events that way.")
		return
	}
	if best.at < c.first {
		p.pickLane(c, best.lane)
		p.at, p.window, p.lobby, p.tail = best.at, window{}, true, false
		return
	}
	if column := c.columnOf(best.at); column < 0 || column == c.columns {
		p.window.start = best.at - p.window.width*time.Duration(c.columns/2)
	}
	p.pickLane(c, best.lane)
	p.goTo(c, best.at)
}

// atCursor gives the cursor's lane and column, and the marks there, weightiest first.
func (p *timelinePage) atCursor(c *chart) (l *lane, column int, marks []describe.Mark) {
	l, column = &c.lanes[p.laneIndex(c)], clamp(c.columnOf(p.at), 0, c.columns-1)
	for _, mark := range l.Marks {
		if c.columnOf(mark.Start) <= column && column <= c.columnOf(mark.End) {
			marks = append(marks, mark)
		}
	}
	slices.SortStableFunc(marks, func(a, b describe.Mark) int { return weight(b) - weight(a) })
	return l, column, marks
}

func (p *timelinePage) openMessages(c *chart) {
	l, column, marks := p.atCursor(c)
	if len(marks) > 0 && marks[0].Packet != 0 && c.columnOf(marks[0].Start) == column {
		p.messages.openPacket(l.session.ID, marks[0].Packet)
		return
	}
	scope := index.Session(l.session.ID)
	if l.Player != dissector.NoPlayer && l.Buckets[column].Messages > 0 {
		scope.Player = &l.Player
	}
	p.messages.open(l.session.ID, p.state.AtTime(scope, c.timeAt(column), c.timeAt(column+1)))
}

func (p *timelinePage) hints() []hint {
	hints := []hint{{"+ -", "zoom"}, {"n N", "event"}, {"Enter", "messages"}}
	if c := p.ready(); c != nil && len(c.seats) > 0 {
		hints = append(hints, hint{"m", "measure"})
		if len(c.seats) > 1 {
			hints = append(hints, hint{"v", "machine"})
		}
	}
	return append(hints, hint{"PgUp PgDn", "pan"}, hint{"0", "fit"}, hint{"[ ]", "session"}, hint{"Tab", "screen"})
}

func (p *timelinePage) status() string {
	c := p.ready()
	if c == nil {
		return ""
	}
	var zoomed, tail, followed string
	if c.width < c.fitted() {
		zoomed = fmt.Sprintf("zoom %.0fx", float64(c.fitted())/float64(c.width))
	}
	if p.tail && !p.state.Done {
		tail = "tail"
	}
	if c.order.alone {
		followed = "following "
	}
	width := prose.Duration(c.width)
	if c.width < time.Millisecond {
		width = fmt.Sprintf("%.2f ms", c.width.Seconds()*1e3)
	}
	return joined(fmt.Sprint(followed, "session ", p.inHand().Number), width+" a column", zoomed, tail)
}
