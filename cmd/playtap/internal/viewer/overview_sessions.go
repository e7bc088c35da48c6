package viewer

import (
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/summary"
	"playtap/internal/prose"
)

func (p *overviewPage) drawSessions(a area) {
	all, l := p.state.Sessions, &p.lists[sessionsPane]
	p.heading(a, countedTitle("Sessions", len(all)), p.focus() == sessionsPane)
	header, a := a.rows(1, 1), a.below(2)
	l.cursor = slices.Index(all, p.inHand())
	l.fit(len(all), a.height, oneRow)
	table := summary.Overview(all[l.top : l.top+l.shown])
	number := 2 + len(fmt.Sprint(p.state.Report.Sessions[len(all)-1].Number))
	game := 0
	for _, cells := range table.Rows {
		game = max(game, len(cells[1]))
	}
	// What the sessions are comes before when they were, if both do not fit.
	draw := func(row area, cells []string, start, length string) {
		row.putRight(number, 0, p.plain, cells[0])
		row.put(number+2, 0, p.plain, cells[4])
		row.put(number+11, 0, p.plain, cells[1])
		x := number + 11 + game
		if row.width >= 100 {
			row.putRight(x+10, 0, p.plain, start)
			row.putRight(x+22, 0, p.plain, length)
			x += 22
		}
		row.putRight(x+10, 0, p.plain, cells[3])
		row.put(x+12, 0, p.plain, cells[2])
	}
	var names []string
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	draw(header.columns(0, a.width-1), names, "Start", "Length")
	header.restyle(p.faint)
	for y, cells := range table.Rows {
		row, s, length := a.rows(y, 1).columns(0, a.width-1), all[l.top+y], "-"
		if s.Duration != nil {
			length = prose.Seconds(*s.Duration)
		}
		draw(row, cells, summary.Time(s.Time), length)
		if row.columns(number+2, len(cells[4])).restyle(p.severity(s.Worst())); l.top+y == l.cursor {
			p.highlight(row, p.focus() == sessionsPane)
		}
		p.onClick(row, func(int, int) { p.pick(sessionsPane, l.top+y) })
	}
	p.drawScrollbar(a, l)
	p.onWheel(a, func(_, step int) { p.moveIn(sessionsPane, step*wheelRows) })
}
