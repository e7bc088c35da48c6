package viewer

import (
	"fmt"
	"math"
	"slices"

	"github.com/gdamore/tcell/v2"

	"playtap/internal/prose"
)

// measure is something that a lane can draw as bars.
type measure struct {
	name string
	of   func(*playerMoment) mean // nil for traffic, which comes from the messages
	// full is the least value that fills a bar, so that a healthy one looks small.
	full   float64
	format func(float64) string
}

var (
	traffic      = measure{name: "traffic"}
	playMeasures = []measure{
		{"round trip", func(p *playerMoment) mean { return p.roundTripMS }, 100, func(ms float64) string { return prose.Seconds(ms / 1e3) }},
		{"awaited", func(p *playerMoment) mean { return p.awaited }, 1, percent},
		{"loss", func(p *playerMoment) mean { return p.loss }, 2 * heavyLoss, percent},
		{"pace", func(p *playerMoment) mean { return p.pace }, fullPace, func(pace float64) string { return fmt.Sprintf("%.0f/s", pace) }},
		traffic,
	}
)

const (
	// measureLabels is the room for the longest name, indented, and a gap.
	measureLabels = len("   round trip ")
	// measuresAtOnce keeps a lane easy to take in, however large the window.
	measuresAtOnce = 3
)

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// at is a player's value in one column.
func (m measure) at(s *seat, who person, column int) (value float64, known bool) {
	if moment := s.moments[column].players[who]; moment != nil {
		return m.of(moment).value()
	}
	return 0, false
}

// top is the value that fills a bar, on one scale for all lanes.
func (m measure) top(s *seat) float64 {
	top := m.full
	for x := range s.moments {
		for _, player := range s.moments[x].players {
			value, _ := m.of(player).value()
			top = max(top, value)
		}
	}
	return top
}

// measures are those that a lane can draw, starting with the chosen one.
func (p *timelinePage) measures(c *chart) []measure {
	if len(c.seats) == 0 {
		return []measure{traffic}
	}
	return slices.Concat(playMeasures[p.measure:], playMeasures[:p.measure])
}

// drawMeasures shares a lane's rows, labels included, among as many measures as fit.
func (p *timelinePage) drawMeasures(a area, c *chart, l *lane) {
	measures := p.measures(c)
	measures = measures[:min(len(measures), measuresAtOnce, a.height)]
	for i, m := range measures {
		part := a.rows(0, a.height/(len(measures)-i))
		part.columns(0, c.labels-1).put(3, part.height-1, p.faint, m.name)
		p.drawMeasure(part.columns(c.labels, c.columns), c, l, m)
		a = a.below(part.height)
	}
}

func (p *timelinePage) drawMeasure(a area, c *chart, l *lane, m measure) {
	if m.of == nil || l.common {
		p.drawTraffic(a, c, l)
		return
	}
	s := p.seatInSight(c)
	top := m.top(s)
	for x := range s.moments {
		if value, known := m.at(s, l.person(), x); known && value > 0 {
			drawBar(a, x, value/top, p.blue)
		}
	}
}

// drawTraffic goes by the square root, so that a burst does not flatten the rest.
func (p *timelinePage) drawTraffic(a area, c *chart, l *lane) {
	for x, bucket := range l.Buckets {
		if bucket.Messages > 0 {
			drawBar(a, x, math.Sqrt(float64(bucket.Messages)/float64(c.peak)), p.blue)
		}
	}
}

// drawBar fills a share of a column. It is never invisible, and never touches the row above.
func drawBar(a area, x int, share float64, style tcell.Style) {
	eighths := [...]string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}
	level := max(int(math.Round(min(share, 1)*float64(8*a.height-1))), 1)
	for y := a.height - 1; level > 0; y, level = y-1, level-8 {
		a.put(x, y, style, eighths[min(level, 8)-1])
	}
}

// measuresAt words the values in one column of a lane. It is "" outside play.
func (p *timelinePage) measuresAt(c *chart, l *lane, column int) string {
	s := p.seatInSight(c)
	if s == nil {
		return ""
	}
	var parts []string
	if pace, known := s.moments[column].pace.value(); known && l.common {
		parts = append(parts, fmt.Sprintf("%.0f frames a second", pace))
	}
	for _, m := range playMeasures {
		if m.of == nil {
			continue
		}
		if value, known := m.at(s, l.person(), column); known {
			parts = append(parts, m.name+" "+m.format(value))
		}
	}
	if parts != nil && s.name != "" {
		return "At " + s.name + ": " + joined(parts...)
	}
	return joined(parts...)
}

// barsLegend names the chosen measure, with its scale.
func (p *timelinePage) barsLegend(c *chart) string {
	m := p.measures(c)[0]
	if m.of == nil {
		return m.name
	}
	return m.name + " to " + m.format(m.top(p.seatInSight(c)))
}
