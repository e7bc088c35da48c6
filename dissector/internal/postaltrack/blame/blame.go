// Package blame says who cost a POSTAL match play time, and why.
//
// A [Watch] gathers the evidence from the peer datagrams, in fixed memory: how
// far each player has got (runner.go), who asked whom while play stood still
// (hold.go), round trips (trips.go) and the pace (pace.go). evidence.go turns that
// into plain facts. The judging is in causes.go, for play that stands still, and
// in slowness.go, for play that crawls. weigh.go makes one verdict of the causes that
// are left, and words.go says it. bulletin.go tells a listener while it lasts.
//
// Of merged captures, each has its own Watch, and a [Panel] makes one diagnosis of
// theirs. Links of which both ends were captured add exact facts (wires.go, damage.go).
//
// A cause is never chosen for looking likely. Every cause that the facts do not
// rule out stays a suspect, and a verdict is certain only if all that are left
// name the same players.
package blame

import (
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/report"
)

// Times that the game sets.
const (
	// frameTime is the game's own pace of 30 frames a second.
	frameTime = time.Second / 30
	// A waiting player asks every quickAsk with the shipped settings, and every
	// slowAsk with none. Each player has its own setting, which is not on the wire.
	quickAsk = 100 * time.Millisecond
	slowAsk  = 500 * time.Millisecond
)

// Times that playtap sets.
const (
	// StallLength is the shortest wait that is reported by itself.
	StallLength = 500 * time.Millisecond
	// hitchLength is the shortest wait that is judged at all. A shorter one is over
	// before its first request can be answered.
	hitchLength = quickAsk + frameTime
	// grace is how long after a wait the others' datagrams are still read for what
	// they tell of it. It covers a long round trip and a backlog of answers.
	grace = time.Second
)

// nobody stands where there is no player.
const nobody = -1

// verdict is a cause and the players at fault.
type verdict struct {
	cause    report.Cause
	suspects players.Set
	certain  bool
	// sender is where a certain path starts, or nobody if it failed both ways.
	sender int
	// steady says that the links lost a share of their datagrams, and were not dead.
	steady bool
}

func certainly(cause report.Cause, id int) verdict {
	return verdict{cause: cause, suspects: players.Of(id), certain: true, sender: nobody}
}

func perhaps(cause report.Cause, suspects players.Set) verdict {
	return verdict{cause: cause, suspects: suspects, sender: nobody}
}

func path(from, to int) verdict {
	return verdict{cause: report.CausePath, suspects: players.Of(from, to), certain: true, sender: from}
}

func bothWays(a, b int) verdict {
	return verdict{cause: report.CausePath, suspects: players.Of(a, b), certain: true, sender: nobody}
}

// faults lists each way in which the network can fail some players, the narrowest first.
func faults(all players.Set) (list []verdict) {
	// With two players, one's uplink is the other's downlink: only the path is left.
	causes := []report.Cause{report.CauseGone}
	if all.Len() > 2 {
		causes = []report.Cause{report.CauseUplink, report.CauseDownlink, report.CauseLine, report.CauseGone}
	}
	for p := range all.All() {
		for _, cause := range causes {
			list = append(list, certainly(cause, p))
		}
		for from := range all.Without(p).All() {
			list = append(list, path(from, p))
		}
	}
	for a := range all.All() {
		for b := range all.Below(a).All() {
			list = append(list, bothWays(a, b))
		}
	}
	return list
}

// cuts reports whether a link is dead with one of those faults.
func (v verdict) cuts(from, to int) bool {
	switch v.cause {
	case report.CauseUplink:
		return v.suspects.Has(from)
	case report.CauseDownlink:
		return v.suspects.Has(to)
	case report.CausePath:
		return players.Of(from, to) == v.suspects && (v.sender == nobody || v.sender == from)
	}
	return v.suspects.Has(from) || v.suspects.Has(to)
}

// ids lists the suspects, with a path's sender first.
func (v verdict) ids() []int {
	if v.sender == nobody {
		return v.suspects.IDs()
	}
	return []int{v.sender, v.suspects.Without(v.sender).First()}
}
