package html

import (
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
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
	lateKey       = key{"late", "Keepalive answered late"}
	unansweredKey = key{"unanswered", "Keepalive not answered"}
)

func newLaneChart(strands []strand, x axis, pins pinSet) *laneChart {
	chart := &laneChart{X: x, Lanes: make([]lane, len(strands)), Tall: len(strands) > 8}
	chart.addTraffic(strands)
	for _, style := range markStyles {
		chart.addMarks(strands, thinKind(strands, style.kind, x), style.key, style.row)
	}
	chart.addFindings(strands, pins)
	return chart
}

func (c *laneChart) explain(k key) {
	if !slices.Contains(c.Keys, k) {
		c.Keys = append(c.Keys, k)
	}
}

func (c *laneChart) addMarks(strands []strand, lanes [][]pick, style key, row int) {
	if thinned(lanes) {
		c.Note = thinnedNote
	}
	for i, picks := range lanes {
		l := &c.Lanes[i]
		for _, p := range picks {
			k := style
			if p.Kind == describe.Keepalive && p.Open {
				k = unansweredKey
			} else if p.Slow {
				k = lateKey
			} else if p.Kind == describe.Finding {
				k = severityKey(p.Finding.Severity)
			}
			if p.Kind == describe.Stall && strands[i].Player == dissector.NoPlayer {
				k = key{"band", "Stall whose cause is open"}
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

// addFindings gives each listed finding a numbered pin on its first lane. Its other
// lanes, and the other findings, get plain marks.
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
	c.addMarks(strands, thin(unlisted, c.X), key{}, upperRow)
}
