package html

import (
	"fmt"
	"strings"
)

const (
	xSteps, ySteps = 10, 6
	// headroom keeps the highest value clear of a plot's top.
	headroom = 1.12
	// maxSeries is how many can be told apart: eight shapes, solid and hollow.
	maxSeries = 16
)

// plot is a chart of lines and points.
type plot struct {
	Title, Note string
	X, Y        axis
	Columns     []span // hover detail
	Bands       []span
	Flags       []point // along the top
	Rules       []rule
	Series      []series
	Keys        []key
}

// span is a stretch of time, drawn to the full height.
type span struct {
	X, Width   percent
	Class, Tip string // Class is for the timeline only
}

// rule is a level line with a label.
type rule struct {
	Y            percent
	Class, Label string
}

type series struct {
	Style  int // below maxSeries; picks the colour, dashes and shape
	Label  string
	Path   string
	Points []point
}

type point struct {
	X, Y       percent
	Shape, Tip string // Shape is the id of a symbol
}

// key is an entry of a legend.
type key struct{ Shape, Label string }

// Shape is the symbol that marks the series.
func (s series) Shape() string { return fmt.Sprint("shape", s.Style%(maxSeries/2)) }

// path joins points in a box that the page stretches to fit.
func path(points []point) string {
	var out strings.Builder
	previous, command := "", "M"
	for _, p := range points {
		if next := fmt.Sprint(p.X.boxed(), p.Y.Down().boxed()); next != previous {
			out.WriteString(command + next)
			previous, command = next, "L"
		}
	}
	return out.String()
}
