package html

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// maxDeclared is how many different sizes get a line. More would be clutter.
	maxDeclared = 3
	// maxSteps is how many points of one transfer have hover detail.
	maxSteps = 24
)

type transfer struct {
	describe.Mark
	client string
}

// transferPlot starts every transfer at its own request, since one takes
// milliseconds of a capture that may take hours. It is nil if no map was sent.
func transferPlot(strands []strand) *plot {
	var damaged, complete []transfer
	for _, s := range strands {
		for _, mark := range s.marks(describe.Transfer) {
			if mark.Transfer.Status == report.Complete {
				complete = append(complete, transfer{mark, s.Label})
			} else if mark.Transfer.Status != report.Refused {
				damaged = append(damaged, transfer{mark, s.Label})
			}
		}
	}
	slices.SortStableFunc(complete, func(a, b transfer) int { return cmp.Compare(b.Length(), a.Length()) })
	all := append(damaged, complete...)
	if len(all) == 0 {
		return nil
	}
	out := &plot{Title: "Transfer progress"}
	if len(all) > maxSeries {
		out.Note = fmt.Sprintf("%d of %s: the damaged, and then the slowest.", maxSeries, prose.Count(len(all), "transfer"))
		all = all[:maxSeries]
	}
	slices.SortStableFunc(all, func(a, b transfer) int { return cmp.Compare(a.Packet, b.Packet) })
	var longest time.Duration
	var most int64
	var declared []int64
	for _, t := range all {
		for _, p := range t.Progress {
			longest, most = max(longest, p.Time-t.Start), max(most, p.Bytes)
		}
		if size := t.Transfer.Declared; size != nil && !slices.Contains(declared, *size) {
			declared, most = append(declared, *size), max(most, *size)
		}
	}
	out.X, out.Y = timeAxis("Time since the request", 0, longest+longest/25, xSteps), byteAxis("Received", most)
	if len(declared) <= maxDeclared {
		for _, size := range declared {
			out.Rules = append(out.Rules, rule{out.Y.at(float64(size)), "goal", prose.Count(size, "byte") + " declared"})
		}
	}
	for i, t := range all {
		out.Series = append(out.Series, t.series(i, out.X, out.Y))
	}
	return out
}

func (t transfer) series(style int, x, y axis) series {
	s := series{Style: style, Label: t.client + " – " + t.Text}
	var points []point
	for i, p := range t.Progress {
		at := point{X: x.atTime(p.Time - t.Start), Y: y.at(float64(p.Bytes))}
		points = append(points, at)
		if i == len(t.Progress)-1 {
			at.Shape, at.Tip = s.Shape(), t.client+" at "+pick{Mark: t.Mark}.tip()
		} else if i > 0 && i%(len(t.Progress)/maxSteps+1) == 0 {
			at.Shape, at.Tip = "step", fmt.Sprintf("%s: %s after %s", t.client, prose.Count(p.Bytes, "byte"), prose.Duration(p.Time-t.Start))
		} else {
			continue
		}
		s.Points = append(s.Points, at)
	}
	s.Path = path(points)
	return s
}
