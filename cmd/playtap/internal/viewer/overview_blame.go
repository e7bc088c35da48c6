package viewer

import (
	"fmt"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

// roomyOverview is the height below which the blame folds when another pane has the keys.
const roomyOverview = 18

type blameKey struct {
	session int
	cause   report.Cause
	players string
}

func keyOfBlame(b index.Blame) blameKey {
	return blameKey{b.Session.ID, b.Cause, fmt.Sprint(b.Players)}
}

// blameLines gives the claim. The selected one also has its evidence, the advice and the place.
func (p *overviewPage) blameLines(item int, a area) [][]run {
	b := p.state.Blame[item]
	d := document{width: a.width - 2}
	if item != p.lists[blamePane].cursor || p.focus() != blamePane && a.height < roomyOverview {
		d.paragraph(sentenceColumn, p.plain, b.Summary+".")
		return d.lines
	}
	d.paragraph(sentenceColumn, p.plain, b.Text+".")
	if b.Advice != "" {
		d.paragraph(sentenceColumn, p.bold, b.Advice+".")
	}
	place := summary.Place(report.Ranked{Session: b.Session, Finding: &report.Finding{Packet: b.Packet, Time: b.Time}})
	d.paragraph(sentenceColumn, p.faint, "Evidence: "+place)
	return d.lines
}

// drawBlame lists what cost play time, in at most half of the area unless the
// selected item needs more, and returns the rows taken.
func (p *overviewPage) drawBlame(a area) int {
	all, l := p.state.Blame, &p.lists[blamePane]
	if len(all) == 0 {
		return 0
	}
	whole := a
	l.keepOn(len(all), func(i int) bool { return keyOfBlame(all[i]) == p.pickedBlame })
	l.fit(len(all), a.height/2-1, func(i int) int { return len(p.blameLines(i, whole)) })
	p.heading(a, countedTitle("Blame", len(all)), p.focus() == blamePane)
	a = a.below(1)
	y := 0
	for i := l.top; i < l.top+l.shown; i++ {
		lines := p.blameLines(i, whole)
		item := a.rows(y, len(lines)).columns(0, a.width-1)
		item.putLines(lines)
		item.putRight(sentenceColumn-2, 0, p.red.Bold(true), describe.WholeMilliseconds(all[i].LostMS))
		if i == l.cursor {
			// The advice keeps its own style, so that it stands out.
			p.highlight(item.columns(0, sentenceColumn-1).rows(0, 1), p.focus() == blamePane)
		}
		p.onClick(item, func(int, int) { p.pick(blamePane, i) })
		y += len(lines)
	}
	a = a.rows(0, y)
	p.drawScrollbar(a, l)
	p.onWheel(a, func(_, step int) { p.moveIn(blamePane, step) })
	return y + 2
}
