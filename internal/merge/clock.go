package merge

import (
	"math"
	"slices"
	"time"
)

const (
	// usualDrift is how far two quartz clocks run apart. A slope that the packets show
	// less surely than this is shrunk towards 0.
	usualDrift = 100e-6
	// maxDrift is twice what NTP slews a clock by. More is a change of delay.
	maxDrift = 1000e-6
	// The quickest packets of up to maxBins stretches of time give the slope.
	maxBins = 32
	minBins = 4
	minBin  = 500 * time.Millisecond
	// The very quickest packets may be mismatches, so this share is passed over. But
	// a queue may stand for all of a match, so never more than a few.
	mismatchShare = 0.03
	maxMismatches = stepRun / 2
	// A clock has stepped if stepRun packets in a row arrive minStep before they left.
	minStep = 50 * time.Millisecond
	stepRun = 8
)

// line turns the times of one clock into those of another.
type line struct {
	from, to int64   // one moment on each
	gain     float64 // of the second clock in each second of the first
}

func (l line) at(t int64) int64 { return l.to + (t - l.from) + int64(l.gain*float64(t-l.from)) }
func (l line) inverse() line    { return line{l.to, l.from, 1/(1+l.gain) - 1} }

func (l line) then(next line) line {
	return line{l.from, next.at(l.to), (1+l.gain)*(1+next.gain) - 1}
}

// way says which of a pair's captures a packet passes first.
type way int8

const (
	aToB way = 1
	bToA way = -1
)

// fit is how the clocks and places of a pair relate.
type fit struct {
	clock line           // from a's to b's
	ways  map[course]way // by a's addresses; 0 if not known
	// bothWays says that packets went both ways. Otherwise the delay counts as 0.
	bothWays bool
	doubt    time.Duration // ranks pairs by how well they set a clock
	transit  transit
	stepped  bool // one of the clocks jumps
}

// transit is how long packets take between two captures.
type transit struct{ quick, usual, slow time.Duration }

// point is an offset between two clocks at a time, both in nanoseconds from the first
// match's.
type point struct{ time, offset float64 }

func fitClocks(p *pair, candidates []match) fit {
	var f fit
	f.ways, f.bothWays = findWays(p)
	origin := p.matches[0]
	var forth, back []point
	for _, m := range p.matches {
		at := point{float64(m.a.time - origin.a.time), float64(m.offset() - origin.offset())}
		switch f.ways[courseOf(m.a.stream.Flow)] {
		case aToB:
			forth = append(forth, at)
		case bToA:
			back = append(back, at)
		}
	}
	span := float64(p.matches[len(p.matches)-1].a.time - origin.a.time)
	slope, slopeDoubt := findSlope(forth, back, span)

	// Each list is the delay, plus or minus the offset.
	there, home := delays(forth, slope, aToB), delays(back, slope, bToA)
	var offset float64
	switch {
	case len(home) == 0:
		offset = quickest(there)
	case len(there) == 0:
		offset = -quickest(home)
	default:
		offset = (quickest(there) - quickest(home)) / 2
	}
	f.clock = line{origin.a.time, origin.b.time + int64(offset), slope}

	var all []float64
	for _, delay := range there {
		all = append(all, delay-offset)
	}
	for _, delay := range home {
		all = append(all, delay+offset)
	}
	slices.Sort(all)
	at := func(q float64) time.Duration { return time.Duration(max(quantile(all, q), 0)) }
	f.transit = transit{time.Duration(max(quickest(all), 0)), at(0.5), at(0.99)}

	// A tenth of the delay stands for how unequal the two ways may be.
	jitter := float64(f.transit.usual-f.transit.quick) / math.Sqrt(float64(1+min(len(there), len(home))))
	f.doubt = f.transit.quick/10 + time.Duration(jitter+slopeDoubt*float64(max(p.a.last-p.a.first, p.b.last-p.b.first)))
	f.stepped = f.findStep(candidates)
	return f
}

