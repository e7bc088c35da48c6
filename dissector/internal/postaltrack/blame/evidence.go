package blame

import (
	"math"
	"time"

	"playtap/dissector/internal/postaltrack/players"
)

// evidence is what the capture shows of one hold, as plain facts. Each fact is
// stated only where a stray loss or a long round trip cannot be behind it.
type evidence struct {
	hold
	view
	trips  trips
	lag    int64
	length time.Duration
	lowest *exchange
	// heardUntil is the time of the latest datagram.
	heardUntil time.Duration
	// incomplete says that the capture itself lacks datagrams.
	incomplete bool
	// lossy has the players whose rounds often went missing before.
	lossy players.Set
	// restless says that the lines are not known to be sound: several hitches that
	// could not be decided came just before, or play had hardly begun.
	restless bool
	// What merged captures add: the links that were dead, those that keep losing
	// datagrams, and the players whom another capture clears.
	outage, loss damage
	cleared      players.Set
}

func (w *Watch) evidence(h *hold) *evidence {
	e := &evidence{hold: *h, view: w.view(h.players), lag: w.lag}
	e.trips = w.trips(&e.view)
	e.lowest = e.hold.lowest()
	e.length = e.hold.length()
	e.incomplete = e.oneWay || h.drops != w.drops
	e.outage = w.panel.wires.outage(h, w.lag)
	e.loss = w.panel.wires.steadyLoss(h.players)
	begun := time.Duration(e.lowest.frame)*frameTime >= time.Second
	e.restless = e.length >= StallLength && (!begun || w.pace.spell.undecidedHitches() >= 3)
	// After the last request, everyone may be silent for the drop's sake.
	until := h.end
	if h.outcome == byDrop {
		until = h.lastAsk
	}
	for id := range h.players.All() {
		r := w.runner(id)
		if heavyLoss(r.losses, r.ran) {
			e.lossy |= 1 << id
		}
		e.heardUntil = max(e.heardUntil, r.heard)
		e.keepLongest(id, new(r.standSoFar(until)), r)
	}
	return e
}

func (e *evidence) everyone() players.Set { return e.hold.players }

func (e *evidence) others(id int) players.Set { return e.everyone().Without(id) }

// roundTrip is the longest that a link's is likely to be.
func (e *evidence) roundTrip(a, b int) time.Duration {
	if trip, known := e.trips.roundTrip(a, b); known {
		return trip
	}
	// At most lag+1 frames run in a link's one-way delay, so the pace bounds it.
	if gap := max(e.gaps[a], e.gaps[b]); e.lowest.frame > 2*e.lag+2 {
		return min(2*time.Duration(e.lag+1)*gap-2*frameTime, grace)
	}
	return grace
}

// counts reports whether an exchange belongs to the hold, and not to its edges. One
// with few requests does if it began early, and was still asking at the end.
func (e *evidence) counts(x *exchange) bool {
	if x == nil || e.persists(x) {
		return x != nil
	}
	// A player's first request comes one of its intervals after it stopped.
	interval := max(x.first.Clock-x.since, quickAsk)
	current := e.lastAsk-x.last <= interval+frameTime
	return x.timely() && current && x.first.Clock < e.end-e.length/3
}

// tests reports whether an exchange can say anything of its link, which takes a
// hold that is longer than the round trip.
func (e *evidence) tests(x *exchange) bool {
	return e.counts(x) && e.length > e.roundTrip(x.asker, x.asked)
}

// answerDelay is how much longer than a round trip the first answer took.
func (e *evidence) answerDelay(x *exchange) time.Duration {
	came := x.firstAnswer
	if x.answers == 0 {
		came = e.end
	}
	leg := e.trips.legs[x.asker][x.asked]
	if leg == 0 {
		leg = e.roundTrip(x.asker, x.asked)
	}
	return came - x.first.Clock - leg
}

// unanswered: the requests got no answer, or none for most of the hold.
func (e *evidence) unanswered(x *exchange) bool {
	if !e.tests(x) {
		return false
	}
	delay := e.answerDelay(x)
	// A stray loss delays the first answer by one request's interval.
	late := delay > quickAsk+frameTime && 3*delay >= e.end-x.first.Clock
	// A slow machine answers late as well, so in a hitch something must be lost too.
	late = late && (x.answers < x.asks || e.length >= StallLength)
	// The answers to the last requests may still be under way.
	underWay := max(x.last+e.roundTrip(x.asker, x.asked)+quickAsk-e.heardUntil, 0) / quickAsk
	return late || x.asks-int(underWay)-x.answers >= max(3, (x.asks+1)/2)
}

// answered: the requests reached a running program throughout the hold.
func (e *evidence) answered(x *exchange) bool {
	if !e.tests(x) || x.answers < 2 || e.unanswered(x) {
		return false
	}
	prompt := e.answerDelay(x) < quickAsk-frameTime
	// Of five requests, the loss of one is chance.
	return prompt && 3*x.answers >= 2*x.asks || 5*x.answers >= 4*x.asks
}

