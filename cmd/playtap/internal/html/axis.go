package html

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"playtap/internal/prose"
)

// percent is a place along a chart's side, from the left or from the bottom.
type percent float64

func (p percent) String() string {
	return strconv.FormatFloat(math.Round(float64(p)*1000)/1000, 'f', -1, 64) + "%"
}

// boxed is the same place in a box of 10,000, as the templates give paths.
func (p percent) boxed() int { return int(math.Round(float64(p) * 100)) }

// Down is the same height as SVG counts it.
func (p percent) Down() percent { return 100 - p }

type axis struct {
	Title     string
	Ticks     []tick
	low, high float64
	unit      unit
	// Lobby is the share at its start into which the time from lobbyStart to low is
	// squeezed, or 0.
	Lobby      percent
	lobbyStart float64
}

// Scale tells the script that zooms the axis what its ends are, in its unit.
func (a axis) Scale() string {
	return fmt.Sprint(a.low/a.unit.size, a.high/a.unit.size, float64(a.Lobby)/100)
}

// maxLobby is the most of a chart that the time before play may take.
const maxLobby percent = 10

// afterLobby makes room before a time axis for what came since start.
func (a axis) afterLobby(start time.Duration) axis {
	a.Lobby, a.lobbyStart = maxLobby, float64(start)
	for i := range a.Ticks {
		a.Ticks[i].At = maxLobby + a.Ticks[i].At*(100-maxLobby)/100
	}
	a.Title += "; the shaded " + prose.Duration(time.Duration(a.low)-start) + " before play are squeezed"
	return a
}

type tick struct {
	At    percent
	Label string
	Minor bool // a narrow screen leaves out its label
}

// unit is what an axis is labelled in.
type unit struct {
	name string
	size float64
}

// newAxis has at most steps+1 ticks, on round numbers of the unit. It needs low < high.
func newAxis(title string, u unit, low, high float64, steps int) axis {
	a := axis{Title: title, low: low, high: high, unit: u}
	if u.name != "" {
		a.Title += " (" + u.name + ")"
	}
	step := roundStep((high - low) / u.size / float64(steps))
	decimals := max(0, int(math.Ceil(-math.Log10(step)-1e-9)))
	first := math.Ceil(low/u.size/step - 1e-9)
	for i := range steps + 1 {
		index := first + float64(i)
		value := index*step + 0 // never -0
		if value*u.size > high+step*u.size*1e-9 {
			break
		}
		label := strconv.FormatFloat(value, 'f', decimals, 64)
		if decimals == 0 {
			label = prose.Number(int64(math.Round(value)))
		}
		a.Ticks = append(a.Ticks, tick{a.at(value * u.size), label, math.Mod(index, 2) != 0})
	}
	return a
}

// roundStep is the first of 1, 2, 5, 10 and so on, at any scale, that is no less than least.
func roundStep(least float64) float64 {
	scale := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*scale >= least*(1-1e-9) {
			return factor * scale
		}
	}
	return 10 * scale
}

func (a axis) at(value float64) percent {
	along := func(low, high float64) percent { return percent(min(max((value-low)/(high-low), 0), 1)) }
	if a.Lobby > 0 && value < a.low {
		return a.Lobby * along(a.lobbyStart, a.low)
	}
	return a.Lobby + (100-a.Lobby)*along(a.low, a.high)
}

func (a axis) atTime(t time.Duration) percent { return a.at(float64(t)) }

// span is a stretch of the axis.
func (a axis) span(start, end time.Duration, tip string) span {
	return span{X: a.atTime(start), Width: max(a.atTime(end)-a.atTime(start), 0.001), Tip: tip}
}

func timeAxis(title string, start, end time.Duration, steps int) axis {
	end = max(end, start+100*time.Microsecond)
	u := unit{"s", float64(time.Second)}
	switch length := end - start; {
	case end < time.Second:
		u = unit{"ms", float64(time.Millisecond)}
	case length > 10*time.Hour:
		u = unit{"h", float64(time.Hour)}
	case length > 15*time.Minute:
		u = unit{"min", float64(time.Minute)}
	}
	return newAxis(title, u, float64(start), float64(end), steps)
}

func byteAxis(title string, most int64) axis {
	u := unit{"bytes", 1}
	switch {
	case most >= 2e6:
		u = unit{"MB", 1e6}
	case most >= 2e3:
		u = unit{"kB", 1e3}
	}
	return newAxis(title, u, 0, max(float64(most)*headroom, ySteps), ySteps)
}

// seconds is a time in the capture, as the findings give it.
func seconds(t time.Duration) string { return strconv.FormatFloat(t.Seconds(), 'f', 3, 64) + " s" }

func period(start, end time.Duration) string {
	return strings.TrimSuffix(seconds(start), " s") + "–" + seconds(end)
}
