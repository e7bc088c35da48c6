package html

import (
	"fmt"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/timeline"
	"playtap/internal/prose"
)

// How many bars one lane has.
const maxBars, maxLobbyBars = 64, 6

// bar is the sum of a lane's buckets over a stretch of time.
type bar struct {
	start, end time.Duration
	timeline.Bucket
}

// barWidth is the least multiple of a bucket's width that covers a length in limit bars.
func barWidth(length, bucket time.Duration, limit time.Duration) time.Duration {
	return bucket * max((length/bucket+limit-1)/limit, 1)
}

// sumBars leaves out the bars without messages.
func sumBars(line *timeline.Timeline, buckets []timeline.Bucket, start, width time.Duration) (bars []bar) {
	for i, bucket := range buckets {
		if bucket.Messages == 0 {
			continue
		}
		from := start + (line.Start + time.Duration(i)*line.Width - start).Truncate(width)
		if len(bars) == 0 || bars[len(bars)-1].start != from {
			bars = append(bars, bar{start: from, end: from + width})
		}
		last := &bars[len(bars)-1]
		last.Messages += bucket.Messages
		last.Bytes += bucket.Bytes
		last.Missing += bucket.Missing
		last.Requests += bucket.Requests
	}
	return bars
}

// lobbyBars are those of a session's lane before play.
func lobbyBars(line *timeline.Timeline, lane int) []bar {
	lobby := line.Lobby
	if lobby == nil {
		return nil
	}
	bars := sumBars(lobby, lobby.AllLanes()[lane].Buckets, lobby.Start, barWidth(lobby.End()-lobby.Start, lobby.Width, maxLobbyBars))
	for i := range bars {
		bars[i].end = max(min(bars[i].end, line.Start), bars[i].start+lobby.Width)
	}
	return bars
}

// addTraffic sums the buckets into bars of one width, whatever theirs. The lobby's
// bars have another, and are scaled to it.
func (c *laneChart) addTraffic(strands []strand) {
	start, end, width := extent(strands)
	width = barWidth(end-start, width, maxBars)
	lanes, tallest := make([][]bar, len(strands)), int64(1)
	for i, s := range strands {
		lanes[i] = sumBars(s.line, s.Buckets, start, width)
		for _, b := range lanes[i] {
			tallest = max(tallest, b.Messages)
		}
	}
	c.explain(key{"traffic", fmt.Sprintf("Messages per %s (tallest: %s)", prose.Duration(width), prose.Number(tallest))})
	for i, s := range strands {
		l := &c.Lanes[i]
		var traffic, gaps strings.Builder
		for _, b := range append(lobbyBars(s.line, i), lanes[i]...) {
			column := c.X.span(b.start, b.end, period(b.start, b.end)+": "+b.describe())
			left, wide := column.X.boxed(), max(column.Width.boxed()-20, 10)
			fullness := float64(b.Messages) / float64(tallest) * float64(width) / float64(b.end-b.start)
			fmt.Fprintf(&traffic, "M%d %dv-%dh%dV%dz", left, barFloor, max(3, int(min(fullness, 1)*barHeight)), wide, barFloor)
			if b.Missing > 0 {
				fmt.Fprintf(&gaps, "M%d %dv3h%dv-3z", left, barFloor+2, wide)
				c.explain(key{"gap", "Its datagrams were missing"})
			}
			l.Columns = append(l.Columns, column)
		}
		if len(l.Columns) > 0 {
			first, last := l.Columns[0], l.Columns[len(l.Columns)-1]
			l.Alive = span{X: first.X, Width: max(last.X+last.Width-first.X, 0)}
		}
		l.Label, l.Height, l.Bars, l.Gaps = s.Label, laneHeight, traffic.String(), gaps.String()
	}
}

func (b bar) describe() string {
	text := prose.Count(b.Messages, "message") + ", " + prose.Bytes(float64(b.Bytes))
	if b.Missing > 0 {
		text += ", " + prose.Number(int64(b.Missing)) + " missing"
	}
	if b.Requests > 0 {
		text += ", " + prose.Count(int64(b.Requests), "request") + " for late input"
	}
	return text
}
