package html

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
)

// keepalivePlot takes strands worst first. It is nil if there was no keepalive.
// A limit of 0 draws no line.
func keepalivePlot(strands []strand, x axis, limit time.Duration) *plot {
	strands = slices.DeleteFunc(slices.Clone(strands), func(s strand) bool { return len(s.marks(describe.Keepalive)) == 0 })
	if len(strands) == 0 {
		return nil
	}
	out := &plot{Title: "Keepalive round trips", X: x}
	if len(strands) > maxSeries {
		out.Note = fmt.Sprintf("The worst %d of %d sessions.", maxSeries, len(strands))
		strands = strands[:maxSeries]
	}
	lanes := thinKind(strands, describe.Keepalive, x)
	if thinned(lanes) {
		out.Note = strings.TrimSpace(out.Note + " " + thinnedNote)
	}
	slowest, unanswered := limit, false
	for _, p := range slices.Concat(lanes...) {
		slowest, unanswered = max(slowest, p.Length()), unanswered || p.Open
	}
	out.Y = timeAxis("Round trip", 0, time.Duration(float64(slowest)*headroom), ySteps)
	if unanswered {
		out.Y.addTopRow("none")
		out.Keys = []key{{"ring", "Not answered"}}
	}
	if limit != 0 {
		out.Rules = []rule{{out.Y.atTime(limit), "limit", fmt.Sprintf("%g s limit", limit.Seconds())}}
	}
	late := false
	for i, picks := range lanes {
		s := series{Style: i, Label: strands[i].Label}
		if id := strands[i].Player; id >= 0 {
			s.Style = id % maxSeries // as in the other plots
		}
		for _, p := range picks {
			at := point{x.atTime(p.Start), out.Y.atTime(p.Length()), s.Shape(), s.Label + " at " + p.tip()}
			if p.Open {
				at.Y = 100
				s.Points = append(s.Points, point{at.X, at.Y, "ring", at.Tip})
			}
			if p.Slow {
				s.Points = append(s.Points, point{at.X, at.Y, "overdue", at.Tip})
				late = true
			}
			s.Points = append(s.Points, at)
		}
		out.Series = append(out.Series, s)
	}
	if late {
		out.Keys = append(out.Keys, key{"overdue", "Answered late"})
	}
	return out
}

// addTopRow makes room above the scale for what has no value.
func (a *axis) addTopRow(label string) {
	const kept = 0.88
	a.high = a.low + (a.high-a.low)/kept
	for i := range a.Ticks {
		a.Ticks[i].At *= kept
	}
	a.Ticks = append(a.Ticks, tick{At: 100, Label: label})
}
