package script

import (
	"time"

	"playtap/replay/machine"
)

// heartbeat is how often the engine looks at a real clock, to learn whether it runs.
// A tick that is later than this again is more than a scheduler's usual delay.
const heartbeat = 100 * time.Millisecond

// holdUps measures the time in which this machine did not run the replay. Answers
// may have lain unread then, so that time is not held against the server.
type holdUps struct {
	beat    time.Duration // when the next look is due
	inStep  time.Duration // lost since the cursor got to its step
	latest  time.Duration // the length of the latest
	longest time.Duration
	resumed time.Duration // when the latest ended
}

// look must come first in each event.
func (e *engine) look() {
	now, h := e.net.Now(), &e.held
	if !e.Options.RealTime() {
		h.beat = machine.Never
		return
	}
	if lost := now - h.beat; lost > heartbeat {
		h.latest = lost + heartbeat // it may have begun just after the last look
		h.inStep += lost
		h.longest = max(h.longest, h.latest)
		h.resumed = now
	}
	h.beat = now + heartbeat
}

// HeldUp is how long this machine last kept the replay from running, if that could
// have delayed what happened at since or later.
func (n Net) HeldUp(since time.Duration) time.Duration {
	if n.engine.held.resumed < since-heartbeat {
		return 0
	}
	return n.engine.held.latest
}

// MissedCue stops comparing a client that this machine kept from acting in time.
// The server is then right to answer otherwise than the recorded one.
func (c *Client) MissedCue(what string) {
	if c.Compared() {
		c.Outcome.Undecided = "this machine was too busy to send " + what + " in time"
		c.Lenient = true
	}
}
