package viewer

import (
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"playtap/cmd/playtap/internal/text"
	"playtap/internal/safe"
)

// area is a rectangle of the screen. Nothing drawn in it can leave it.
type area struct {
	screen              tcell.Screen
	x, y, width, height int
}

// rows is the part from a row down, at most count rows high.
func (a area) rows(from, count int) area {
	from = clamp(from, 0, a.height)
	a.y, a.height = a.y+from, clamp(count, 0, a.height-from)
	return a
}

func (a area) below(rows int) area { return a.rows(rows, a.height) }

// columns is the part from a column on, at most count columns wide.
func (a area) columns(from, count int) area {
	from = clamp(from, 0, a.width)
	a.x, a.width = a.x+from, clamp(count, 0, a.width-from)
	return a
}

func (a area) contains(x, y int) bool {
	return x >= a.x && x < a.x+a.width && y >= a.y && y < a.y+a.height
}

// put is the only way for text to reach the screen, and escapes all of it. It
// returns the column after the text.
func (a area) put(x, y int, style tcell.Style, content string) int {
	if x < 0 || x >= a.width || y < 0 || y >= a.height {
		return x
	}
	content = text.Clip(safe.Text(content), a.width-x)
	a.screen.PutStrStyled(a.x+x, a.y+y, content, style)
	return x + uniseg.StringWidth(content)
}

// putRight puts text so that it ends before a column, and returns where it starts.
func (a area) putRight(end, y int, style tcell.Style, content string) int {
	x := max(end-widthOf(content), 0)
	a.put(x, y, style, content)
	return x
}

// paragraph wraps text from a row down, and returns the row after it.
func (a area) paragraph(x, y int, style tcell.Style, content string) int {
	for _, line := range wrap(content, a.width-x) {
		a.put(x, y, style, line)
		y++
	}
	return y
}

// putLines draws a line of runs in each row.
func (a area) putLines(lines [][]run) {
	for y, line := range lines {
		for _, r := range line {
			a.put(r.x, y, r.style, r.text)
		}
	}
}

func (a area) fill(style tcell.Style, glyph string) {
	for y := range a.height {
		a.screen.PutStrStyled(a.x, a.y+y, strings.Repeat(glyph, a.width), style)
	}
}

// restyle gives what has been drawn one style.
func (a area) restyle(style tcell.Style) {
	for y := a.y; y < a.y+a.height; y++ {
		for x := a.x; x < a.x+a.width; {
			glyph, _, width := a.screen.Get(x, y)
			a.screen.Put(x, y, glyph, style)
			x += max(width, 1)
		}
	}
}

// scrollbar marks, in the last column, which part of a list is in sight.
func (a area) scrollbar(style tcell.Style, top, shown, total int64) {
	if height := int64(a.height); shown < total && height > 0 {
		size := max(height*shown/total, 1)
		a.columns(a.width-1, 1).rows(int((height-size)*top/(total-shown)), int(size)).fill(style, "┃")
	}
}

func widthOf(content string) int { return uniseg.StringWidth(safe.Text(content)) }

func wrap(content string, width int) []string { return text.Wrap(safe.Text(content), max(width, 2)) }

// clamp prefers low where the bounds cross.
func clamp[T ~int | ~int64](value, low, high T) T { return max(min(value, high), low) }
