package blame

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// bunchGap is far below any time between a player's requests. Two that arrive so
// close together were held up on the way.
const bunchGap = quickAsk / 5

// maxExchanges lets every link of a full match be asked for two frames.
const maxExchanges = 2 * postal.MaxPlayers * (postal.MaxPlayers - 1)

// outcome is how a hold ended.
type outcome uint8

const (
	resolved   outcome = iota // play went on
	byDrop                    // play went on without somebody
	unresolved                // the match or the capture ended first
)

// hold is a time in which play stands still, from the first request for an input
// until one who asked runs a frame. It is a stall if it lasts long enough, and
// otherwise a hitch.
type hold struct {
	players   players.Set
	exchanges []exchange // in order of first request
	lastAsk   time.Duration
	// stands has each player's longest stand, and gaps how soon its next round was due.
	stands [postal.MaxPlayers]stand
	gaps   [postal.MaxPlayers]time.Duration
	// drops is the capture's count at the first request.
	drops     uint32
	notBefore time.Duration // the end of the stall before
	announced bool

	end     time.Duration // once it has ended
	outcome outcome
}

// holdPool serves the many holds that come to nothing, as at the start of each level.
var holdPool = sync.Pool{New: func() any { return new(hold) }}

// exchange is one player's requests to another for one frame, and their answers.
type exchange struct {
	asker, asked int
	frame        int64
	since        time.Duration // when the asker stopped
	first        capture.Moment
	last         time.Duration
	asks         int
	answers      int
	firstAnswer  time.Duration
	answerID     int64 // the lowest
	piled        bool  // two answers came at once
	bunched      bool  // two requests did

	// Between two requests, the asker uses up one id for each player that it asks
	// and one for each request that it answers.
	lastID      int64
	shortestGap time.Duration
	fewestIDs   int64
	busierGaps  int // that used more than fewestIDs
}

func (w *Watch) takeRequest(d *Datagram, at *capture.Moment) {
	r := w.runners[d.From]
	if !w.playing || d.Wanted != r.frame || !w.Players.Has(d.From) || !w.Players.Has(d.To) {
		return
	}
	w.ending.takeLateRequest(d)
	if w.open == nil {
		w.open = holdPool.Get().(*hold)
		*w.open = hold{exchanges: w.open.exchanges[:0], drops: w.drops, notBefore: w.stalledUntil}
	}
	h := w.open
	h.players |= w.Players
	h.lastAsk = at.Clock
	if x := h.exchangeFor(d.From, d.To, d.Wanted); x != nil {
		x.askAgain(d.ID, at.Clock)
		w.awaitUnheard(x)
		return
	}
	if len(h.exchanges) == maxExchanges {
		return
	}
	h.exchanges = append(h.exchanges, exchange{
		asker: d.From, asked: d.To, frame: d.Wanted, since: max(r.since, h.notBefore),
		first: *at, last: at.Clock, asks: 1, lastID: d.ID,
	})
}

func (x *exchange) askAgain(id int64, now time.Duration) {
	gap := now - x.last
	used := id - x.lastID
	x.asks++
	x.last = now
	x.lastID = id
	x.bunched = x.bunched || gap < bunchGap
	if x.asks == 2 {
		x.shortestGap = gap
		x.fewestIDs = used
	}
	x.shortestGap = min(x.shortestGap, gap)
	x.fewestIDs = min(x.fewestIDs, used)
	// A gap that is half as long again hides a lost request, and so uses more ids.
	if used > x.fewestIDs && gap < x.shortestGap*3/2 {
		x.busierGaps++
	}
}

func (h *hold) exchangeFor(asker, asked int, frame int64) *exchange {
	for i := range h.exchanges {
		if x := &h.exchanges[i]; x.asker == asker && x.asked == asked && x.frame == frame {
			return x
		}
	}
	return nil
}

// exchange is the longest one on a link, or nil.
func (h *hold) exchange(asker, asked int) (longest *exchange) {
	for i := range h.exchanges {
		x := &h.exchanges[i]
		if x.asker == asker && x.asked == asked && (longest == nil || x.asks > longest.asks) {
			longest = x
		}
	}
	return longest
}

func (h *hold) askers() (askers players.Set) {
	if h == nil {
		return 0
	}
	for i := range h.exchanges {
		askers |= 1 << h.exchanges[i].asker
	}
	return askers
}

// takeLateRequest counts a request that came after the hold, since its answer would
// otherwise pass for that of an earlier one.
func (h *hold) takeLateRequest(d *Datagram) {
	if h == nil {
		return
	}
	if x := h.exchangeFor(d.From, d.To, d.Wanted); x != nil {
		x.asks++
	}
}

func (h *hold) takeAnswer(d *Datagram, now time.Duration) {
	if h == nil {
		return
	}
	x := h.exchangeFor(d.To, d.From, d.First)
	if x == nil {
		return
	}
	if x.answers == 0 {
		x.firstAnswer = now
		x.answerID = d.ID
	}
	x.piled = x.piled || x.answers == 1 && now-x.firstAnswer < quickAsk/2
	x.answerID = min(x.answerID, d.ID)
	x.answers++
}

func (h *hold) takeStand(id int, r *runner) {
	if h != nil {
		h.keepLongest(id, &r.stand, r)
	}
}

