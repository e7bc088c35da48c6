package viewer

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	lossGlyph, requestGlyph         = "x", "?"
	stallGlyph, waitingGlyph        = "S", "~"
	answeredGlyph, unansweredGlyph  = "◆", "◇"
	mapGlyph, levelGlyph, chatGlyph = "M", "L", `"`
	dropGlyph                       = "D"
	// labelReach is how far a label may stand from its mark.
	labelReach = 4
)

// weight decides which of the marks in one cell is drawn.
func weight(mark timeline.Mark) int {
	if mark.Kind == timeline.Finding {
		return [...]int{report.Note: 2, report.Warning: 8, report.Error: 9}[mark.Finding.Severity]
	}
	return [...]int{timeline.Chat: 1, timeline.Keepalive: 3, timeline.Transfer: 4, timeline.Level: 5, timeline.Waiting: 6, timeline.Drop: 7, timeline.Stall: 10}[mark.Kind]
}

// look gives a mark's glyph, and the words that go with it where there is room.
func (t *theme) look(mark timeline.Mark) (glyph string, style tcell.Style, label string) {
	length := prose.Duration(mark.Length())
	switch mark.Kind {
	case timeline.Stall:
		return stallGlyph, t.red.Reverse(true).Bold(true), "stall " + length
	case timeline.Waiting:
		return waitingGlyph, t.amber, "waiting"
	case timeline.Keepalive:
		if mark.Open {
			return unansweredGlyph, t.red, "no answer"
		} else if mark.Length() > opencity.ReplyDeadline {
			return answeredGlyph, t.red, length
		}
		return answeredGlyph, t.green, length
	case timeline.Transfer:
		if mark.Transfer.Status == report.Complete {
			return mapGlyph, t.green.Bold(true), "map ok"
		} else if mark.Open {
			return mapGlyph, t.amber.Bold(true), "map unfinished"
		}
		return mapGlyph, t.red.Bold(true), "map " + string(mark.Transfer.Status)
	case timeline.Level:
		name, _, _ := strings.Cut(mark.Text, " starts")
		return levelGlyph, t.bold, strings.ToLower(name)
	case timeline.Chat:
		return chatGlyph, t.bold, ""
	case timeline.Drop:
		return dropGlyph, t.red.Bold(true), ""
	}
	return severityGlyph(mark.Finding.Severity), t.severity(mark.Finding.Severity), string(mark.Finding.Code)
}

// drawLane puts events in the last row, and traffic above them or else behind them.
func (p *timelinePage) drawLane(a area, c *chart, l *lane) {
	p.drawTraffic(a.rows(0, max(a.height-1, 1)), c, l)
	row, taken := a.below(a.height-1), make([]bool, c.columns)
	for x, bucket := range l.Buckets {
		if taken[x] = bucket.Requests > 0 || bucket.Missing > 0 || a.height == 1 && bucket.Messages > 0; bucket.Requests > 0 {
			row.put(x, 0, p.amber, requestGlyph)
		}
		if bucket.Missing > 0 {
			row.put(x, 0, p.red.Bold(true), lossGlyph)
		}
	}
	marks := slices.Clone(l.Marks)
	slices.SortStableFunc(marks, func(a, b timeline.Mark) int { return weight(a) - weight(b) })
	var unlabelled []timeline.Mark
	for _, mark := range marks {
		from, to := max(c.columnOf(mark.Start), 0), min(c.columnOf(mark.End), c.columns-1)
		for x := from; x <= to; x++ {
			taken[x] = true
		}
		if from <= to && !p.drawMark(row.columns(from, to-from+1), mark) {
			unlabelled = append(unlabelled, mark)
		}
	}
	for _, mark := range slices.Backward(unlabelled) {
		p.drawLabel(row, taken, c.columnOf(mark.Start), c.columnOf(mark.End), mark)
	}
	for x, bucket := range l.Buckets {
		// Loss shows when a stall ends, and must not be hidden by it.
		if glyph, _, _ := a.screen.Get(row.x+x, row.y); bucket.Missing > 0 && (glyph == " " || glyph == waitingGlyph) {
			row.put(x, 0, p.red.Bold(true), lossGlyph)
		}
	}
}

// drawMark fills a, and reports whether the label went inside.
func (p *timelinePage) drawMark(a area, mark timeline.Mark) bool {
	glyph, style, label := p.look(mark)
	switch mark.Kind {
	case timeline.Stall:
		a.fill(style, " ")
	case timeline.Waiting:
		a.fill(style, waitingGlyph)
	default:
		a.fill(style, "─")
	}
	switch spare := a.width - len(label); {
	case mark.Kind == timeline.Stall && spare >= 1:
		a.put(spare/2, 0, style, label)
	case spare >= 4:
		a.put(0, 0, style, glyph)
		a.put(spare/2, 0, style, label)
	default:
		a.put(0, 0, style, glyph)
		return mark.Kind == timeline.Waiting
	}
	return true
}

// drawLabel puts a mark's words in free cells beside it. A finding's code may have
// to go without its first part.
func (p *timelinePage) drawLabel(row area, taken []bool, from, to int, mark timeline.Mark) {
	_, style, label := p.look(mark)
	x := freeCells(taken, from, to, len(label)+2)
	if x < 0 && mark.Kind == timeline.Finding {
		_, label, _ = strings.Cut(label, ".")
		x = freeCells(taken, from, to, len(label)+2)
	}
	if x >= 0 && label != "" {
		row.put(x+1, 0, style.Reverse(false).Bold(false), label)
		for i := range len(label) + 1 {
			taken[x+i] = true
		}
	}
}

// freeCells is the start of a run of free cells just after to, or else just before
// from, or -1.
func freeCells(taken []bool, from, to, size int) int {
	free := func(x int) bool { return x >= 0 && x+size <= len(taken) && !slices.Contains(taken[x:x+size], true) }
	for distance := 1; distance <= labelReach; distance++ {
		if free(to + distance) {
			return to + distance
		}
	}
	for distance := range labelReach {
		if free(from - distance - size) {
			return from - distance - size
		}
	}
	return -1
}

func (p *timelinePage) legend(match bool, width int) (lines [][]run) {
	entries := []run{{text: "▄ traffic", style: p.blue}}
	if match {
		entries = append(entries, run{text: stallGlyph + " stall's cause", style: p.red.Reverse(true).Bold(true)},
			run{text: waitingGlyph + " waiting", style: p.amber}, run{text: lossGlyph + " loss", style: p.red.Bold(true)},
			run{text: requestGlyph + " asks for input", style: p.amber}, run{text: levelGlyph + " level", style: p.bold},
			run{text: answeredGlyph + " keepalive", style: p.green})
	} else {
		entries = append(entries, run{text: mapGlyph + " map", style: p.green.Bold(true)},
			run{text: answeredGlyph + " keepalive", style: p.green})
	}
	entries = append(entries, run{text: chatGlyph + " chat", style: p.bold}, run{text: dropGlyph + " drop", style: p.red.Bold(true)})
	for severity := report.Error; severity >= report.Note; severity-- {
		entries = append(entries, run{text: severityGlyph(severity) + " " + severity.String(), style: p.severity(severity)})
	}
	x := width
	for _, entry := range entries {
		if x+widthOf(entry.text) >= width {
			lines, x = append(lines, nil), 1
		}
		glyph, words, _ := strings.Cut(entry.text, " ")
		lines[len(lines)-1] = append(lines[len(lines)-1], run{x, glyph, entry.style}, run{x + 2, words, p.faint})
		x += widthOf(entry.text) + 2
	}
	return lines
}
