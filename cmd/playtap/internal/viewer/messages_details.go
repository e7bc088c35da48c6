package viewer

import (
	"fmt"

	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
)

const (
	leastTreeWidth = 40
	// A row of bytes is an offset, three columns for each byte, and its character.
	offsetWidth = len("0000 ")
)

func (p *messagesPage) drawDetails(a area, id index.ID) {
	m, err := p.state.Reader().Read(id)
	perRow := 16
	hexWidth := func() int { return offsetWidth + 4*perRow + 3 }
	for perRow > 4 && a.width-hexWidth() < leastTreeWidth {
		perRow /= 2
	}
	treeWidth := min(a.width-hexWidth(), 72)
	p.heading(a, "Fields", p.inTree)
	p.heading(a.columns(treeWidth-1, a.width), "Bytes", false)
	a = a.below(1)

	notes := a.below(a.height)
	if findings := p.state.AppendFindings(nil, m); len(findings) > 0 {
		f := findings[0]
		sentence := summary.Sentence(f)
		if len(findings) > 1 {
			sentence += fmt.Sprintf(" (And %d more.)", len(findings)-1)
		}
		indent := len(f.Severity.String()) + 3
		notes = a.below(a.height - min(len(wrap(sentence, a.width-indent)), a.height/3))
		notes.put(1, 0, p.severity(f.Severity), f.Severity.String())
		notes.paragraph(indent, 0, p.plain, sentence)
	}
	a = a.rows(0, a.height-notes.height)

	nodes := p.nodes(m)
	p.drawTree(a.columns(0, treeWidth), nodes)
	if a = a.columns(treeWidth, a.width); err != nil {
		a.paragraph(1, 0, p.red, "No bytes: "+err.Error())
	} else {
		p.drawBytes(a.columns(1, a.width), m, nodes, perRow)
	}
}

func (p *messagesPage) drawTree(a area, nodes []node) {
	t := &p.tree
	t.fit(len(nodes), a.height, oneRow)
	for y, n := range nodes[t.top : t.top+t.shown] {
		row, item := a.rows(y, 1).columns(0, a.width-1), t.top+y
		if n.branch != "" && n.open {
			row.put(1+n.depth, 0, p.faint, "-")
		} else if n.branch != "" {
			row.put(1+n.depth, 0, p.faint, "+")
		}
		if row.put(3+n.depth, 0, p.plain, n.text); item == t.cursor && p.inTree {
			p.highlight(row, true)
		}
		p.onClick(row, func(int, int) {
			if item == t.cursor && p.inTree {
				t.toggle(n)
			}
			t.cursor = item
			p.enterTree()
		})
	}
	p.drawScrollbar(a, &t.list)
	p.onWheel(a, func(_, step int) {
		t.move(step)
		p.enterTree()
	})
}

// drawBytes highlights the selected field's bytes, and keeps their start in sight.
func (p *messagesPage) drawBytes(a area, m *dissector.Message, nodes []node, perRow int) {
	var selected node
	if p.inTree {
		selected = nodes[p.tree.cursor]
	}
	rows, first := (len(m.Data)+perRow-1)/perRow, selected.offset/perRow
	if selected != p.tree.bytesOf {
		last := (selected.offset + max(selected.length, 1) - 1) / perRow
		p.tree.bytesOf, p.tree.bytesTop = selected, min(max(last-a.height+1, 0), first)
	}
	p.tree.bytesTop = clamp(p.tree.bytesTop, 0, rows-a.height)
	top, characters := p.tree.bytesTop, text.Printable(m)
	for y := range min(a.height, rows-top) {
		start := (top + y) * perRow
		a.put(0, y, p.faint, fmt.Sprintf("%04x", start))
		for i, b := range m.Data[start:min(start+perRow, len(m.Data))] {
			style, digits, at := p.plain, fmt.Sprintf("%02x", b), start+i
			if b == 0 {
				style = p.faint
			}
			if stop := selected.offset + selected.length; at >= selected.offset && at < stop {
				if style = p.chosen; at+1 < stop && i+1 < perRow {
					digits += " "
				}
			}
			a.put(offsetWidth+3*i, y, style, digits)
			a.put(offsetWidth+3*perRow+i, y, style, string(characters[at:at+1]))
		}
	}
	a.scrollbar(p.faint, int64(top), int64(a.height), int64(rows))
	p.onWheel(a, func(_, step int) { p.tree.bytesTop += step * wheelRows })
	p.onClick(a.columns(offsetWidth, 4*perRow), func(x, y int) {
		column := x / 3
		if column >= perRow {
			column = x - 3*perRow
		}
		p.enterTree()
		p.tree.pickByte(nodes, (top+y)*perRow+column)
	})
}