func (h *hold) keepLongest(id int, s *stand, r *runner) {
	if h.end != 0 && s.since >= h.end || s.length() <= h.stands[id].length() {
		return
	}
	h.stands[id] = *s
	// A quarter more allows for jitter that the last frames did not show.
	h.gaps[id] = max(r.usualGap, frameTime) * 5 / 4
	if r.losses > 0 {
		h.gaps[id] += frameTime
	}
}

// isEndedBy reports whether a player's step forward means that play goes on: it had
// asked for the lowest frame, or it has got further than it could without that one.
func (h *hold) isEndedBy(id int, r *runner, lag int64) bool {
	lowest := h.exchanges[0].frame
	for i := range h.exchanges {
		lowest = min(lowest, h.exchanges[i].frame)
	}
	return r.frame == lowest && h.askers().Has(id) || r.nextFrame > lowest+lag+1
}

// persists reports whether an exchange went on for a good part of the hold. The
// others are requests that crossed the input, or came as play resumed.
func (h *hold) persists(x *exchange) bool {
	return x.asks > 1 && 3*(x.last-x.first.Clock) >= h.end-h.exchanges[0].since
}

// timely reports whether the asker was running while it stood, and not away.
func (x *exchange) timely() bool { return x.first.Clock-x.since <= slowAsk+quickAsk }

// lowest is the exchange that stands for the hold: the one for the lowest frame,
// since one missing input soon has everyone waiting for everyone.
func (h *hold) lowest() *exchange {
	weight := func(x *exchange) int {
		switch {
		case h.persists(x):
			return 2
		case x.timely():
			return 1
		}
		return 0
	}
	best := &h.exchanges[0]
	for i := range h.exchanges {
		x := &h.exchanges[i]
		if cmp.Or(weight(x)-weight(best), cmp.Compare(best.frame, x.frame), x.asks-best.asks) > 0 {
			best = x
		}
	}
	return best
}

func (h *hold) length() time.Duration { return h.end - h.lowest().since }

func (w *Watch) endHold(end time.Duration, outcome outcome) {
	h := w.open
	if h.drops != w.drops && end-h.lastAsk > quickAsk+frameTime {
		end = h.lastAsk // the capture may have missed its real end
	}
	h.end = max(end, 1)
	h.outcome = outcome
	// A hitch does not cut short the grace of a stall.
	if h.length() < hitchLength || h.length() < StallLength && w.ending != nil && w.ending.length() >= StallLength {
		w.discardHold()
		return
	}
	if h.length() >= StallLength {
		w.stalledUntil = end
	}
	w.judgeEnding()
	w.ending = h
	w.open = nil
	// Ids start again after a drop, and then tell no more.
	if outcome != resolved {
		w.judgeEnding()
	}
}

func (w *Watch) discardHold() {
	if w.open != nil {
		holdPool.Put(w.open)
		w.open = nil
	}
}

func (w *Watch) judgeEnding() {
	if w.ending == nil {
		return
	}
	e := w.evidence(w.ending)
	defer holdPool.Put(w.ending)
	w.ending = nil
	defer w.panel.review()
	if e.length >= StallLength {
		w.panel.stalls = append(w.panel.stalls, e.testify())
		return
	}
	switch v := e.judge(); {
	case v.cause == report.CauseLatency:
	case e.showsFault():
		w.pace.spell.addHitch(v, e.length)
	default:
		w.pace.spell.addHitch(perhaps(report.CauseUnknown, e.everyone()), e.length)
	}
}

// testify gives an account that outlasts the hold.
func (e *evidence) testify() heardStall {
	e.exchanges = slices.Clone(e.exchanges)
	e.lowest = e.hold.lowest()
	return heardStall{span: span{e.lowest.since, e.end}, verdict: e.judge(), evidence: e}
}

// pendingStalls judges the holds that are not yet judged, as they stand now.
func (w *Watch) pendingStalls() (stalls []heardStall) {
	if w.open == nil && w.ending == nil {
		return nil
	}
	holds := []*hold{w.ending}
	if w.open != nil {
		open := *w.open
		open.end = open.lastAsk
		open.outcome = unresolved
		holds = append(holds, &open)
	}
	for _, h := range holds {
		if h != nil && h.length() >= StallLength {
			stalls = append(stalls, w.evidence(h).testify())
		}
	}
	return stalls
}

// holdingSince is when the first hold that is not yet judged began.
func (w *Watch) holdingSince() (since time.Duration, holding bool) {
	if h := cmp.Or(w.ending, w.open); h != nil {
		return h.exchanges[0].first.Clock, true
	}
	return 0, false
}

// Asking reports whether a player is asking for an input now.
func (w *Watch) Asking(id int) bool { return w.open.askers().Has(id) }

// Waiting is a wait that is still going on.
type Waiting struct {
	Request capture.Moment // the first
	Asker   int
	Frame   int64
}

// Due is when the wait that goes on now, if there is one, becomes a stall.
func (w *Watch) Due() (deadline time.Duration, waiting bool) {
	if w.open == nil || w.open.announced {
		return 0, false
	}
	return w.open.exchanges[0].since + StallLength, true
}

// TakeDue returns that wait, which is then due no more.
func (w *Watch) TakeDue() Waiting {
	w.open.announced = true
	x := &w.open.exchanges[0]
	return Waiting{Request: x.first, Asker: x.asker, Frame: x.frame}
}
