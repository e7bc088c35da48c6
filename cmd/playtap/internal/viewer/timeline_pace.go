package viewer

import (
	"fmt"
	"slices"
)

const (
	// fullPace, in frames a second, fills the strip, and below slowPace it turns amber.
	// They are the game's own pace, and the line of the warning about slow play.
	fullPace, slowPace = 30, 22
	// notablyAwaited is the share of time from which the strip names a player. Healthy
	// play has less waiting than that.
	notablyAwaited = 0.2
	// Those awaited nearly as much as the most awaited player are named too.
	nearlyAsAwaited = 0.8
	maxPaceRows     = 3
	awaitedGlyph    = "═"
)

// drawSeats draws the pace of play and who was waited for: at every seat if all lanes
// still fit, or else at the one in sight. It returns the rows taken.
func (p *timelinePage) drawSeats(a area, c *chart) (y int) {
	inSight := p.seatInSight(c)
	if inSight == nil {
		return 0
	}
	all := 2*len(c.seats)+len(c.lanes) <= a.height
	paceRows := clamp((a.height-3*len(c.lanes))/(4*len(c.seats)), 1, maxPaceRows)
	for i := range c.seats {
		s := &c.seats[i]
		if !all && s != inSight {
			continue
		}
		strip := a.rows(y, paceRows+1)
		labels, plot := strip.columns(0, c.labels-1), strip.columns(c.labels, c.columns)
		style := p.faint
		if s == inSight {
			style = p.bold
		}
		labels.put(1, 0, style, paceLabel(s.name))
		labels.put(3, paceRows, p.faint, "waited for")
		p.drawPace(plot.rows(0, paceRows), s)
		p.drawAwaited(plot.below(paceRows), c, s)
		p.drawCursor(plot, c.columnOf(p.at))
		p.onClick(strip, func(x, _ int) {
			if p.seat = i; x >= c.labels {
				p.goTo(c, c.timeAt(x-c.labels)+c.width/2)
			}
		})
		y += strip.height
	}
	return y
}

func paceLabel(seat string) string {
	if seat == "" {
		return "pace"
	}
	return "pace at " + seat
}

func (p *timelinePage) drawPace(a area, s *seat) {
	for x := range s.moments {
		if pace, known := s.moments[x].pace.value(); known && pace < slowPace {
			drawBar(a, x, pace/fullPace, p.amber)
		} else if known {
			drawBar(a, x, pace/fullPace, p.green)
		}
	}
}

// mostAwaited is nobody if play ran freely.
func (m *moment) mostAwaited() (labels []string) {
	most := 0.0
	for _, player := range m.players {
		share, _ := player.awaited.value()
		most = max(most, share)
	}
	for who, player := range m.players {
		if share, _ := player.awaited.value(); share >= max(notablyAwaited, most*nearlyAsAwaited) {
			labels = append(labels, who.label)
		}
	}
	slices.Sort(labels)
	return labels
}

// drawAwaited draws a line for each stretch in which the same players were awaited,
// and names them in it or beside it.
func (p *timelinePage) drawAwaited(row area, c *chart, s *seat) {
	awaited, taken := make([][]string, c.columns), make([]bool, c.columns)
	for x := range s.moments {
		if awaited[x] = s.moments[x].mostAwaited(); awaited[x] != nil {
			taken[x] = true
			row.put(x, 0, p.amber, awaitedGlyph)
		}
	}
	for from, to := 0, 0; from < c.columns; from = to {
		for to < c.columns && slices.Equal(awaited[to], awaited[from]) {
			to++
		}
		if awaited[from] == nil {
			continue
		}
		name := fmt.Sprint(len(awaited[from]), " players")
		if len(awaited[from]) == 1 {
			name = awaited[from][0]
		}
		if spare := to - from - widthOf(name); spare >= 1 {
			row.put(from+spare/2, 0, p.amber.Bold(true), name)
		} else if x := freeCells(taken, from, to-1, widthOf(name)+2); x >= 0 {
			row.put(x+1, 0, p.amber.Bold(true), name)
			copy(taken[x:], slices.Repeat([]bool{true}, widthOf(name)+1))
		}
	}
}