// inVain: the asker went on asking, for longer than a round trip, for an input
// that the other had made. So the other's datagrams did not reach it.
func (e *evidence) inVain(x *exchange) bool {
	if !e.persists(x) || !e.hadMade(x.asked, x.frame) {
		return false
	}
	if x.answers >= x.asks && !e.audible(x.asked) && e.length < StallLength {
		return false // it may have been slow to send
	}
	asking := x.last - max(x.first.Clock, e.stands[x.asked].since)
	return asking > e.roundTrip(x.asker, x.asked)+frameTime && 3*asking >= e.length
}

// hadMade reports whether a player had its input for a frame while it stood, and
// was there to send it again.
func (e *evidence) hadMade(id int, frame int64) bool {
	return (e.stands[id].ended || e.audible(id)) && frame <= e.lowestFrame(id)+e.lag
}

// lowestFrame and highestFrame bound the frame at which a player stood. Its last
// rounds may be lost, but it shows where it was when it returns: a request or an
// answer comes from that frame, and a round from the next, unless one more is lost.
func (e *evidence) lowestFrame(id int) int64 {
	s := &e.stands[id]
	switch {
	case !s.ended:
		return s.frame
	case s.unseen < 0:
		return s.frame // too few ids for a lost round: an answer went out ahead of it
	case s.endedBy == round || e.audible(id):
		return max(s.frame, s.nextFrame-2)
	}
	return s.nextFrame
}

func (e *evidence) highestFrame(id int) int64 {
	s := &e.stands[id]
	switch {
	case e.audible(id):
		return s.frame
	case !s.ended:
		return math.MaxInt32
	case s.endedBy == round:
		return s.nextFrame - 1
	}
	return s.nextFrame
}

// audible: the player's datagrams kept passing the capture point.
func (e *evidence) audible(id int) bool {
	s := &e.stands[id]
	return s.seen >= 3 && 2*s.silence < e.length
}

// stood: the player had started the level, and stood for most of the hold.
func (e *evidence) stood(id int) bool {
	s := &e.stands[id]
	return s.begun && 2*s.length() >= e.length
}

// lostRounds: frames that the player ran before it stopped are not in the capture,
// and more of them than a stray loss takes. A player that returns with a request
// has stood there for a while, asking unheard.
func (e *evidence) lostRounds(id int) bool {
	s := &e.stands[id]
	if !s.ended || e.audible(id) || !e.stood(id) {
		return false
	}
	return e.highestFrame(id)-s.frame > 1 || s.endedBy == request && s.silence > slowAsk+quickAsk
}

// unseen is the number of requests and answers that the player sent and the
// capture lacks. It is known once the player is heard again.
func (e *evidence) unseen(id int) (count int64, known bool) {
	s := &e.stands[id]
	return s.unseen, s.ended || e.audible(id)
}

// fewestAsks and mostAsks bound the requests that a waiting player sent to one other.
func (e *evidence) fewestAsks(id int) int64 {
	return int64((e.stands[id].length() - quickAsk) / slowAsk)
}

func (e *evidence) mostAsks(id int) int64 { return int64(e.stands[id].length()/quickAsk) + 1 }

// mayHaveAsked reports whether one player can have waited for another throughout.
// hidden says that its requests may have been lost before the capture point.
func (e *evidence) mayHaveAsked(asker, asked int, hidden bool) bool {
	if e.counts(e.exchange(asker, asked)) {
		return true
	}
	// A player asks all whom it lacks at once.
	due := e.fewestAsks(asker) > 0 || e.asksSomeone(asker)
	if e.shows(asker, asked) && !hidden {
		return !due
	}
	unseen, known := e.unseen(asker)
	return !known || !due || unseen >= max(e.fewestAsks(asker), 1)
}

func (e *evidence) asksSomeone(id int) bool {
	return e.others(id).Where(func(asked int) bool {
		x := e.exchange(id, asked)
		return x != nil && e.persists(x)
	}) != 0
}

// hiddenPeers are those of a set whose link with a player the capture lacks.
func (e *evidence) hiddenPeers(id int, among players.Set) players.Set {
	return among.Without(id) &^ e.links[id]
}

// answersSomeone: the player's ids show that requests reached it. Either it used
// more of them between its own requests once the others began to ask, or it sent
// its hidden peers as much as they sent it, as happens when each request draws
// one answer.
func (e *evidence) answersSomeone(id int) bool {
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if x.asked == id && e.answered(x) || x.asker == id && x.busierGaps >= max(2, x.asks/3) {
			return true
		}
	}
	sent, known := e.unseen(id)
	peers := e.hiddenPeers(id, e.everyone())
	var received int64
	for peer := range peers.All() {
		count, heard := e.unseen(peer)
		known = known && heard && e.fewestAsks(peer) > 1
		received += count
	}
	return known && peers != 0 && sent >= received
}

