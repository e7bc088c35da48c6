package html

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Sizes in pixels. The templates place things within a lane to suit them.
const (
	laneHeight = 32
	barFloor   = 26
	barHeight  = 18
	pinHeight  = 17
	// Marks that often come together are on different rows.
	upperRow, lowerRow = 9, 21
)

const (
	maxBars    = 64 // of one lane
	maxPinRows = 6
	// pinWidth is the room that a pin and its number take on a phone.
	pinWidth percent = 10
)

// laneChart is the timeline: a lane for each player or client, over one axis.
type laneChart struct {
	X     axis
	Lanes []lane
	Keys  []key
	Note  string
	Tall  bool // so the axis is shown above it too
}

type lane struct {
	Label       string
	Top, Height int    // pins are above Top
	Bars, Gaps  string // paths of traffic, and of the times when some was missing
	Alive       span   // from its first message to its last
	Columns     []span // hover detail for the bars
	Spans       []span
	Events      []event
	Pins        []pin
}

// event is the mark of a moment.
type event struct {
	X          percent
	Y          int
	Shape, Tip string
}

// pin is the mark of a finding in the list.
type pin struct {
	Number   int
	Severity report.Severity
	X        percent
	Y        int
	Flipped  bool // its number is on its left
	Sentence string
}

// markStyles are the shapes of marks, in the order of drawing and of the legend.
var markStyles = []struct {
	kind describe.Kind
	row  int // of a moment
	key
}{
	{describe.Waiting, 0, key{"waiting", "Waiting for another player"}},
	{describe.Stall, 0, key{"stall", "Holding up play"}},
	{describe.Keepalive, lowerRow, key{"keepalive", "Keepalive"}},
	{describe.Transfer, lowerRow, key{"transfer", "Map transfer"}},
	{describe.Level, lowerRow, levelKey},
	{describe.ChatLine, upperRow, key{"chat", "Chat"}},
	{describe.Drop, upperRow, key{"drop", "Left or dropped"}},
}

var (
	levelKey      = key{"level", "Level starts"}
	unansweredKey = key{"unanswered", "Keepalive not answered"}
)

func newLaneChart(strands []strand, x axis, pins pinSet) *laneChart {
	chart := &laneChart{X: x, Lanes: make([]lane, len(strands)), Tall: len(strands) > 8}
	chart.addTraffic(strands)
	for _, style := range markStyles {
		chart.addMarks(thinKind(strands, style.kind, x), style.key, style.row)
	}
	chart.addFindings(strands, pins)
	return chart
}

func (c *laneChart) explain(k key) {
	if !slices.Contains(c.Keys, k) {
		c.Keys = append(c.Keys, k)
	}
}

// addTraffic sums the buckets into bars of one width, whatever theirs.
func (c *laneChart) addTraffic(strands []strand) {
	start, end, width := extent(strands)
	width *= ((end-start)/width + maxBars - 1) / maxBars
	bars, tallest := make([][maxBars + 1]timeline.Bucket, len(strands)), int64(1)
	for i, s := range strands {
		for j, bucket := range s.Buckets {
			bar := &bars[i][min((s.line.Start+time.Duration(j)*s.line.Width-start)/width, maxBars)]
			bar.Messages += bucket.Messages
			bar.Bytes += bucket.Bytes
			bar.Missing += bucket.Missing
			bar.Requests += bucket.Requests
			tallest = max(tallest, bar.Messages)
		}
	}
	c.explain(key{"traffic", fmt.Sprintf("Messages per %s (tallest: %s)", prose.Duration(width), prose.Number(tallest))})
	for i := range strands {
		l := &c.Lanes[i]
		var traffic, gaps strings.Builder
		for j, bar := range bars[i] {
			if bar.Messages == 0 {
				continue
			}
			from := start + time.Duration(j)*width
			column := c.X.span(from, from+width, period(from, from+width)+": "+describeBar(bar))
			left, wide := int(column.X*10+0.5), max(int(column.Width*10)-2, 1)
			fmt.Fprintf(&traffic, "M%d %dv-%dh%dV%dz", left, barFloor, max(3, bar.Messages*barHeight/tallest), wide, barFloor)
			if bar.Missing > 0 {
				fmt.Fprintf(&gaps, "M%d %dv3h%dv-3z", left, barFloor+2, wide)
				c.explain(key{"gap", "Its datagrams were missing"})
			}
			l.Columns = append(l.Columns, column)
		}
		if len(l.Columns) > 0 {
			first, last := l.Columns[0], l.Columns[len(l.Columns)-1]
			l.Alive = span{X: first.X, Width: last.X + last.Width - first.X}
		}
		l.Label, l.Height, l.Bars, l.Gaps = strands[i].Label, laneHeight, traffic.String(), gaps.String()
	}
}

func describeBar(bar timeline.Bucket) string {
	text := prose.Count(bar.Messages, "message") + ", " + prose.Bytes(float64(bar.Bytes))
	if bar.Missing > 0 {
		text += ", " + prose.Number(int64(bar.Missing)) + " missing"
	}
	if bar.Requests > 0 {
		text += ", " + prose.Count(int64(bar.Requests), "request") + " for late input"
	}
	return text
}

func (c *laneChart) addMarks(lanes [][]pick, style key, row int) {
	if thinned(lanes) {
		c.Note = thinnedNote
	}
	for i, picks := range lanes {
		l := &c.Lanes[i]
		for _, p := range picks {
			k := style
			if p.Kind == describe.Keepalive && p.Open {
				k = unansweredKey
			} else if p.Kind == describe.Finding {
				k = severityKey(p.Finding.Severity)
			}
			if c.explain(k); p.Stall != nil {
				stretch := c.X.span(p.Start, p.End, p.tip())
				stretch.Class = k.Shape
				l.Spans = append(l.Spans, stretch)
			} else {
				l.Events = append(l.Events, event{c.X.atTime(p.Start), row, k.Shape, p.tip()})
			}
		}
	}
}

func severityKey(severity report.Severity) key {
	name := severity.String()
	return key{name, strings.ToUpper(name[:1]) + name[1:]}
}

// addFindings gives each listed finding a numbered pin, and the rest plain marks.
func (c *laneChart) addFindings(strands []strand, pins pinSet) {
	unlisted := make([][]describe.Mark, len(strands))
	for i, s := range strands {
		l := &c.Lanes[i]
		var rowEnds []percent
		for _, mark := range s.marks(describe.Finding) {
			state := pins[mark.Finding]
			if !state.listed || state.drawn {
				unlisted[i] = append(unlisted[i], mark)
				continue
			}
			state.drawn = true
			p := pin{Number: state.number, Severity: mark.Finding.Severity, X: c.X.atTime(mark.Start), Sentence: summary.Sentence(mark.Finding)}
			left := p.X
			if p.Flipped = p.X > 100-pinWidth/2; p.Flipped {
				left -= pinWidth / 2
			}
			row := slices.IndexFunc(rowEnds, func(end percent) bool { return end <= left })
			if row < 0 && len(rowEnds) < maxPinRows {
				row, rowEnds = len(rowEnds), append(rowEnds, 0)
			} else if row < 0 {
				row = slices.Index(rowEnds, slices.Min(rowEnds))
			}
			rowEnds[row], p.Y = left+pinWidth, row*pinHeight+pinHeight*2/3
			l.Pins = append(l.Pins, p)
			c.explain(severityKey(p.Severity))
		}
		l.Top = len(rowEnds) * pinHeight
		l.Height += l.Top
	}
	c.addMarks(thin(unlisted, c.X), key{}, upperRow)
}
