package viewer

import (
	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
)

// document is styled lines that scroll.
type document struct {
	lines       [][]run
	width       int // that lines may take
	top, height int
}

// run is text that starts at a column.
type run struct {
	x     int
	text  string
	style tcell.Style
}

func (d *document) reset(a area) { d.lines, d.width = d.lines[:0], a.width-1 }

func (d *document) add(runs ...run) { d.lines = append(d.lines, runs) }

func (d *document) paragraph(x int, style tcell.Style, content string) {
	for _, line := range wrap(content, d.width-x) {
		d.add(run{x, line, style})
	}
}

func (d *document) section(t *theme, title string) {
	d.add()
	d.paragraph(1, t.bold, title)
}

func (d *document) table(t *theme, table summary.Table) {
	d.section(t, table.Title)
	style := t.faint
	for _, line := range text.Table(table, d.width-2) {
		d.add(run{2, line, style})
		style = t.plain
	}
	if table.Note != "" {
		d.paragraph(2, t.faint, table.Note)
	}
}

// scroll reports whether the key is one that scrolls.
func (d *document) scroll(k key) bool {
	d.top = clamp(d.top+k.step(d.height), 0, len(d.lines)-d.height)
	return k.step(d.height) != 0
}

func (v *viewer) drawDocument(a area, d *document) {
	d.height, d.top = a.height, clamp(d.top, 0, len(d.lines)-a.height)
	a.columns(0, d.width).putLines(d.lines[d.top:min(d.top+a.height, len(d.lines))])
	a.scrollbar(v.faint, int64(d.top), int64(a.height), int64(len(d.lines)))
	v.onWheel(a, func(_, step int) { d.top += step * wheelRows })
}
