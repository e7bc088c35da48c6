package html

import (
	"cmp"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

const (
	// maxReadings keeps each second of a quarter of an hour, and every 4 s of an hour.
	maxReadings = 1024
	// farthest, in seconds, keeps the arithmetic on wild timestamps from overflowing.
	farthest  = 1e9
	notMerged = -1
)

// mean is an average over time, of something that is not always known.
type mean struct{ sum, seconds float64 }

func meanOf(value *float64, seconds float64) mean {
	if value == nil {
		return mean{}
	}
	return mean{*value * seconds, seconds}
}

func (m *mean) absorb(other mean, share float64) {
	m.sum += other.sum * share
	m.seconds += other.seconds * share
}

func (m mean) known() bool { return m.seconds > 0 }

// value is 0 unless it is known.
func (m mean) value() float64 {
	if !m.known() {
		return 0
	}
	return m.sum / m.seconds
}

// reading is the play during one stretch of time.
type reading struct {
	start, end time.Duration
	pace       mean
	players    []playerReading // by id
}

type playerReading struct{ awaited, rttMS mean }

func (r *reading) player(id int) *playerReading {
	for len(r.players) <= id {
		r.players = append(r.players, playerReading{})
	}
	return &r.players[id]
}

// absorb takes a share of another reading.
func (r *reading) absorb(other *reading, share float64) {
	r.pace.absorb(other.pace, share)
	for id, p := range other.players {
		own := r.player(id)
		own.awaited.absorb(p.awaited, share)
		own.rttMS.absorb(p.rttMS, share)
	}
}

// view is the play as one capture saw it, in bounded memory.
type view struct {
	capture  int   // an index of the report's, or notMerged
	packet   int64 // one of the play's
	readings []reading
	pulses   int
	thinned  int // a reading holds 1<<thinned pulses
}

func (v *view) add(pulse *report.Pulse) {
	if v.pulses>>v.thinned == maxReadings {
		v.mergePairs()
	}
	start, end := describe.Duration(pulse.Time), describe.Duration(pulse.Time+pulse.Length)
	if v.pulses>>v.thinned == len(v.readings) {
		v.readings = append(v.readings, reading{start: start, end: end, players: make([]playerReading, 0, len(pulse.Players))})
	}
	v.pulses++
	r := &v.readings[len(v.readings)-1]
	r.end = max(r.end, end)
	r.pace.absorb(meanOf(&pulse.FrameRate, pulse.Length), 1)
	for i := range pulse.Players {
		p := &pulse.Players[i]
		own := r.player(p.ID)
		own.rttMS.absorb(meanOf(p.RTTMS, pulse.Length), 1)
		// Of a player who was not heard, the capture cannot say whether anyone waited.
		if p.FrameRate != nil {
			own.awaited.absorb(meanOf(&p.Awaited, pulse.Length), 1)
		}
	}
}

func (v *view) mergePairs() {
	for i := range maxReadings / 2 {
		first, second := v.readings[2*i], &v.readings[2*i+1]
		first.absorb(second, 1)
		first.end = max(first.end, second.end)
		v.readings[i] = first
	}
	v.readings = slices.Delete(v.readings, maxReadings/2, maxReadings)
	v.thinned++
}

// grid cuts the play into equal steps, on which the views of a merge can be compared.
type grid struct {
	start, end, step time.Duration
}

// gridOf has at most limit steps, each a whole number of readings.
func gridOf(views []*view, limit int) grid {
	g := grid{start: views[0].readings[0].start, end: views[0].readings[0].end, step: time.Second}
	for _, v := range views {
		g.step = max(g.step, time.Second<<v.thinned)
		for _, r := range v.readings {
			g.start, g.end = min(g.start, r.start), max(g.end, r.end)
		}
	}
	g.step *= time.Duration(max((g.count()+limit-1)/limit, 1))
	return g
}

func (g grid) count() int { return int((g.end - g.start + g.step - 1) / g.step) }

// resample shares each of a view's readings among the steps that it overlaps.
func (g grid) resample(v *view) []reading {
	steps := make([]reading, g.count())
	for i := range steps {
		steps[i].start = g.start + time.Duration(i)*g.step
		steps[i].end = min(steps[i].start+g.step, g.end)
	}
	for _, r := range v.readings {
		for i := int((r.start - g.start) / g.step); i < len(steps) && steps[i].start < r.end; i++ {
			overlap := min(r.end, steps[i].end) - max(r.start, steps[i].start)
			steps[i].absorb(&r, float64(overlap)/float64(max(r.end-r.start, 1)))
		}
	}
	return steps
}

// combine has, for each step, the mean pace of the views, the median wait and the
// shortest round trip. A player whose own line fails waits for everyone, and the
// median keeps that one view from marking them all.
func (g grid) combine(views []*view) []reading {
	var each [][]reading
	for _, v := range views {
		each = append(each, g.resample(v))
	}
	steps := each[0]
	for i := range steps {
		for _, other := range each[1:] {
			steps[i].pace.absorb(other[i].pace, 1)
			for id, p := range other[i].players {
				own := steps[i].player(id)
				if p.rttMS.known() && (!own.rttMS.known() || p.rttMS.value() < own.rttMS.value()) {
					own.rttMS = p.rttMS
				}
			}
		}
		for id := range steps[i].players {
			steps[i].player(id).awaited = medianWait(each, i, id)
		}
	}
	return steps
}

func medianWait(each [][]reading, step, id int) mean {
	var waits []mean
	for _, steps := range each {
		if wait := steps[step].player(id).awaited; wait.known() {
			waits = append(waits, wait)
		}
	}
	if len(waits) == 0 {
		return mean{}
	}
	slices.SortFunc(waits, func(a, b mean) int { return cmp.Compare(a.value(), b.value()) })
	return waits[len(waits)/2]
}
