// Package track holds what the trackers of all games share: the time and its
// deadlines, findings, and the common part of a session.
package track

import (
	"math"
	"time"

	"playtap/capture"
	"playtap/dissector/report"
)

// Never is a deadline that does not come.
const Never = time.Duration(math.MaxInt64)

// Event is when something happens, and how the capture stood then. It travels by
// value with each packet and timer, so that no two trackers share any state.
type Event struct {
	Now capture.Moment
	// Drops counts the times that the capture said it had missed packets. A
	// tracker that sees it change must not blame anyone for what is absent.
	Drops uint32
	// Crowded asks ended sessions to leave early, because many are open.
	Crowded bool
}

// Past reports whether the capture has run past a deadline.
func (e *Event) Past(deadline time.Duration) bool { return e.Now.Clock > deadline }

// Sink is a tracker's way out.
type Sink interface {
	// Wake makes t fire no later than deadline. It never postpones, so that busy
	// sessions cost nothing: Fire checks what is really due and calls Wake again.
	Wake(t *Timer, deadline time.Duration)
	// Change says that a session has passed a milestone with this packet.
	Change(session int)
	// Announce tells of a finding as it arises, and Listening whether anyone hears.
	Announce(session int, finding report.Finding)
	Listening() bool
}

// Env is one tracker's own view of the analysis: the latest event that it was
// given, and its way out.
type Env struct {
	Event
	Sink
}
