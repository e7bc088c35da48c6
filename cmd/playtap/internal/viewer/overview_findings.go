package viewer

import (
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

type findingKey struct {
	session int
	code    report.Code
	packet  int64
}

func keyOfFinding(f report.Ranked) findingKey {
	k := findingKey{code: f.Code, packet: f.Packet}
	if f.Session != nil {
		k.session = f.Session.ID
	}
	return k
}

// sentenceBelowBlame leaves out the evidence that the blame gives on the same screen.
func sentenceBelowBlame(f report.Ranked) string {
	finding := *f.Finding
	if f.Session != nil {
		for _, blame := range games.Describe(f.Session).Blame() {
			if blame.Text == f.Text {
				finding.Text = blame.Summary
			}
		}
	}
	return summary.Sentence(&finding)
}

// findingLines is the wrapped sentence, which ends with a tab and then the code
// and the place.
func findingLines(f report.Ranked, width int) []string {
	width -= sentenceColumn + 2
	lines, origin := wrap(sentenceBelowBlame(f), width), joined(fmt.Sprint("#", f.Number, " ", f.Code), summary.Place(f))
	if last := &lines[len(lines)-1]; widthOf(*last)+2+widthOf(origin) <= width {
		*last += "  \t" + origin
		return lines
	}
	return append(lines, "\t"+origin)
}

func (p *overviewPage) drawFindings(a area) {
	all, l := p.state.Findings, &p.lists[findingsPane]
	l.keepOn(len(all), func(i int) bool { return keyOfFinding(all[i]) == p.pickedFinding })
	p.heading(a, countedTitle("Findings", len(all)), p.focus() == findingsPane)
	a = a.below(1)
	l.fit(len(all), a.height, func(i int) int { return len(findingLines(all[i], a.width)) })
	for i, y := l.top, 0; i < l.top+l.shown; i++ {
		lines := findingLines(all[i], a.width)
		item := a.rows(y, len(lines)).columns(0, a.width-1)
		item.put(2, 0, p.severity(all[i].Severity), all[i].Severity.String())
		for row, line := range lines {
			sentence, origin, _ := strings.Cut(line, "\t")
			item.put(item.put(sentenceColumn, row, p.plain, sentence), row, p.faint, origin)
		}
		if i == l.cursor {
			p.highlight(item, p.focus() == findingsPane)
		}
		p.onClick(item, func(int, int) { p.pick(findingsPane, i) })
		y += len(lines)
	}
	p.drawScrollbar(a, l)
	p.onWheel(a, func(_, step int) { p.moveIn(findingsPane, step) })
}
