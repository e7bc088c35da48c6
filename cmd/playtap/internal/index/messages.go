package index

import (
	"io"
	"iter"
	"math"
	"sort"
	"time"

	"playtap/dissector"
)

// Messages is the index at one moment.
type Messages struct {
	chunks      []chunk // never empty, though the last may hold nothing
	file, spool io.ReaderAt
	signals     []ID
}

// First is the oldest message. It is above 0 once a live capture has let some go.
func (ms *Messages) First() ID { return ms.chunks[0].first }

// End is the ID after the newest message.
func (ms *Messages) End() ID { return ms.chunks[len(ms.chunks)-1].end() }

// Signals lists, in order, the IDs from First on that are no message but a signal.
func (ms *Messages) Signals() []ID { return ms.signals }

// chunkOf is the place of the first chunk that ends after id.
func (ms *Messages) chunkOf(id ID) int {
	return sort.Search(len(ms.chunks), func(i int) bool { return ms.chunks[i].end() > id })
}

// Scope narrows a search. The zero value takes every message.
type Scope struct {
	Sessions []int // IDs, in ascending order
	// Player, if set, takes only what that player sent or the server sent to it.
	Player *int
	// Signals takes those as well.
	Signals bool
}

// Session is the scope of one session, or for 0 of all.
func Session(id int) Scope {
	if id == 0 {
		return Scope{}
	}
	return Scope{Sessions: []int{id}}
}

// WithSignals is the scope with its signals.
func (s Scope) WithSignals() Scope {
	s.Signals = true
	return s
}

func (s Scope) takes(r *route) bool {
	if r.signal && !s.Signals {
		return false
	}
	if s.Player != nil && int(r.from) != *s.Player && (r.from != dissector.NoPlayer || int(r.to) != *s.Player) {
		return false
	}
	at := sort.SearchInts(s.Sessions, r.session)
	return len(s.Sessions) == 0 || at < len(s.Sessions) && s.Sessions[at] == r.session
}

// routes says which of a chunk's routes are in scope, and is empty if none is.
func (s Scope) routes(c *chunk, taken []bool) []bool {
	if n := len(s.Sessions); n > 0 && (s.Sessions[0] > c.sessions.high || s.Sessions[n-1] < c.sessions.low) {
		return taken[:0]
	}
	taken, some := taken[:0], false
	for i := range c.routes {
		taken = append(taken, s.takes(&c.routes[i]))
		some = some || taken[i]
	}
	if !some {
		return taken[:0]
	}
	return taken
}

// records yields the records in scope from an ID on, in the chunks that are wanted.
func (ms *Messages) records(scope Scope, from ID, wanted func(*chunk) bool) iter.Seq2[*chunk, int] {
	return func(yield func(*chunk, int) bool) {
		var taken []bool
		for n := ms.chunkOf(from); n < len(ms.chunks); n++ {
			c := &ms.chunks[n]
			if wanted != nil && !wanted(c) {
				continue
			}
			if taken = scope.routes(c, taken); len(taken) == 0 {
				continue
			}
			for i := int(max(from-c.first, 0)); i < len(c.records); i++ {
				if taken[c.records[i].route] && !yield(c, i) {
					return
				}
			}
		}
	}
}

// AtPacket is the first message that the packet completed, or else the nearest one.
func (ms *Messages) AtPacket(scope Scope, packet int64) ID {
	found, nearest := None, int64(math.MaxInt64)
	for c, i := range ms.records(scope, 0, func(c *chunk) bool { return c.packets.distance(packet) < nearest }) {
		if distance := max(c.records[i].packet-packet, packet-c.records[i].packet); distance < nearest {
			found, nearest = c.first+ID(i), distance
		}
	}
	return found
}

// AtTime is the first message from start until end, or else the nearest one.
func (ms *Messages) AtTime(scope Scope, start, end time.Duration) ID {
	found, nearest := None, time.Duration(math.MaxInt64)
	wanted := func(c *chunk) bool { return c.times.set && max(c.times.low-end, start-c.times.high, 0) < nearest }
	for c, i := range ms.records(scope, 0, wanted) {
		at := c.records[i].time
		if distance := max(start-at, at-end+1, 0); at != untimed && distance < nearest {
			found, nearest = c.first+ID(i), distance
		}
	}
	return found
}

// Times gives the earliest and the latest time of the messages in scope.
func (ms *Messages) Times(scope Scope) (first, last time.Duration, ok bool) {
	var times bounds[time.Duration]
	for c, i := range ms.records(scope, 0, nil) {
		if at := c.records[i].time; at != untimed {
			times.add(at)
		}
	}
	return times.low, times.high, times.set
}

// Counterpart is the request that a message answers, or else its first answer, or None.
func (ms *Messages) Counterpart(id ID) ID {
	var m dissector.Message
	if id < ms.First() || id >= ms.End() {
		return None
	}
	own := &ms.chunks[ms.chunkOf(id)]
	own.fill(int(id-own.first), &m)
	if m.Request != 0 {
		return ms.OfPacket(Scope{}, m.Request)
	}
	if m.Peer() {
		return None
	}
	// A broadcast is in no session until its answer comes.
	for c, i := range ms.records(Session(m.Session), id+1, func(c *chunk) bool { return c.answers(m.At.Packet) }) {
		if r := &c.records[i]; r.length == seeExtra && c.extras[r.frame].request == m.At.Packet && c.routes[r.route].flow.Dst == m.Flow.Src {
			return c.first + ID(i)
		}
	}
	return None
}

func (c *chunk) answers(packet int64) bool {
	for i := range c.extras {
		if c.extras[i].request == packet {
			return true
		}
	}
	return false
}

// OfPacket is the first message that the packet completed, or None.
func (ms *Messages) OfPacket(scope Scope, packet int64) ID {
	for c, i := range ms.records(scope, 0, func(c *chunk) bool { return c.packets.distance(packet) == 0 }) {
		if c.records[i].packet == packet {
			return c.first + ID(i)
		}
	}
	return None
}
