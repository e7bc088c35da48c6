package blame

import (
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/report"
)

// forGood is how long a hold must last before its end no longer counts as the
// capture merely ending first. It is half of what the game means its timeout to be.
const forGood = 5 * time.Second

// beyondChance is how long a hold must last to be more than a run of bad luck on a
// lossy line. Where half of the datagrams are lost each way, 15 requests in a row
// fail about once in a hundred.
const beyondChance = 15 * quickAsk

// judge gives the cause of a hold, with what other captures add to an open verdict.
func (e *evidence) judge() verdict {
	v := e.byItself()
	if v.certain {
		return v
	}
	if lossy := e.lossyFault(&e.loss); lossy.settles(v) && e.lostDatagrams() {
		return lossy
	}
	if v.suspects&^e.cleared != 0 {
		v.suspects &^= e.cleared
	}
	return v
}

// byItself judges a hold by what happened during it.
//
// A player who lacks an input stops at frame F. The others have its inputs up to
// F+lag, so they stop at F+lag+1 and ask it in turn. A running program answers
// every request that reaches it. Each row below says what follows from that for
// one cause, and a fact that contradicts the row rules the cause out.
func (e *evidence) byItself() verdict {
	if e.incomplete {
		return perhaps(report.CauseUnknown, e.everyone())
	}
	if paused := e.everyone().Where(e.stopped); paused != 0 {
		return verdict{cause: report.CausePaused, suspects: paused, certain: paused.Len() == 1, sender: nobody}
	}
	if blocked := e.everyone().Where(e.blocked); blocked != 0 {
		// Of two players, one that hears nothing may have a peer that cannot send.
		if e.everyone().Len() == 2 && !e.audible(e.others(blocked.First()).First()) {
			return perhaps(report.CauseBlocked, e.everyone())
		}
		return verdict{cause: report.CauseBlocked, suspects: blocked, certain: true, sender: nobody}
	}
	// A match that never starts is not one whose line has died.
	if left := e.outage.faults(e.everyone()); len(left) > 0 && !(e.atStart() && e.outcome != resolved) {
		return e.weigh(narrow(left, e.candidates()))
	}
	if far, distant := e.latency(); distant {
		return far
	}
	if !e.showsFault() && !e.showsStarving() {
		return perhaps(report.CauseUnknown, e.everyone())
	}
	v := e.weigh(e.candidates())
	cause := report.CauseLine
	if e.outcome != resolved {
		cause = report.CauseUnknown
	}
	switch {
	case e.length >= beyondChance:
	case e.restless:
		return perhaps(cause, e.everyone())
	case e.lossy != 0:
		return perhaps(cause, v.suspects|e.suspectsOfLoss(e.lossy))
	}
	return v
}

// candidates lists the faults that the facts allow, the narrowest first.
func (e *evidence) candidates() (left []verdict) {
	for _, v := range faults(e.everyone()) {
		if v.suspects&e.cleared == 0 && (failure{e, v}).fits() {
			left = append(left, v)
		}
	}
	return left
}

func (f failure) fits() bool {
	p := f.suspects.First()
	switch {
	case f.cause == report.CauseUplink:
		return f.uplink(p)
	case f.cause == report.CauseDownlink:
		return f.downlink(p)
	case f.cause == report.CauseLine:
		return f.line(p)
	case f.cause == report.CauseGone:
		return f.gone(p)
	case f.sender == nobody:
		return f.bothWays(f.suspects.After(p), p)
	}
	return f.path(f.sender, f.suspects.After(f.sender))
}

// uplink: what P sends reaches nobody. Everyone asks P, and they stop at the same
// frame. P runs on until it has used up their inputs.
func (f failure) uplink(p int) bool {
	return f.explainsExchanges() && f.cutsOff(p) && f.runOn(players.Of(p), f.others(p))
}

// downlink: nothing reaches P. It stops first and answers nobody, and everyone
// else runs on and asks it. At P, all links fall silent together.
func (f failure) downlink(p int) bool {
	return f.explainsExchanges() && f.deafens(p) && !f.answersSomeone(p) &&
		f.runOn(f.others(p), players.Of(p)) && f.allAsk(f.others(p), p) && f.asksAnyone(p)
}

// line: both at once. The others stop as for the uplink, but P cannot run on.
func (f failure) line(p int) bool {
	return f.explainsExchanges() && f.cutsOff(p) && f.deafens(p)
}

// gone: as for the line, but P is never heard again, at its own seat either.
func (f failure) gone(p int) bool {
	return f.neverReturned(p) && f.explainsExchanges() && f.cutsOff(p)
}

// path: A's datagrams do not reach B. B stops first and asks A. The others run on
// and ask B, which answers them, and only A has anything else to send.
func (f failure) path(a, b int) bool {
	rest := f.others(a).Without(b)
	return f.stood(b) && f.explainsExchanges() && f.mayAsk(b, a) &&
		f.runOn(f.others(b), players.Of(b)) && f.allAsk(f.others(b), b) &&
		!f.ignoresSome(b, rest) && f.hiddenPeers(b, rest).Where(f.busy) == 0
}

// bothWays: nothing passes between A and B. They ask each other, and the rest run
// on. It is not weighed against a player who was never heard again, since that is
// all that either would show.
func (f failure) bothWays(a, b int) bool {
	pair := players.Of(a, b)
	rest := f.everyone() &^ pair
	if rest != 0 && pair.Where(f.neverReturned) != 0 && !f.atStart() {
		return false
	}
	return f.stood(a) && f.stood(b) && f.explainsExchanges() && f.mayAsk(a, b) && f.mayAsk(b, a) &&
		f.runOn(rest, pair) && rest.Where(f.busy) == 0
}

// blocked: P asks everyone for frame 0 for ever, and answers nobody, although it
// has just been in the lobby.
func (e *evidence) blocked(p int) bool {
	lasting := e.outcome != resolved || e.length >= forGood/2
	return lasting && e.highestFrame(p) == 0 && e.asksEveryone(p) && !e.answersSomeone(p)
}

// latency: a round trip is as long as the wait, or as half of it with nothing amiss.
func (e *evidence) latency() (far verdict, distant bool) {
	trip := e.trips.measured(&e.view)
	if trip+quickAsk < e.length && (e.showsFault() || 2*trip < e.length) || trip < quickAsk {
		return far, false
	}
	return e.trips.farthest(&e.view), true
}