// ignoresSome: the player sent some hidden peers far less than they sent it.
func (e *evidence) ignoresSome(id int, among players.Set) bool {
	sent, known := e.unseen(id)
	var received int64
	for peer := range e.hiddenPeers(id, among).All() {
		count, heard := e.unseen(peer)
		if !heard {
			count = e.fewestAsks(peer)
		}
		received += count
	}
	// A deaf player that asks everyone sends half as much as it is sent.
	return known && 3*(sent+1) < 2*received
}

// busy: the player sent more than the requests of one who waits for one other, and
// the two or so answers that it may give as play resumes.
func (e *evidence) busy(id int) bool {
	unseen, known := e.unseen(id)
	return known && unseen > e.mostAsks(id)+2
}

// stopped: the player's program did not run. It was silent for longer than a
// waiting player is, used up no ids meanwhile, and then served the requests that
// had piled up.
func (e *evidence) stopped(id int) bool {
	s := &e.stands[id]
	returned := s.ended || s.heard > s.silentSince
	if !returned || s.silence < quickAsk+2*frameTime || 2*s.silence < e.length {
		return false
	}
	var asks, answers int
	late := false
	piled := false
	skipped := s.skippedIDs
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if x.asker == id && x.bunched {
			return false
		}
		if x.asked == id && e.counts(x) {
			asks += x.asks
			answers += x.answers
			piled = piled || x.piled
			// A running program answers within a frame, and jitter may add another.
			late = late || e.answerDelay(x) > 2*frameTime || x.piled && e.trips.legs[x.asker][id] == 0
			// A burst of answers may arrive out of order.
			if x.answers > 0 && x.answerID >= s.silentID {
				skipped = min(skipped, x.answerID-s.silentID)
			}
		}
	}
	unbroken := skipped < int64((s.silence-quickAsk)/slowAsk)
	// On waking it may first serve each of the others, and its round and an answer
	// may be lost.
	backlog := skipped < 3*int64(e.everyone().Len()) && (piled && 2*answers > asks || answers == asks)
	return late && (unbroken || backlog)
}

// neverReturned: the player was silent from early in the hold until its end.
func (e *evidence) neverReturned(id int) bool {
	s := &e.stands[id]
	return e.outcome != resolved && !s.ended && s.heard == s.silentSince && 2*s.silence >= e.length-(e.end-e.lastAsk)
}

// stoppedTogether: the players stood at one frame, give or take a lost round. Of
// many, one may have lost two.
func (e *evidence) stoppedTogether(among players.Set, highest func(id int) int64) bool {
	return among.Where(func(a int) bool {
		apart := among.Where(func(b int) bool {
			return e.lowestFrame(a) > highest(b)+1 || e.lowestFrame(b) > highest(a)+1
		})
		return apart.Len() <= among.Len()/8
	}) != 0
}

// silentTogether: nothing more reached the seat after the players whom it asked
// were due and did not come. It is also true if it asked no silent player.
func (e *evidence) silentTogether() bool {
	var due time.Duration
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if x.asker == e.seat && e.unanswered(x) && !e.audible(x.asked) {
			due = max(due, e.stands[x.asked].silentSince+e.gaps[x.asked])
		}
	}
	return due == 0 || e.others(e.seat).Where(func(id int) bool {
		return e.audible(id) || e.stood(id) && e.stands[id].silentSince > due
	}) == 0
}

// showsFault: something failed. A wait without that may be mere distance.
func (e *evidence) showsFault() bool {
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if e.unanswered(x) || e.inVain(x) || e.stopped(x.asked) {
			return true
		}
	}
	return false
}

// showsStarving: a player answered throughout and had nothing to give, so it lacked
// an input itself.
func (e *evidence) showsStarving() bool {
	for i := range e.exchanges {
		if e.answered(&e.exchanges[i]) {
			return true
		}
	}
	return false
}

// atStart: the match stood in its first frames.
func (e *evidence) atStart() bool {
	return e.lowest.frame <= e.lag+1 && e.everyone().Where(func(id int) bool { return e.lowestFrame(id) == 0 }) != 0
}

// asksEveryone: the player lacks the input of every other.
func (e *evidence) asksEveryone(id int) bool {
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if x.asker == id && e.persists(x) && x.fewestIDs >= int64(e.others(id).Len()) {
			return true
		}
	}
	return false
}

// lostDatagrams: somebody kept asking for an input that had been sent.
func (e *evidence) lostDatagrams() bool {
	for i := range e.exchanges {
		if e.inVain(&e.exchanges[i]) {
			return true
		}
	}
	return false
}
