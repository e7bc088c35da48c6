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

// Wrap breaks escaped text into lines of at most width columns.
func Wrap(text string, width int) (lines []string) {
	line, used := "", 0
	for word := range strings.SplitSeq(text, " ") {
		size := uniseg.StringWidth(word)
		if used > 0 && used+1+size > width {
			lines, line, used = append(lines, line), "", 0
		} else if used > 0 {
			line, used = line+" ", used+1
		}
		for size > width {
			head := prefix(word, max(width, 2))
			lines, word = append(lines, head), word[len(head):]
			size = uniseg.StringWidth(word)
		}
		line, used = line+word, used+size
	}
	return append(lines, line)
}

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

// Table lays out a table in at most width columns. The first line has the headings.
func Table(t summary.Table, width int) (lines []string) {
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
		lines = append(lines, tableRow(t.Columns, widths, row)...)
	}
	return lines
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

func tableRow(columns []summary.Column, widths []int, row []string) []string {
	var line strings.Builder
	var more []string
	indent := 0
	for i, cell := range row {
		if columns[i].Wraps {
			wrapped := Wrap(cell, widths[i])
			for _, rest := range wrapped[1:] {
				more = append(more, strings.Repeat(" ", indent)+rest)
			}
			cell = wrapped[0]
		}
		cell = Clip(cell, widths[i])
		padding := strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell), 0))
		if columns[i].Numeric {
			cell, padding = padding+cell, ""
		}
		line.WriteString(cell + padding + strings.Repeat(" ", gutter))
		indent += widths[i] + gutter
	}
	return append([]string{strings.TrimRight(line.String(), " ")}, more...)
}
