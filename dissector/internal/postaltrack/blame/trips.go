package blame

import (
	"time"

	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// probe times one player's requests to another. What it measures is a leg: from
// the capture point to the player asked, and back. A link's round trip is the sum
// of the legs to its two ends.
//
// A sample includes the time until the program next reads the network, so each is
// too long if anything, and the shortest is the best.
type probe struct {
	// Over a long way, a player asks for the next frame before the answers for the
	// last have all come.
	latest, previous asking

	shortest time.Duration // or 0
	// recent is the shortest of the samples since the pace was last healthy, or 0.
	recent time.Duration
}

// asking is the requests for one frame.
type asking struct {
	frame         int64
	asks, answers int
	lastAsk       time.Duration
}

func (r *runner) probe(asker int) *probe {
	if asker >= len(r.probes) {
		r.probes = append(r.probes, make([]probe, asker+1-len(r.probes))...)
	}
	return &r.probes[asker]
}

// ask notes a request to the runner.
func (r *runner) ask(asker int, frame int64, now time.Duration) {
	r.highestAsked = max(r.highestAsked, frame)
	p := r.probe(asker)
	if p.latest.frame != frame {
		p.previous = p.latest
		p.latest = asking{frame: frame}
	}
	p.latest.asks++
	p.latest.lastAsk = now
}

// answering is the requests that a datagram from the runner may answer, or nil.
func (r *runner) answering(d *Datagram) *asking {
	if d.First > r.highestAsked || d.To >= len(r.probes) {
		return nil
	}
	p := &r.probes[d.To]
	switch {
	case p.latest.asks > 0 && p.latest.frame == d.First:
		return &p.latest
	case p.previous.asks > 0 && p.previous.frame == d.First:
		return &p.previous
	}
	return nil
}

func (r *runner) mayAnswer(d *Datagram) bool { return r.answering(d) != nil }

// takeTrip times an answer if it is the last of as many as were asked for. Any
// other may belong to an earlier request, or follow a lost one.
func (r *runner) takeTrip(d *Datagram, lag int64, now time.Duration) {
	a := r.answering(d)
	// A round that follows a lost one cannot be told from an answer.
	if a == nil || d.First > r.first && d.End-d.First == 2*lag+2 {
		return
	}
	p := &r.probes[d.To]
	a.answers++
	if a.answers == a.asks {
		took := max(now-a.lastAsk, 1)
		p.shortest = shorter(p.shortest, took)
		p.recent = shorter(p.recent, took)
	}
}

// Trip takes the time that a player needed to answer another in the lobby.
func (w *Watch) Trip(asker, asked int, took time.Duration) {
	p := w.runner(asked).probe(asker)
	p.shortest = shorter(p.shortest, took)
}

// shorter is min for times of which 0 means none.
func shorter(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// trips holds the legs of a match: [a][b] is the one to b, on its link with a.
type trips struct {
	legs [postal.MaxPlayers][postal.MaxPlayers]time.Duration
	// recent says which of them were measured since the pace was last healthy.
	recent [postal.MaxPlayers][postal.MaxPlayers]bool
	seat   int
}

func (w *Watch) trips(v *view) trips {
	t := trips{seat: v.seat}
	for b, r := range w.runners {
		if r == nil {
			continue
		}
		for a, p := range r.probes {
			t.legs[a][b] = p.shortest
		}
	}
	return t
}

// recentTrips prefers the latest samples, since a line's delay can change.
func (w *Watch) recentTrips(v *view) trips {
	t := w.trips(v)
	for b, r := range w.runners {
		if r == nil {
			continue
		}
		for a, p := range r.probes {
			if p.recent != 0 {
				t.legs[a][b] = p.recent
				t.recent[a][b] = true
			}
		}
	}
	return t
}

func (w *Watch) forgetRecentTrips() {
	for _, r := range w.runners {
		if r == nil {
			continue
		}
		for i := range r.probes {
			r.probes[i].recent = 0
		}
	}
}

// roundTrip is a link's, if it was measured. The leg to the capture's own seat
// holds nothing but the time until the program reads, so it is left out.
func (t *trips) roundTrip(a, b int) (trip time.Duration, known bool) {
	there := t.legs[a][b]
	back := t.legs[b][a]
	switch t.seat {
	case a:
		return there, there != 0
	case b:
		return back, back != 0
	}
	return there + back, there != 0 && back != 0
}

// distance is the shortest leg to a player, and whether it is a recent one.
func (t *trips) distance(id int) (leg time.Duration, recent bool) {
	if id == t.seat {
		return 0, true
	}
	for from := range t.legs {
		leg = shorter(leg, t.legs[from][id])
		recent = recent || t.recent[from][id]
	}
	return leg, recent
}

// nearest is a player's shortest round trip to anyone, or 0 if none was measured.
func (t *trips) nearest(id int, v *view) (nearest time.Duration) {
	for other := range v.links[id].All() {
		if trip, known := t.roundTrip(id, other); known {
			nearest = shorter(nearest, trip)
		}
	}
	return nearest
}

// measured is the longest round trip that the capture shows.
func (t *trips) measured(v *view) (longest time.Duration) {
	for id := range v.players.All() {
		longest = max(longest, t.nearest(id, v))
	}
	return longest
}

// farthest names the players who are far from everyone: their shortest round trip
// is over half of the longest such. For all the others, more than half of that
// delay then lies on the far player's side.
func (t *trips) farthest(v *view) verdict {
	longest := t.measured(v)
	far := v.players.Where(func(id int) bool {
		nearest := t.nearest(id, v)
		return nearest == 0 || 2*nearest > longest
	})
	if far.Len() == 1 {
		return certainly(report.CauseLatency, far.First())
	}
	return perhaps(report.CauseLatency, far)
}

// RoundTrips calls visit for each link, in both directions, whose round trip the
// capture shows.
func (w *Watch) RoundTrips(visit func(from, to int, trip time.Duration)) {
	v := w.view(w.everLinked())
	t := w.trips(&v)
	for from := range v.players.All() {
		for to := range v.links[from].All() {
			if trip, known := t.roundTrip(from, to); known {
				visit(from, to, trip)
			}
		}
	}
}
