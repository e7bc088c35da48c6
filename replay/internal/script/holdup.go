package script

import (
	"slices"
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
	missed  []missedCue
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

// missedCue is something that this machine may have kept a client from doing in time.
type missedCue struct {
	client *Client
	what   string
	at     time.Duration
}

// MissedCue says that the server may now be right to send other messages than the
// recorded one, to any client. That lasts until it answers this one's next request.
func (c *Client) MissedCue(what string) {
	h := &c.engine.held
	h.missed = append(h.missed, missedCue{c, what, c.engine.net.Now()})
}

// stillServed takes the answer to a request, which shows that earlier cues did no harm.
func (h *holdUps) stillServed(c *Client, request *Step) {
	h.missed = slices.DeleteFunc(h.missed, func(cue missedCue) bool { return cue.client == c && cue.at < request.TakenAt })
}

// excused gives up on a client whose difference a missed cue could explain.
func (c *Client) excused(d Difference) bool {
	missed := c.engine.held.missed
	if len(missed) == 0 || d.Kind != Missing && d.Field != "message" {
		return false
	}
	c.Outcome.Undecided = "this machine was too busy to " + missed[0].what + " in time"
	c.Lenient = true
	return true
}
