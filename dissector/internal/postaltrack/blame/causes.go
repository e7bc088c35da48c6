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

// judge gives the cause of a hold.
//
// A player who lacks an input stops at frame F. The others have its inputs up to
// F+lag, so they stop at F+lag+1 and ask it in turn. A running program answers
// every request that reaches it. Each row below says what follows from that for
// one cause, and a fact that contradicts the row rules the cause out.
func (e *evidence) judge() verdict {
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
	all := e.everyone()
	for p := range all.All() {
		// With two players, one's uplink is the other's downlink: only the path is left.
		if all.Len() > 2 && e.uplink(p) {
			left = append(left, certainly(report.CauseUplink, p))
		}
		if all.Len() > 2 && e.downlink(p) {
			left = append(left, certainly(report.CauseDownlink, p))
		}
		if all.Len() > 2 && e.line(p) {
			left = append(left, certainly(report.CauseLine, p))
		}
		if e.gone(p) {
			left = append(left, certainly(report.CauseGone, p))
		}
		for from := range e.others(p).All() {
			if e.path(from, p) {
				left = append(left, verdict{report.CausePath, players.Of(from, p), true, from})
			}
		}
	}
	for a := range all.All() {
		for b := range all.Below(a).All() {
			if e.bothWays(a, b) {
				left = append(left, verdict{report.CausePath, players.Of(a, b), true, nobody})
			}
		}
	}
	return left
}

// uplink: what P sends reaches nobody. Everyone asks P, and they stop at the same
// frame. P runs on until it has used up their inputs.
func (e *evidence) uplink(p int) bool {
	f := failure{evidence: e, dead: func(from, _ int) bool { return from == p }}
	return f.explainsExchanges() && f.cutsOff(p) && f.runOn(players.Of(p), e.others(p))
}

// downlink: nothing reaches P. It stops first and answers nobody, and everyone
// else runs on and asks it. At P, all links fall silent together.
func (e *evidence) downlink(p int) bool {
	f := failure{evidence: e, dead: func(_, to int) bool { return to == p }}
	return f.explainsExchanges() && f.deafens(p) && !e.answersSomeone(p) &&
		f.runOn(e.others(p), players.Of(p)) && f.allAsk(e.others(p), p) && f.asksAnyone(p)
}

// line: both at once. The others stop as for the uplink, but P cannot run on.
func (e *evidence) line(p int) bool {
	f := failure{evidence: e, dead: func(from, to int) bool { return from == p || to == p }}
	return f.explainsExchanges() && f.cutsOff(p) && f.deafens(p)
}

// gone: as for the line, but P is never heard again, at its own seat either.
func (e *evidence) gone(p int) bool {
	f := failure{evidence: e, dead: func(from, to int) bool { return from == p || to == p }}
	return e.neverReturned(p) && f.explainsExchanges() && f.cutsOff(p)
}

// path: A's datagrams do not reach B. B stops first and asks A. The others run on
// and ask B, which answers them, and only A has anything else to send.
func (e *evidence) path(a, b int) bool {
	f := failure{evidence: e, dead: func(from, to int) bool { return from == a && to == b }}
	rest := e.others(a).Without(b)
	return e.stood(b) && f.explainsExchanges() && f.mayAsk(b, a) &&
		f.runOn(e.others(b), players.Of(b)) && f.allAsk(e.others(b), b) &&
		!e.ignoresSome(b, rest) && e.hiddenPeers(b, rest).Where(e.busy) == 0
}

// bothWays: nothing passes between A and B. They ask each other, and the rest run
// on. It is not weighed against a player who was never heard again, since that is
// all that either would show.
func (e *evidence) bothWays(a, b int) bool {
	pair := players.Of(a, b)
	rest := e.everyone() &^ pair
	if rest != 0 && pair.Where(e.neverReturned) != 0 && !e.atStart() {
		return false
	}
	f := failure{evidence: e, dead: func(from, to int) bool { return players.Of(from, to) == pair }}
	return e.stood(a) && e.stood(b) && f.explainsExchanges() && f.mayAsk(a, b) && f.mayAsk(b, a) &&
		f.runOn(rest, pair) && rest.Where(e.busy) == 0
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

// weigh makes one verdict of the causes that are left.
func (e *evidence) weigh(left []verdict) verdict {
	if len(left) == 0 {
		return perhaps(report.CauseUnknown, e.everyone())
	}
	v := left[0]
	has := map[report.Cause]bool{}
	paths := 0
	for _, other := range left {
		v.certain = v.certain && other.suspects == left[0].suspects
		v.suspects |= other.suspects
		has[other.cause] = true
		if other.sender != nobody {
			paths++
		}
	}
	switch {
	case !v.certain && has[report.CauseGone] && !e.atStart():
		return perhaps(report.CauseUnknown, v.suspects)
	case !v.certain:
		return perhaps(likeliest(left), v.suspects)
	case v.cause == report.CausePath && e.everyone().Len() == 2 && paths != 1:
		return perhaps(report.CauseLine, v.suspects)
	case v.cause == report.CausePath && paths > 1:
		return perhaps(report.CausePath, v.suspects)
	case v.cause == report.CausePath:
		return v
	case e.othersShareALine(v.suspects.First()):
		return perhaps(report.CauseLine, e.everyone())
	case has[report.CauseGone] && e.atStart():
		return perhaps(report.CauseBlocked, v.suspects)
	case has[report.CauseGone] && e.outcome == unresolved && e.length < forGood:
		return perhaps(report.CauseUnknown, v.suspects)
	case has[report.CauseGone]:
		v.cause = report.CauseGone
	case has[report.CauseUplink] && has[report.CauseDownlink]:
		v.cause = report.CauseLine
	}
	return v
}

// likeliest prefers a player's own line, which fails far more often than the
// route between two players does.
func likeliest(left []verdict) report.Cause {
	for _, v := range left {
		if v.cause != report.CausePath {
			return report.CauseLine
		}
	}
	return report.CausePath
}

// othersShareALine reports whether everyone but P sits behind one router, whose
// failure would look just like P's.
func (e *evidence) othersShareALine(p int) bool { return e.sharing == e.others(p) }
