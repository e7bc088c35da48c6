package blame

import (
	"time"

	"playtap/dissector/postal"
)

// Gauge is how one player stands now.
type Gauge struct {
	// Heard says that the capture holds some of its datagrams.
	Heard bool
	// Seated says that the capture was taken at its end, before any could be lost.
	Seated bool
	// Frames and Awaited are totals for the match so far.
	Frames  int64
	Awaited time.Duration
	// RoundTrip is its shortest to another player, or 0 if none was measured.
	RoundTrip time.Duration
}

// Gauges reads each player's, by id.
func (w *Watch) Gauges(now time.Duration) (gauges [postal.MaxPlayers]Gauge) {
	v := w.view(w.Players)
	t := w.recentTrips(&v)
	for id := range w.Players.All() {
		r := w.runner(id)
		g := Gauge{Heard: r.known, Seated: id == v.seat, Frames: r.ran, Awaited: w.Awaited(id), RoundTrip: t.nearest(id, &v)}
		if w.open.goesOn(now) {
			g.Awaited = r.awaited + w.awaitedUntil(r, now)
		}
		gauges[id] = g
	}
	return gauges
}

// goesOn reports whether the next request of a hold is not yet overdue.
func (h *hold) goesOn(now time.Duration) bool { return h != nil && now-h.lastAsk <= slowAsk+quickAsk }

// Playing reports whether frames should be running.
func (w *Watch) Playing() bool { return w.playing }

// Stalled reports whether play is in a stall, or in the grace after one.
func (w *Watch) Stalled(now time.Duration) bool {
	return w.open != nil && now-w.open.exchanges[0].since >= StallLength || w.stalledUntil != 0 && now-w.stalledUntil <= grace
}