// findWays compares packets that crossed: of two in opposite directions, the one
// with the larger offset went from a to b.
func findWays(p *pair) (ways map[course]way, bothWays bool) {
	latest, votes := map[course]int64{}, map[course]int{}
	for _, m := range p.matches {
		c := courseOf(m.a.stream.Flow)
		latest[c] = m.offset()
		if opposite, seen := latest[c.reverse()]; seen && opposite != m.offset() {
			vote := 1
			if m.offset() < opposite {
				vote = -1
			}
			votes[c] += vote
			votes[c.reverse()] -= vote
		}
	}
	ways = map[course]way{}
	for c, vote := range votes {
		if vote != 0 {
			ways[c] = way(max(-1, min(vote, 1)))
		}
	}
	if len(ways) > 0 {
		return ways, true
	}
	// A machine's own address is in more of its capture's streams than any other.
	for _, l := range p.links {
		outward := func(s *Sample, f stream) int { return s.addresses[f.Src.IP] - s.addresses[f.Dst.IP] }
		c := courseOf(l.a.Flow)
		switch lead := outward(p.a, l.a) - outward(p.b, l.b); {
		case ways[c.reverse()] != 0:
			ways[c] = -ways[c.reverse()]
		case lead >= 0:
			ways[c] = aToB
		default:
			ways[c] = bToA
		}
	}
	return ways, false
}

// quickest is the delay of a packet that met no queue.
func quickest(sorted []float64) float64 {
	return sorted[min(int(mismatchShare*float64(len(sorted))), maxMismatches)]
}

func delays(points []point, slope float64, w way) []float64 {
	list := make([]float64, len(points))
	for i, p := range points {
		list[i] = float64(w) * (p.offset - slope*p.time)
	}
	slices.Sort(list)
	return list
}

// findSlope follows the middle between the quickest packets of both ways, which a
// change of delay leaves alone. It follows one way instead if that is much the steadier,
// as when the other has a queue or no traffic.
func findSlope(forth, back []point, span float64) (slope, doubt float64) {
	width := max(span/maxBins, float64(minBin))
	envelope := func(points []point, w way) (bins [maxBins + 1]*point) {
		for i, p := range points {
			if bin := &bins[max(0, min(int(p.time/width), maxBins))]; *bin == nil || float64(w)*(p.offset-(*bin).offset) < 0 {
				*bin = &points[i]
			}
		}
		return bins
	}
	there, home := envelope(forth, aToB), envelope(back, bToA)
	var middle, onlyThere, onlyHome []point
	for i := range there {
		if there[i] != nil {
			onlyThere = append(onlyThere, *there[i])
		}
		if home[i] != nil {
			onlyHome = append(onlyHome, *home[i])
		}
		if there[i] != nil && home[i] != nil {
			middle = append(middle, point{(there[i].time + home[i].time) / 2, (there[i].offset + home[i].offset) / 2})
		}
	}
	doubt = math.Inf(1)
	for _, points := range [][]point{middle, onlyThere, onlyHome} {
		if len(points) < minBins {
			continue
		}
		if next, nextDoubt := medianSlope(points); math.Abs(next) <= maxDrift && nextDoubt < doubt/2 {
			slope, doubt = next, nextDoubt
		}
	}
	if math.IsInf(doubt, 1) {
		return 0, usualDrift
	}
	trust := usualDrift * usualDrift / (usualDrift*usualDrift + doubt*doubt)
	return slope * trust, doubt * math.Sqrt(trust)
}

// medianSlope is the Theil-Sen estimate and its standard error.
func medianSlope(points []point) (slope, doubt float64) {
	var slopes []float64
	var meanTime float64
	for i, p := range points {
		meanTime += p.time / float64(len(points))
		for _, q := range points[:i] {
			slopes = append(slopes, (p.offset-q.offset)/(p.time-q.time))
		}
	}
	slices.Sort(slopes)
	slope = quantile(slopes, 0.5)
	var spread float64
	for _, p := range points {
		spread += (p.time - meanTime) * (p.time - meanTime)
	}
	// Two thirds of a normal distribution lie within one deviation of its middle.
	residuals := delays(points, slope, aToB)
	deviation := (quantile(residuals, 5.0/6) - quantile(residuals, 1.0/6)) / 2
	return slope, deviation / math.Sqrt(spread)
}

// findStep looks for a stretch in which packets arrive before they leave.
func (f *fit) findStep(candidates []match) bool {
	sortByTime(candidates)
	runs := map[way]int{}
	for _, m := range candidates {
		w := f.ways[courseOf(m.a.stream.Flow)]
		if w == 0 || !m.only || m.a.id != m.b.id {
			continue
		}
		early := time.Duration(int64(w) * (f.clock.at(m.a.time) - m.b.time))
		if early < minStep {
			runs[w] = 0
		} else if runs[w]++; runs[w] == stepRun {
			return true
		}
	}
	return false
}
