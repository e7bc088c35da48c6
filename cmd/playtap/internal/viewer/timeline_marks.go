package viewer

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/games/describe"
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
func weight(mark describe.Mark) int {
	if mark.Kind == describe.Finding {
		return [...]int{report.Note: 2, report.Warning: 8, report.Error: 9}[mark.Finding.Severity]
	}
	return [...]int{describe.ChatLine: 1, describe.Keepalive: 3, describe.Transfer: 4, describe.Level: 5, describe.Waiting: 6, describe.Drop: 7, describe.Stall: 10}[mark.Kind]
}

// look gives a mark's glyph, and the words that go with it where there is room.
func (t *theme) look(mark describe.Mark) (glyph string, style tcell.Style, label string) {
	length := prose.Duration(mark.Length())
	switch mark.Kind {
	case describe.Stall:
		return stallGlyph, t.red.Reverse(true).Bold(true), "stall " + length
	case describe.Waiting:
		return waitingGlyph, t.amber, "waiting"
	case describe.Keepalive:
		if mark.Open {
			return unansweredGlyph, t.red, "no answer"
		} else if mark.Slow {
			return answeredGlyph, t.red, length
		}
		return answeredGlyph, t.green, length
	case describe.Transfer:
		if mark.Transfer.Status == report.Complete {
			return mapGlyph, t.green.Bold(true), "map ok"
		} else if mark.Open {
			return mapGlyph, t.amber.Bold(true), "map unfinished"
		}
		return mapGlyph, t.red.Bold(true), "map " + string(mark.Transfer.Status)
	case describe.Level:
		return levelGlyph, t.bold, mark.Label
	case describe.ChatLine:
		return chatGlyph, t.bold, ""
	case describe.Drop:
		return dropGlyph, t.red.Bold(true), ""
	}
	return severityGlyph(mark.Finding.Severity), t.severity(mark.Finding.Severity), string(mark.Finding.Code)
}

// drawEvents fills a lane's first row. If it has no other, the bars go behind the events.
func (p *timelinePage) drawEvents(a area, c *chart, l *lane) {
	row, taken := a.rows(0, 1), make([]bool, c.columns)
	if a.height == 1 {
		p.drawMeasure(row, c, l, p.measures(c)[0])
	}
	for x, bucket := range l.Buckets {
		if taken[x] = bucket.Requests > 0 || bucket.Missing > 0 || a.height == 1 && bucket.Messages > 0; bucket.Requests > 0 {
			row.put(x, 0, p.amber, requestGlyph)
		}
		if bucket.Missing > 0 {
			row.put(x, 0, p.red.Bold(true), lossGlyph)
		}
	}
	marks := slices.Clone(l.Marks)
	slices.SortStableFunc(marks, func(a, b describe.Mark) int { return weight(a) - weight(b) })
	var unlabelled []describe.Mark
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
		if mark.Kind == describe.Finding && mark.Finding.Code == report.LockstepStall {
			continue // the stall's own bar says it
		}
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
func (p *timelinePage) drawMark(a area, mark describe.Mark) bool {
	glyph, style, label := p.look(mark)
	switch mark.Kind {
	case describe.Stall:
		a.fill(style, " ")
	case describe.Waiting:
		a.fill(style, waitingGlyph)
	default:
		a.fill(style, "─")
	}
	if mark.Kind == describe.Stall && len(label) >= a.width {
		label = prose.Duration(mark.Length())
	}
	switch spare := a.width - len(label); {
	case mark.Kind == describe.Stall && spare >= 1:
		a.put(spare/2, 0, style, label)
	case spare >= 4:
		a.put(0, 0, style, glyph)
		a.put(spare/2, 0, style, label)
	default:
		a.put(0, 0, style, glyph)
		return mark.Kind == describe.Waiting
	}
	return true
}

// drawLabel puts a mark's words in free cells beside it. A finding's code may have
// to go without its first part.
func (p *timelinePage) drawLabel(row area, taken []bool, from, to int, mark describe.Mark) {
	_, style, label := p.look(mark)
	x := freeCells(taken, from, to, len(label)+2)
	if x < 0 && mark.Kind == describe.Finding {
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

// legendOf explains one kind of mark. Each text is a glyph, a space and some words.
func (t *theme) legendOf(kind describe.Kind) []run {
	switch kind {
	case describe.Stall:
		return []run{{text: stallGlyph + " stall's cause", style: t.red.Reverse(true).Bold(true)}}
	case describe.Waiting:
		// Where players wait for each other, their lanes also show why.
		return []run{
			{text: waitingGlyph + " waiting", style: t.amber},
			{text: lossGlyph + " loss", style: t.red.Bold(true)},
			{text: requestGlyph + " asks for input", style: t.amber},
		}
	case describe.Keepalive:
		return []run{{text: answeredGlyph + " keepalive", style: t.green}}
	case describe.Transfer:
		return []run{{text: mapGlyph + " map", style: t.green.Bold(true)}}
	case describe.Level:
		return []run{{text: levelGlyph + " level", style: t.bold}}
	case describe.ChatLine:
		return []run{{text: chatGlyph + " chat", style: t.bold}}
	case describe.Drop:
		return []run{{text: dropGlyph + " drop", style: t.red.Bold(true)}}
	}
	return nil
}

func (p *timelinePage) legend(c *chart, kinds []describe.Kind, width int) (lines [][]run) {
	entries := []run{{text: "▄ " + p.barsLegend(c), style: p.blue}}
	for _, kind := range kinds {
		entries = append(entries, p.legendOf(kind)...)
	}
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
