package html

import (
	"fmt"
	"slices"
	"strings"
)

// curve is one figure of the readings, over time.
type curve struct {
	style  int
	label  string
	steps  []reading
	figure func(*reading) mean
}

func highest(curves []curve) (most float64) {
	for _, c := range curves {
		for i := range c.steps {
			most = max(most, c.figure(&c.steps[i]).value())
		}
	}
	return most
}

// addCurves draws each as steps, with a break where its figure is unknown. One that
// is never known is left out.
func (p *plot) addCurves(curves []curve, format func(float64) string) {
	curves = slices.DeleteFunc(curves, func(c curve) bool {
		return !slices.ContainsFunc(c.steps, func(r reading) bool { return c.figure(&r).known() })
	})
	for turn, c := range curves {
		s := series{Style: c.style % maxSeries, Label: c.label, Path: c.path(p.X, p.Y)}
		for _, i := range shapePlaces(len(c.steps), turn, len(curves)) {
			step := &c.steps[i]
			if figure := c.figure(step); figure.known() {
				tip := fmt.Sprintf("%s, %s: %s", c.label, period(step.start, step.end), format(figure.value()))
				s.Points = append(s.Points, point{p.X.atTime(step.start + (step.end-step.start)/2), p.Y.at(figure.value()), s.Shape(), tip})
			}
		}
		p.Series = append(p.Series, s)
	}
}

func (c curve) path(x, y axis) string {
	const lifted = -1
	var out strings.Builder
	height := lifted
	for i := range c.steps {
		step := &c.steps[i]
		figure := c.figure(step)
		left, next := x.atTime(step.start).boxed(), y.at(figure.value()).Down().boxed()
		switch {
		case !figure.known() && height != lifted:
			fmt.Fprintf(&out, "H%d", left)
			height = lifted
		case !figure.known():
		case height == lifted:
			fmt.Fprintf(&out, "M%d %d", left, next)
			height = next
		case next != height:
			fmt.Fprintf(&out, "H%dV%d", left, next)
			height = next
		}
	}
	if height != lifted {
		fmt.Fprintf(&out, "H%d", x.atTime(c.steps[len(c.steps)-1].end).boxed())
	}
	return out.String()
}

// shapePlaces picks where along its points a line carries its shape. Lines take
// turns, or their shapes would hide each other.
func shapePlaces(points, turn, lines int) (places []int) {
	turns := max(maxSeries/lines, 1) * lines
	for ; turn < turns; turn += lines {
		places = append(places, points*(2*turn+1)/(2*turns))
	}
	return slices.Compact(places)
}
