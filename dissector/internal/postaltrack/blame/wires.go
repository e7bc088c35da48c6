package blame

import (
	"math"
	"slices"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
)

const (
	// beat is the step in which a wire remembers: about one round.
	beat = frameTime
	// beats is how many it remembers. A hold is judged within a few seconds of its
	// end, and one that is longer than this looks the same throughout.
	beats = 512
	// maxTransits is how many of a wire's delays are kept for their median.
	maxTransits = 128
	// recentDatagrams is about how many a wire's rate of loss goes by: 15 s of play.
	recentDatagrams = 450
	// chance is the most that a run of losses may be likely on a wire for it to be an
	// outage. An evening on a lossy line has thousands of runs.
	chance = 1e-6
)

// wire is the fate of each datagram on a link of which merged captures hold both ends.
type wire struct {
	lost int

	fates  [beats]fates // by the time of sending
	newest int64        // beat
	losing bool         // the latest datagram was lost
	// Of the recent datagrams, those that arrived and those that began a run of
	// losses. Their ratio is the rate of steady loss, to which an outage adds only one.
	arrived, runs int

	transits        []time.Duration
	stride, skipped int
}

type fates struct{ arrived, lost uint8 }

// wires has a wire for each link, by sender and receiver, or nil.
type wires [postal.MaxPlayers][postal.MaxPlayers]*wire

func (p *Panel) wire(from, to int) *wire {
	if p.wires == nil {
		p.wires = new(wires)
	}
	if p.wires[from][to] == nil {
		p.wires[from][to] = new(wire)
	}
	return p.wires[from][to]
}

// Arrived takes a datagram that the captures show at both ends of its link.
func (p *Panel) Arrived(from, to int, sent, transit time.Duration) {
	w := p.wire(from, to)
	if f := w.advance(sent); f.arrived < math.MaxUint8 {
		f.arrived++
	}
	w.losing = false
	w.arrived++
	if w.arrived > 2*recentDatagrams {
		w.arrived /= 2
		w.runs /= 2
	}
	w.sample(transit)
}

// Lost takes a datagram that the captures show to have left and never arrived.
func (p *Panel) Lost(from, to int, sent time.Duration) {
	w := p.wire(from, to)
	if f := w.advance(sent); f.lost < math.MaxUint8 {
		f.lost++
	}
	if !w.losing {
		w.runs++
	}
	w.losing = true
	w.lost++
}

// Loss is the number of datagrams lost on a link, if the captures hold both its ends.
func (p *Panel) Loss(from, to int) (lost int, known bool) {
	if p.wires == nil || p.wires[from][to] == nil {
		return 0, false
	}
	return p.wires[from][to].lost, true
}

// RoundTrip is a link's median one, if the captures hold both its ends.
func (p *Panel) RoundTrip(a, b int) (time.Duration, bool) { return p.wires.roundTrip(a, b) }

// roundTrip is a sum in which the error of the two clocks cancels out.
func (all *wires) roundTrip(a, b int) (trip time.Duration, known bool) {
	if all == nil {
		return 0, false
	}
	there, back := all[a][b], all[b][a]
	if there == nil || back == nil || len(there.transits) == 0 || len(back.transits) == 0 {
		return 0, false
	}
	return max(there.median()+back.median(), 0), true
}

func beatOf(at time.Duration) int64 { return int64(max(at, 0) / beat) }

func (w *wire) advance(now time.Duration) *fates {
	for next := max(w.newest, beatOf(now)-beats) + 1; next <= beatOf(now); next++ {
		w.fates[next%beats] = fates{}
	}
	w.newest = max(w.newest, beatOf(now))
	return &w.fates[w.newest%beats]
}

func (w *wire) at(beat int64) fates {
	if beat < 0 || beat > w.newest || beat <= w.newest-beats {
		return fates{}
	}
	return w.fates[beat%beats]
}

// sample keeps delays from evenly all over the match.
func (w *wire) sample(transit time.Duration) {
	if w.skipped < w.stride {
		w.skipped++
		return
	}
	w.skipped = 0
	if len(w.transits) == maxTransits {
		for i := range maxTransits / 2 {
			w.transits[i] = w.transits[2*i]
		}
		w.transits = w.transits[:maxTransits/2]
		w.stride = 2*w.stride + 1
	}
	w.transits = append(w.transits, transit)
}

func (w *wire) median() time.Duration {
	return slices.Sorted(slices.Values(w.transits))[len(w.transits)/2]
}

// lossRate starts from one in twenty, so that a few datagrams prove nothing.
func (w *wire) lossRate() float64 { return min(float64(w.runs+1)/float64(w.arrived+20), 1) }

// lossy asks for twice the losses that one capture does, since it counts every datagram.
func (w *wire) lossy() bool { return heavyLoss(int64(w.runs)/2, int64(w.arrived)/2) }

// run is losses in a row, from one beat to another.
type run struct {
	first, last int64
	lost        int
}

func (r run) length() time.Duration { return time.Duration(r.last-r.first+1) * beat }

// longestRun looks between two beats.
func (w *wire) longestRun(first, last int64) (longest run) {
	var current run
	for b := max(first, w.newest-beats); b <= min(last, w.newest); b++ {
		switch f := w.at(b); {
		case f.arrived > 0:
			current = run{}
		case f.lost > 0 && current.lost == 0:
			current = run{first: b, last: b, lost: int(f.lost)}
		case f.lost > 0:
			current.last = b
			current.lost += int(f.lost)
		}
		if current.lost > longest.lost {
			longest = current
		}
	}
	return longest
}

// delivered reports whether a datagram that was sent between two beats arrived.
func (w *wire) delivered(first, last int64) bool {
	for b := max(first, w.newest-beats); b <= min(last, w.newest); b++ {
		if w.at(b).arrived > 0 {
			return true
		}
	}
	return false
}

// each yields the wires between some players.
func (all *wires) each(among players.Set, visit func(from, to int, w *wire)) {
	if all == nil {
		return
	}
	for from := range among.All() {
		for to := range among.All() {
			if w := all[from][to]; w != nil {
				visit(from, to, w)
			}
		}
	}
}
