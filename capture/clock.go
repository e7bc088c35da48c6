package capture

import "time"

const (
	// MaxSilence is the longest pause between two packets that counts as real
	// time. A longer one is taken for a step of the capturing machine's clock.
	MaxSilence = 10 * time.Minute

	// maxDisorder is how far packets from several interfaces run out of order.
	maxDisorder = time.Second
)

// Moment is a place in a capture.
type Moment struct {
	Packet int64
	// Time is the distance from the capture's first packet, as Wireshark shows
	// it. It means nothing when Untimed is set.
	Time time.Duration
	// Clock never runs backwards and leaves out clock steps. Deadlines and
	// durations use it.
	Clock time.Duration
	// Steps counts the clock steps and untimed packets so far. The Clock
	// distance between two moments is exact if their Steps are equal, and
	// otherwise may be too short.
	Steps   uint32
	Untimed bool
}

// Clock turns packet times into moments. The zero value is ready to use.
type Clock struct {
	Now   Moment
	Start int64 // Unix nanoseconds of the first packet with a time, once Started
	// Started is false until a packet has had a time.
	Started bool

	shift, previousShift time.Duration // Clock minus Time
	// Up to this Clock, the last step may turn out to have been stray packets.
	strayUntil time.Duration
}

// Advance moves to a packet, and returns the size of the clock step before it,
// or 0 if there was none.
func (c *Clock) Advance(packet, unixNanos int64) (step time.Duration) {
	c.Now.Packet = packet
	if c.Now.Untimed = unixNanos == NoTime; c.Now.Untimed {
		c.Now.Steps++
		return 0
	}
	if !c.Started {
		c.Start, c.Started = unixNanos, true
	}
	c.Now.Time = time.Duration(unixNanos - c.Start)
	elapsed := c.Now.Time + c.shift - c.Now.Clock
	if elapsed.Abs() > maxDisorder {
		return c.jump(elapsed)
	}
	c.Now.Clock += max(elapsed, 0)
	return 0
}

// Step is Advance for a packet that follows soon after the last. For any other it
// returns false and changes nothing.
func (c *Clock) Step(packet, unixNanos int64) bool {
	if !c.Started || c.Now.Untimed || unixNanos == NoTime {
		return false
	}
	elapsed := time.Duration(unixNanos-c.Start) + c.shift - c.Now.Clock
	if elapsed < 0 || elapsed > maxDisorder {
		return false
	}
	c.Advance(packet, unixNanos)
	return true
}

func (c *Clock) jump(elapsed time.Duration) (step time.Duration) {
	// After a stray packet, the old time simply carries on.
	resumed := c.Now.Time + c.previousShift - c.Now.Clock
	if c.Now.Clock < c.strayUntil && -maxDisorder <= resumed && resumed <= MaxSilence && (elapsed < 0 || resumed < elapsed) {
		c.shift, c.strayUntil = c.previousShift, 0
		c.Now.Clock += max(resumed, 0)
		c.Now.Steps++
		return 0
	}
	if elapsed > 0 && elapsed <= MaxSilence {
		c.Now.Clock += elapsed
		return 0
	}
	c.previousShift, c.strayUntil = c.shift, c.Now.Clock+maxDisorder
	c.shift -= elapsed
	c.Now.Steps++
	return elapsed
}
