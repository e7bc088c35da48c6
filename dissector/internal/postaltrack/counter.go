package postaltrack

import (
	"math/rand/v2"
	"sync"
	"time"

	"playtap/dissector/postal"
)

const (
	// window is how many ids are remembered: two seconds of a 16-player match.
	window = 1024
	// smallID bounds the ids that a restarted counter is likely to show first.
	smallID = 64
	// lateLimit is how long a hole at a small id waits for a delayed datagram.
	// After that, the id is likelier to come from a restarted counter.
	lateLimit = time.Second
	// maxStrays in a row mean that the counter really is somewhere else.
	maxStrays = 4
)

// slot is what is known of one id: the fingerprint of its datagram, or for a
// hole, when it appeared and which link was charged with it.
type slot uint32

const (
	filled    slot = 1 << 31
	holeShift      = 5
	holeClock      = 1<<26 - 1

	// The charges beyond the ids of the 16 possible receivers.
	chargeUnplaced = 16 // lost, on a link that is worked out later
	chargeMissed   = 17 // possibly dropped by the capture
	chargeNone     = 18 // from before the capture began
)

func holeSlot(charge int, now time.Duration) slot {
	return slot(now.Milliseconds()&holeClock)<<holeShift | slot(charge)
}

func (s slot) charge() int { return int(s & (1<<holeShift - 1)) }

func (s slot) age(now time.Duration) time.Duration {
	return time.Duration((now.Milliseconds()-int64(s>>holeShift))&holeClock) * time.Millisecond
}

// counter is one run of a sender's datagram ids, from one restart to the next.
type counter struct {
	high int64 // unwrapped
	// slots is no array pointer, whose nil check would load a second cache line.
	slots []slot
	// skew keeps the rings of players who started together out of each other's
	// sets in the processor's cache.
	skew int64
}

// slotPool spares a run of many matches most of its allocation.
var slotPool = sync.Pool{New: func() any { return new([window]slot) }}

func (c *counter) reset(high int64, now time.Duration) {
	// A counter that is first seen just after its start may have ids under way.
	c.high = high
	if high <= 0 || high > smallID {
		now -= lateLimit
	}
	if c.slots == nil {
		c.slots, c.skew = slotPool.Get().(*[window]slot)[:], rand.Int64N(window)
	}
	c.slots[0] = holeSlot(chargeNone, now)
	for filled := 1; filled < window; filled *= 2 {
		copy(c.slots[filled:], c.slots[:filled])
	}
}

func (c *counter) at(id int64) *slot { return &c.slots[(id+c.skew)&(window-1)] }

func (c *counter) step(id postal.Seq) int64 { return id.Unwrap(c.high) - c.high }

// arrival is how a datagram relates to those before it.
type arrival uint8

const (
	inOrder arrival = iota
	duplicate
	late
)

// sequence follows one sender's ids across restarts.
type sequence struct {
	current     *counter
	strays      int
	counters    [2]counter
	old         *counter
	restartedAt time.Duration
	restarts    int
	armed       bool // a START_REALM has passed, so a restart is expected
	// charged counts the missing ids by the link, or other charge, that got them.
	charged [chargeNone + 1]int
}

// place finds the counter that id belongs to, restarting if need be, and the
// distance from that counter's highest id.
func (q *sequence) place(id postal.Seq, print slot, peers int, fromStart bool, now time.Duration) (*counter, int64) {
	c := q.current
	if c == nil {
		c = &q.counters[0]
		q.current = c
		if fromStart && id <= smallID {
			c.reset(0, now)
		} else {
			c.reset(int64(id)-1, now)
		}
		return c, c.step(id)
	}
	step := c.step(id)
	if q.old != nil && now-q.restartedAt < 2*lateLimit && abs(step) > int64(2*peers) {
		if oldStep := q.old.step(id); abs(oldStep) < abs(step) && abs(oldStep) <= smallID {
			return q.old, oldStep
		}
	}
	small := id > 0 && (id <= smallID || q.armed && int64(id) < abs(step))
	switch {
	case step > 0 && small && int64(id) < step && (q.armed || step > window):
	case step > 0:
		return c, step
	case step > -window && *c.at(c.high + step) == print:
		return c, step
	case step > -window && *c.at(c.high + step) < filled && (!small || c.at(c.high+step).age(now) < lateLimit):
		return c, step
	case !small:
		q.strays++
		if q.strays < maxStrays {
			return c, step
		}
		return q.restart(int64(id)-1, now), 1
	}
	return q.restart(0, now), int64(id)
}

func (q *sequence) restart(high int64, now time.Duration) *counter {
	q.current, q.old = q.old, q.current
	if q.current == nil {
		q.current = &q.counters[1]
	}
	q.current.reset(high, now)
	q.restartedAt = now
	q.restarts = q.restarts + 1
	q.armed = false
	q.strays = 0
	return q.current
}

// revisit takes an id at or below the counter's highest.
func (q *sequence) revisit(c *counter, step int64, print slot) arrival {
	if step <= -window {
		return late
	}
	known := c.at(c.high + step)
	if *known == print {
		return duplicate
	}
	if *known < filled {
		q.charged[known.charge()]--
		*known = print
	}
	return late
}

// release gives up the memory of ids, once no more can come.
func (q *sequence) release() {
	for i := range q.counters {
		if c := &q.counters[i]; c.slots != nil {
			slotPool.Put((*[window]slot)(c.slots))
			c.slots = nil
		}
	}
}

func (q *sequence) lost() (total int) {
	for _, count := range q.charged[:chargeUnplaced+1] {
		total += count
	}
	return total
}

func abs(n int64) int64 { return max(n, -n) }
