// Package index remembers where every message of a capture is, in 36 bytes each,
// so that any of them can be read again without holding the capture in memory.
//
// [Load] runs the analyzer and publishes a [State] from time to time. A State
// never changes, so any goroutine may read it while loading goes on.
package index

import (
	"math"
	"time"
	"unsafe"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// ID numbers a capture's messages from 0, in the order in which they were recognised.
type ID int64

// None is the ID of no message.
const None ID = -1

const (
	chunkMessages = 1 << 15
	untimed       = time.Duration(math.MinInt64)
	// seeExtra, as a record's length, says that its frame is an index into extras.
	seeExtra = math.MaxUint16
)

// record has no pointers, so the garbage collector never looks at it.
type record struct {
	time   time.Duration
	packet int64
	// position is in the capture file, or if negative its complement is in the
	// spool, or for a live capture in the chunk's data.
	position int64
	frame    int32
	route    uint16
	length   uint16
}

// route is what many messages have in common.
type route struct {
	layout          *field.Layout
	protocol        report.Protocol
	session         int
	flow            capture.Flow
	from, to        int8
	tcp, fromServer bool
	signal          bool
}

// extra is what few messages need.
type extra struct {
	request, frame  int64
	elapsed, delta  time.Duration
	length, skipped int32
}

// chunk is a run of messages with tables of its own, so that a live capture can
// drop it whole. Its slices are only appended to, so a copy stays valid.
type chunk struct {
	first    ID
	records  []record
	deltas   []int32 // of each record, unless it has an extra
	start    int64
	routes   []route
	extras   []extra
	data     []byte
	journeys journeys
	pulses   pulses

	// The bounds let searches pass over a chunk.
	packets  bounds[int64]
	sessions bounds[int]
	times    bounds[time.Duration]
}

type bounds[T ~int | ~int64] struct {
	low, high T
	set       bool
}

func (b *bounds[T]) add(value T) {
	if !b.set {
		*b = bounds[T]{value, value, true}
	}
	b.low, b.high = min(b.low, value), max(b.high, value)
}

// distance is how far a value lies outside the bounds.
func (b bounds[T]) distance(value T) T { return max(b.low-value, value-b.high, 0) }

func (c *chunk) end() ID { return c.first + ID(len(c.records)) }

func (c *chunk) size() int64 {
	return int64(cap(c.records)*int(unsafe.Sizeof(record{}))+cap(c.routes)*int(unsafe.Sizeof(route{}))+
		cap(c.extras)*int(unsafe.Sizeof(extra{}))+cap(c.deltas)*int(unsafe.Sizeof(int32(0)))+cap(c.data)) + c.pulses.size
}

func routeOf(m *dissector.Message) route {
	return route{
		layout: m.Layout, protocol: m.Protocol, session: m.Session, flow: m.Flow,
		from: int8(m.From), to: int8(m.To), tcp: m.TCP, fromServer: m.FromServer, signal: m.Signal(),
	}
}

func (c *chunk) add(m *dissector.Message, route uint16, position int64) {
	r := record{time: m.At.Time, packet: m.At.Packet, position: position, frame: int32(m.Frame), route: route, length: uint16(len(m.Data))}
	if m.Request != 0 || m.Skipped != 0 || len(m.Data) >= seeExtra || int64(r.frame) != m.Frame || time.Duration(int32(m.Delta)) != m.Delta {
		r.length, r.frame = seeExtra, int32(len(c.extras))
		c.extras = append(c.extras, extra{m.Request, m.Frame, m.Elapsed, m.Delta, int32(len(m.Data)), int32(m.Skipped)})
	}
	if m.At.Untimed {
		r.time = untimed
	} else {
		c.times.add(r.time)
	}
	c.packets.add(r.packet)
	c.sessions.add(m.Session)
	c.journeys.add(len(c.records), m.Journey)
	c.records = append(c.records, r)
	c.deltas = append(c.deltas, int32(m.Delta))
	c.start = m.Start
}

// fill sets all of m but Data, Spans and Journey, and returns the length of the data.
func (c *chunk) fill(i int, m *dissector.Message) (length int) {
	r := &c.records[i]
	route := &c.routes[r.route]
	m.At = capture.Moment{Packet: r.packet, Time: r.time}
	if r.time == untimed {
		m.At.Time, m.At.Untimed = 0, true
	}
	m.Session = route.session
	m.Protocol = route.protocol
	m.Flow = route.flow
	m.Layout = route.layout
	m.TCP = route.tcp
	m.FromServer = route.fromServer
	m.From = int(route.from)
	m.To = int(route.to)
	m.Start = c.start
	if r.length != seeExtra {
		m.Delta = time.Duration(c.deltas[i])
		m.Request, m.Elapsed, m.Frame, m.Skipped = 0, 0, int64(r.frame), 0
		return int(r.length)
	}
	e := &c.extras[r.frame]
	m.Request, m.Elapsed, m.Frame, m.Skipped = e.request, e.elapsed, e.frame, int(e.skipped)
	m.Delta = e.delta
	return int(e.length)
}
