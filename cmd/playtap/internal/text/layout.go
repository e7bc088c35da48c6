// Package text writes reports and messages for a terminal or a pipe. It escapes
// all captured text.
package text

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"playtap/cmd/playtap/internal/summary"
	"playtap/internal/safe"
)

// Width is the number of columns that output fits.
const Width = 80

const gutter = 2

// prefix is as much of text as fits width.
func prefix(text string, width int) string {
	rest, state := text, -1
	for rest != "" {
		_, after, size, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= size; width < 0 && rest != text {
			break
		}
		rest, state = after, next
	}
	return text[:len(text)-len(rest)]
}

// Clip shortens escaped text to width columns, and marks the cut.
func Clip(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	return prefix(text, width-1) + "…"
}

// clipMiddle is Clip for a name or an address, whose end tells it from others.
func clipMiddle(text string, width int) string {
	size := uniseg.StringWidth(text)
	if size <= width {
		return text
	}
	head := prefix(text, (width-1)/2)
	tail, room := text[len(head):], width-1-uniseg.StringWidth(head)
	for tail != "" && uniseg.StringWidth(tail) > room {
		_, tail, _, _ = uniseg.FirstGraphemeClusterInString(tail, -1)
	}
	return head + "…" + tail
}

// Table lays out a table in at most width columns. The first line has the headings.
func Table(t summary.Table, width int) []string {
	lines, _ := layOut(t, width, false)
	return lines
}

// layOut is Table. If whole is set, a cell that does not fit takes several lines
// and is not clipped.
func layOut(t summary.Table, width int, whole bool) (lines []string, clipped bool) {
	rows, widths := [][]string{nil}, make([]int, len(t.Columns))
	for _, column := range t.Columns {
		rows[0] = append(rows[0], column.Name)
	}
	for _, row := range t.Rows {
		rows = append(rows, slices.Clone(row))
	}
	for _, row := range rows {
		for i := range row {
			row[i] = safe.Text(row[i])
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	narrow(t.Columns, widths, width)
	for _, row := range rows {
		cells := make([][]string, len(row))
		for i, cell := range row {
			switch column := t.Columns[i]; {
			case uniseg.StringWidth(cell) <= widths[i]:
				cells[i] = []string{cell}
			case column.Wraps || whole:
				cells[i] = Wrap(cell, widths[i])
			case column.Identifies:
				cells[i], clipped = []string{clipMiddle(cell, widths[i])}, true
			default:
				cells[i], clipped = []string{Clip(cell, widths[i])}, true
			}
		}
		lines = append(lines, tableRow(t.Columns, widths, cells)...)
	}
	return lines, clipped
}

// narrow takes room from the widest text column until the table fits. Numbers
// are never cut.
func narrow(columns []summary.Column, widths []int, width int) {
	excess := gutter*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, column := range columns {
			if !column.Numeric && widths[i] > 4 && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

// tableRow puts the lines of a row's cells side by side.
func tableRow(columns []summary.Column, widths []int, cells [][]string) (lines []string) {
	height := 1
	for _, cell := range cells {
		height = max(height, len(cell))
	}
	for n := range height {
		var line strings.Builder
		for i, cell := range cells {
			part := ""
			if n < len(cell) {
				part = cell[n]
			}
			padding := strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(part), 0))
			if columns[i].Numeric {
				part, padding = padding+part, ""
			}
			line.WriteString(part + padding + strings.Repeat(" ", gutter))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}
