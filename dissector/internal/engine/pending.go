package engine

import (
	"bytes"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

const (
	// maxHead is how many bytes a connection gets to show that it is a game's.
	maxHead = 4 << 10
	// maxBacklog bounds those bytes over all connections.
	maxBacklog = 16 << 20
	// HeldOverhead is about what keeping a packet costs beyond its bytes.
	HeldOverhead = 128
	// maxPendingPackets bounds the packets that a late recognition claims.
	maxPendingPackets = 1 << 10
	// greetingTime is longer than any game waits to speak after its handshake.
	greetingTime = time.Second
	// foreignSlots is the size of the cache of foreign flows: 256 KiB of hashes.
	foreignSlots = 1 << 15
)

// foreign stands for every connection that is known to be no game's.
var foreign = new(Conn)

// pending is what a connection keeps until its game is known.
type pending struct {
	backlog     []backlogged
	backlogSize int
	packets     []int64
	ended       bool // by a reset, or with the capture
	dismissed   bool
	attempt     *attempt // on a game's default port, until there is content
}

type backlogged struct {
	side int
	capture.Chunk
}

// pendingKey is the same for both directions.
func pendingKey(flow capture.Flow) capture.Flow {
	if flow.Src.Port < flow.Dst.Port || flow.Src.Port == flow.Dst.Port && bytes.Compare(flow.Src.IP[:], flow.Dst.IP[:]) < 0 {
		return flow.Reverse()
	}
	return flow
}

// canWait knows a bare acknowledgement, which tells a pending connection nothing,
// unless it shows that the capture missed a greeting.
func (e *Engine) canWait(segment *capture.Segment) bool {
	return len(segment.Payload) == 0 && segment.Flags&(capture.SYN|capture.FIN|capture.RST) == 0 && e.past(e.tcp.greetingsDue)
}

// holdPacket keeps the packet's number for the session that may claim the connection.
func (e *Engine) holdPacket(c *Conn, segment *capture.Segment) {
	if c != nil && c != foreign && len(c.packets) < maxPendingPackets {
		c.packets = e.appendPackets(c.packets, segment)
	}
}

func (e *Engine) findPending(segment *capture.Segment, hash uint64) halfConn {
	if e.tcp.foreignCache != nil && e.tcp.foreignCache[hash%foreignSlots] == hash {
		return halfConn{Conn: foreign}
	}
	c, _ := e.tcp.pending.Get(pendingKey(segment.Flow))
	if c == foreign {
		if e.tcp.foreignCache == nil {
			e.tcp.foreignCache = new([foreignSlots]uint64)
		}
		e.tcp.foreignCache[hash%foreignSlots] = hash
	}
	if c == nil || c == foreign || c.flow == segment.Flow {
		return halfConn{c, 0}
	}
	return halfConn{c, 1}
}

func (e *Engine) newPending(flow capture.Flow) *Conn {
	c := &Conn{flow: flow, First: e.clock.Now}
	if reverse := flow.Reverse(); e.tcp.foreignCache != nil {
		e.tcp.foreignCache[hashOf(&flow)%foreignSlots], e.tcp.foreignCache[hashOf(&reverse)%foreignSlots] = 0, 0
	}
	e.tcp.pending.Set(pendingKey(flow), c, e.evictPending)
	return c
}

func (e *Engine) evictPending(c *Conn) {
	if c == foreign {
		return
	}
	if !e.past(c.last + greetingTime) {
		e.health.Raise(report.CaptureLimit, track.LimitFlows, e.clock.Now,
			"More than %d TCP connections opened within a second, so the start of a session may have been missed", generation)
	}
	e.tcp.held -= c.held()
	e.releaseBacklog(c)
}

func (e *Engine) releaseBacklog(c *Conn) {
	e.tcp.backlog -= c.backlogSize
	e.sink.Stop(&c.timer)
	c.pending = pending{dismissed: true}
}

// dismiss marks a connection as foreign.
func (e *Engine) dismiss(c *Conn) {
	if !c.dismissed {
		e.releaseBacklog(c)
		e.tcp.pending.Set(pendingKey(c.flow), foreign, e.evictPending)
	}
}

// examine takes bytes of a connection whose game is not known yet.
func (e *Engine) examine(c *Conn, side int, chunk *capture.Chunk) {
	if c.dismissed {
		return
	}
	if c.attempt != nil {
		e.hearAttempt(c, side, chunk)
	}
	c.backlog = append(c.backlog, backlogged{side, *chunk})
	if e.identify(c) {
		return
	}
	size := len(chunk.Data) + HeldOverhead
	if e.tcp.backlog+size > maxBacklog {
		e.shedBacklog()
	}
	if !c.dismissed {
		c.backlog[len(c.backlog)-1].Data = bytes.Clone(chunk.Data)
		c.backlogSize, e.tcp.backlog = c.backlogSize+size, e.tcp.backlog+size
	}
}

// shedBacklog forgets the undecided bytes of all connections. They start afresh
// with their next segment.
func (e *Engine) shedBacklog() {
	e.health.Raise(report.CaptureLimit, track.LimitReassembly, e.clock.Now,
		"Unrecognised TCP connections filled %d MiB, so the start of a session may have been missed", maxBacklog>>20)
	for _, c := range e.tcp.pending.Values() {
		if c != foreign && len(c.backlog) > 0 {
			e.releaseBacklog(c)
			e.tcp.pending.Remove(pendingKey(c.flow))
		}
	}
}

// adopt hands a connection to its session, with the bytes seen so far.
func (e *Engine) adopt(c *Conn, stream Stream) {
	if stream == nil {
		e.dismiss(c)
		return
	}
	backlog, packets := c.backlog, c.packets
	e.releaseBacklog(c)
	e.tcp.pending.Remove(pendingKey(c.flow))
	e.tcp.known.set(c.flow.Reverse(), halfConn{c, 1})
	e.tcp.known.set(c.flow, halfConn{c, 0})
	c.stream, c.timer.Fire = stream, func(track.Event) { e.connTick(c) }
	if c.answered {
		stream.Established()
	}
	session := stream.Session()
	session.Touch(&e.clock.Now)
	e.claimAll(session.ID, packets)
	e.signalOpening(session.ID, c)
	if c.Handshake && e.options.OnConnection != nil {
		e.options.OnConnection(Connection{At: c.First, Session: session.ID, Flow: c.flow})
	}
	for i := range backlog {
		e.deliver(c, backlog[i].side, &backlog[i].Chunk)
	}
}
