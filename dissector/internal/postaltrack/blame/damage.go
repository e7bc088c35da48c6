package blame

import (
	"math"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// damage is which links merged captures show to have failed, and which to have
// worked meanwhile. Each has the receivers of each sender. Other links are unknown.
type damage struct {
	failed, worked [postal.MaxPlayers]players.Set
	senders        players.Set // of the links that failed
	lost           int         // datagrams, in an outage
	rate           float64     // the highest, of steady loss
}

func (d *damage) found() bool { return d.senders != 0 }

func (d *damage) fail(from, to int) {
	d.failed[from] |= 1 << to
	d.senders |= 1 << from
}

// faults lists those that cut every link that failed, and none that worked.
func (d *damage) faults(among players.Set) (left []verdict) {
	if !d.found() {
		return nil
	}
	for _, v := range faults(among) {
		misfits := among.Where(func(from int) bool {
			cut := among.Where(func(to int) bool { return v.cuts(from, to) })
			return d.failed[from]&^cut != 0 || d.worked[from]&cut != 0
		})
		// A player who is gone sends nothing that could be lost.
		if misfits == 0 && v.cause != report.CauseGone {
			left = append(left, v)
		}
	}
	return left
}

// outage finds the links that were dead during a hold.
func (all *wires) outage(h *hold, lag int64) (d damage) {
	if all == nil {
		return d
	}
	// Play goes on for as many frames as a round holds after a link has died.
	first := beatOf(h.lowest().since-grace/2) - 2*lag - 2
	var longest run
	var sender int
	var transit time.Duration
	all.each(h.players, func(from, to int, w *wire) {
		r := w.longestRun(first, beatOf(h.end))
		remembered := min(h.length(), beats*beat/2)
		during := r.last >= beatOf(h.lowest().since) && 3*r.length() >= remembered
		// A rate that is high is also rough, so it takes a long run to stand out from it.
		luck := math.Pow(w.lossRate(), float64(r.lost)) > chance || w.lossy() && h.length() < beyondChance
		if !during || luck {
			return
		}
		d.fail(from, to)
		d.lost += r.lost
		if r.length() > longest.length() || longest.lost == 0 {
			longest, sender = r, from
		}
	})
	if !d.found() {
		return d
	}
	all.each(h.players, func(from, to int, _ *wire) {
		trip, _ := all.roundTrip(from, to)
		transit = max(transit, trip/2)
	})
	all.each(h.players, func(from, to int, w *wire) {
		// Two senders meet one failure at times that differ by up to a link's delay.
		edge := int64(1)
		if from != sender {
			edge += beatOf(transit) + 1
		}
		if !d.failed[from].Has(to) && w.delivered(longest.first+edge, longest.last-edge) {
			d.worked[from] |= 1 << to
		}
	})
	return d
}

// steadyLoss finds the links that keep losing datagrams, one here and one there.
func (all *wires) steadyLoss(among players.Set) (d damage) {
	all.each(among, func(from, to int, w *wire) {
		if w.lossy() {
			d.fail(from, to)
			d.rate = max(d.rate, w.lossRate())
		}
	})
	all.each(among, func(from, to int, w *wire) {
		// At the worst link's rate, it would have had four times as many losses.
		if d.found() && !d.failed[from].Has(to) && 4*float64(w.runs+2) < d.rate*float64(w.arrived) {
			d.worked[from] |= 1 << to
		}
	})
	return d
}

// farFromAll names the player whose every link is too long for the lag, if the
// captures show that no link between the others is.
func (all *wires) farFromAll(among players.Set, lag int64) (far players.Set) {
	if among.Len() < 3 {
		return 0
	}
	return among.Where(func(id int) bool {
		return among.Where(func(a int) bool {
			return among.Without(a).Where(func(b int) bool {
				trip, known := all.roundTrip(a, b)
				return !known || slowsPlay(trip, lag) != (a == id || b == id)
			}) != 0
		}) == 0
	})
}
