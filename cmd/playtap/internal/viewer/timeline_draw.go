package viewer

import (
	"fmt"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/internal/prose"
)

const (
	axisRows    = 2
	maxLaneRows = 1 + 2*measuresAtOnce
	// leastPlotRows holds the axis, the strips and three lanes, which come before the legend.
	leastPlotRows = axisRows + 2 + 3
	tickSpacing   = 9 // columns, at least
)

func (p *timelinePage) draw(a area) {
	s := p.inHand()
	if s == nil {
		p.nothing(a, "There are no sessions.")
		return
	}
	p.refresh(s, a.width-1)
	c := p.ready()
	if c == nil {
		if !p.job.running() {
			a.paragraph(1, 1, p.plain, "This session's packets have no times, so it has no timeline.")
		}
		return
	}
	traits := games.TraitsOf(s)
	title := games.Describe(s).Title()
	if traits.Roster != nil && len(c.lanes) > 1 {
		title = traits.ServerTitle(s.Server) + ": " + prose.Count(len(c.lanes), "client")
	}
	if c.lobby > 0 {
		a.columns(0, a.putRight(a.width-1, 0, p.faint, " 0 adds "+prose.Duration(c.lobby)+" of lobby")).put(1, 0, p.bold, title)
	} else {
		a.put(1, 0, p.bold, title)
	}
	legend := p.legend(c, traits.Marks, a.width)
	readoutRows := clamp(a.height/6, 3, 6) + min(len(c.seats), a.height/20, 1)
	if a.height-1-readoutRows-len(legend) < leastPlotRows {
		legend = nil
	}
	plot := a.rows(1, a.height-1-readoutRows-len(legend))
	p.drawAxis(plot.columns(c.labels, c.columns), c)
	p.drawLanes(plot.below(axisRows+p.drawSeats(plot.below(axisRows), c)), c)
	a.below(plot.height + 1).putLines(legend)
	p.drawReadout(a.below(a.height-readoutRows), c)
}

func (p *timelinePage) drawAxis(a area, c *chart) {
	step, decimals := time.Microsecond, 6
	for i := 0; step < c.width*time.Duration(tickSpacing); i++ {
		// 1, 2, 5, 10 and so on.
		if step *= 2; i%3 == 1 {
			step += step / 4
		} else if i%3 == 2 {
			decimals = max(decimals-1, 0)
		}
	}
	a.rows(1, 1).fill(p.faint, "─")
	free := 0
	for at := c.start.Truncate(step); at < c.timeAt(c.columns); at += step {
		label := fmt.Sprintf("%.*f s", decimals, at.Seconds())
		if x := c.columnOf(at); x >= 0 {
			if a.put(x, 1, p.faint, "┴"); x >= free && x+len(label) <= a.width {
				free = a.put(x, 0, p.faint, label) + 1
			}
		}
	}
	a.put(c.columnOf(p.at), 1, p.bold, "▼")
}

func (p *timelinePage) drawLanes(a area, c *chart) {
	// The common lane needs only one row.
	others, room := len(c.lanes), a.height
	if c.lanes[0].common {
		others, room = max(others-1, 1), room-1
	}
	rows := clamp(room/others, 1, maxLaneRows)
	height := func(i int) int {
		if c.lanes[i].common {
			return 1
		}
		return rows
	}
	p.lanes.cursor = p.laneIndex(c)
	p.lanes.fit(len(c.lanes), a.height, height)
	cursor := c.columnOf(p.at)
	for i, y := p.lanes.top, 0; i < p.lanes.top+p.lanes.shown; i++ {
		l, whole := &c.lanes[i], a.rows(y, height(i))
		plot := whole.columns(c.labels, c.columns)
		p.drawMeasures(whole.below(1), c, l)
		p.drawEvents(plot, c, l)
		label := whole.rows(0, 1).columns(0, c.labels-1)
		if label.put(1, 0, p.bold, l.Label); i == p.lanes.cursor {
			p.highlight(label, true)
		}
		p.drawCursor(plot, cursor)
		p.onClick(whole, func(x, _ int) {
			if x -= c.labels; i == p.lanes.cursor && x == cursor {
				p.openMessages(c)
			} else if p.pickLane(c, i); x >= 0 {
				p.goTo(c, c.timeAt(x)+c.width/2)
			}
		})
		y += whole.height
	}
	p.drawScrollbar(a, &p.lanes)
	p.onWheel(a.columns(0, c.labels), func(_, step int) { p.pickLane(c, p.laneIndex(c)+step) })
	p.onWheel(a.columns(c.labels, c.columns), func(x, step int) {
		if x != cursor {
			p.goTo(c, c.timeAt(x)+c.width/2)
		}
		p.zoom(c, step < 0)
	})
}

// drawCursor runs a line through the empty cells of a column, and makes bars there plain.
func (p *timelinePage) drawCursor(a area, x int) {
	for y := 0; y < a.height && x >= 0 && x < a.width; y++ {
		switch glyph, style, _ := a.screen.Get(a.x+x, a.y+y); {
		case glyph == " " && style == p.plain:
			a.put(x, y, p.plain, "┊")
		case style == p.blue:
			a.put(x, y, p.plain, glyph)
		}
	}
}

// drawReadout says what is at the cursor.
func (p *timelinePage) drawReadout(a area, c *chart) {
	l, column, marks := p.atCursor(c)
	bucket := l.Buckets[column]
	counted := func(n int32, noun string) string {
		if n == 0 {
			return ""
		}
		return prose.Count(int(n), noun)
	}
	var frame, transferred string
	if bucket.Frame != timeline.NoFrame {
		frame = fmt.Sprint("frame ", bucket.Frame)
	}
	if bucket.Transferred > 0 {
		transferred = prose.Count(bucket.Transferred, "map byte") + " so far"
	}
	decimals := 3
	if c.width < time.Millisecond {
		decimals = 6
	}
	a.rows(0, 1).fill(p.faint, "─")
	x := a.put(1, 0, p.bold, fmt.Sprintf(" %s at %.*f s ", l.Label, decimals, p.at.Seconds()))
	a.put(x, 0, p.plain, " "+joined(prose.Count(bucket.Messages, "message"), counted(bucket.Missing, "missing round"),
		counted(bucket.Requests, "request"), frame, transferred)+" ")
	if measures := p.measuresAt(c, l, column); measures != "" {
		a.put(3, 1, p.plain, measures)
		a = a.below(1)
	}
	p.drawMarkTexts(a.below(1), marks)
}

// drawMarkTexts wraps a text only into rows that the later ones do not need.
func (p *timelinePage) drawMarkTexts(a area, marks []describe.Mark) {
	for i, mark := range marks {
		glyph, style, _ := p.look(mark)
		a.put(1, 0, style, glyph)
		more, rows := len(marks)-i-1, len(wrap(mark.Text, a.width-3))
		switch {
		case rows+more <= a.height:
			a = a.below(a.paragraph(3, 0, p.plain, mark.Text))
			continue
		case a.height == 1 && more > 0:
			a = a.columns(0, a.putRight(a.width, 0, p.faint, fmt.Sprintf(" +%d more", more)))
		}
		a.put(3, 0, p.plain, mark.Text)
		a = a.below(1)
	}
}
