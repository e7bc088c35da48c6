// Package blame says who cost a POSTAL match play time, and why.
//
// A [Watch] gathers the evidence from the peer datagrams, in fixed memory: how
// far each player has got (runner.go), who asked whom while play stood still
// (hold.go), round trips (trips.go) and the pace (pace.go). evidence.go turns that
// into plain facts. The judging is in causes.go, for play that stands still, and
// in slowness.go, for play that crawls. words.go says the result.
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
}

func certainly(cause report.Cause, id int) verdict {
	return verdict{cause: cause, suspects: players.Of(id), certain: true, sender: nobody}
}

func perhaps(cause report.Cause, suspects players.Set) verdict {
	return verdict{cause: cause, suspects: suspects, sender: nobody}
}

// ids lists the suspects, with a path's sender first.
func (v verdict) ids() []int {
	if v.sender == nobody {
		return v.suspects.IDs()
	}
	return []int{v.sender, v.suspects.Without(v.sender).First()}
}
