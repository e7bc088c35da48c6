package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/internal/prose"
)

// maxColumns is how many stretches of the frame plot have their own hover detail.
const maxColumns = 100

// progress is the buckets in which one player was playing.
type progress struct {
	lane        timeline.Lane
	first, last int
}

func playersOf(line *timeline.Timeline) (players []progress) {
	for _, lane := range line.Lanes {
		p := progress{lane: lane, first: -1}
		for i, bucket := range lane.Buckets {
			if bucket.Frame != timeline.NoFrame && bucket.Messages > 0 {
				if p.last = i; p.first < 0 {
					p.first = i
				}
			}
		}
		if p.first >= 0 {
			players = append(players, p)
		}
	}
	return players
}

// framePlot is nil for a session in which nobody played.
func framePlot(line *timeline.Timeline, x axis) *plot {
	players := playersOf(line)
	if len(players) == 0 {
		return nil
	}
	low, high := int64(math.MaxInt64), int64(0)
	for _, p := range players {
		low, high = min(low, p.lane.Buckets[p.first].Frame), max(high, p.lane.Buckets[p.last].Frame)
	}
	if low < high/4 {
		low = 0
	}
	out := &plot{
		Title: "Frame progress", X: x,
		Y:    newAxis("Highest frame sent", unit{size: 1}, float64(low), float64(low)+max(float64(high-low)*headroom, ySteps), ySteps),
		Note: "Lines coincide while players keep step, and go flat in a stall or while a level loads. Resolution: " + prose.Duration(line.Width) + ".",
	}
	for i, p := range players {
		var points []point
		for j := p.first; j <= p.last; j++ {
			points = append(points, point{X: x.atTime(bucketEnd(line, j)), Y: out.Y.at(float64(p.lane.Buckets[j].Frame))})
		}
		s := series{Style: max(p.lane.Player, 0) % maxSeries, Label: p.lane.Label, Path: path(points)}
		for _, at := range shapePlaces(len(points), i, len(players)) {
			shape := points[at]
			shape.Shape = s.Shape()
			shape.Tip = fmt.Sprintf("%s: %s at frame %d", seconds(bucketEnd(line, p.first+at)), s.Label, p.lane.Buckets[p.first+at].Frame)
			s.Points = append(s.Points, shape)
		}
		out.Series = append(out.Series, s)
	}
	out.explainFlats(sessionStrands(line))
	step := (line.Count + maxColumns - 1) / maxColumns
	for from := 0; from < line.Count; from += step {
		last := min(from+step, line.Count) - 1
		if frames := describeFrames(players, last); frames != "" {
			end := bucketEnd(line, last)
			out.Columns = append(out.Columns, x.span(bucketEnd(line, from-1), end, seconds(end)+": "+frames))
		}
	}
	return out
}

// explainFlats marks the two reasons for a flat line: a stall, and a level loading.
func (p *plot) explainFlats(strands []strand) {
	pooled := func(kind describe.Kind) []pick {
		var marks []describe.Mark
		for _, s := range strands {
			marks = append(marks, s.marks(kind)...)
		}
		slices.SortStableFunc(marks, func(a, b describe.Mark) int { return cmp.Compare(a.Start, b.Start) })
		return thin([][]describe.Mark{marks}, p.X)[0]
	}
	for _, stall := range pooled(describe.Stall) {
		p.Bands = append(p.Bands, p.X.span(stall.Start, stall.End, stall.tip()))
	}
	for _, level := range pooled(describe.Level) {
		p.Flags = append(p.Flags, point{X: p.X.atTime(level.Start), Shape: levelKey.Shape, Tip: level.tip()})
	}
	if len(p.Bands) > 0 {
		p.Keys = append(p.Keys, key{"band", "Stall"})
	}
	if len(p.Flags) > 0 {
		p.Keys = append(p.Keys, levelKey)
	}
}

func bucketEnd(line *timeline.Timeline, index int) time.Duration {
	return line.Start + time.Duration(index+1)*line.Width
}

// describeFrames gives every player's frame, or of many players the extremes.
func describeFrames(players []progress, index int) string {
	var each []string
	var behind string
	low, high := int64(math.MaxInt64), int64(0)
	for _, p := range players {
		if index < p.first || index > p.last {
			continue
		}
		frame := p.lane.Buckets[index].Frame
		if each, high = append(each, fmt.Sprint(p.lane.Label, " at ", frame)), max(high, frame); frame < low {
			low, behind = frame, p.lane.Label
		}
	}
	switch {
	case len(each) <= 4:
		return strings.Join(each, ", ")
	case low == high:
		return fmt.Sprintf("all %d players at %d", len(each), low)
	}
	return fmt.Sprintf("%d players at %d to %d; %s is furthest behind", len(each), low, high, behind)
}
