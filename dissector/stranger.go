package dissector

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
	maxBacklog         = 16 << 20
	backlogOverhead    = 128
	maxStrangerPackets = 1 << 10
	// greetingTime is longer than any game waits to speak after its handshake.
	greetingTime = time.Second
	ignoredSlots = 1 << 15
)

// foreign stands for every connection that is known to be no game's.
var foreign = new(conn)

// stranger is what a connection keeps until its game is known.
type stranger struct {
	backlog     []backlogged
	backlogSize int
	packets     []int64
	ended       bool // by a reset, or with the capture
	dismissed   bool
}

type backlogged struct {
	side int
	capture.Chunk
}

// strangerKey is the same for both directions.
func strangerKey(flow capture.Flow) capture.Flow {
	if flow.Src.Port < flow.Dst.Port || flow.Src.Port == flow.Dst.Port && bytes.Compare(flow.Src.IP[:], flow.Dst.IP[:]) < 0 {
		return flow.Reverse()
	}
	return flow
}

func (a *Analyzer) findStranger(segment *capture.Segment, hash uint64) halfConn {
	// A bare acknowledgement tells a stranger nothing that cannot wait.
	if len(segment.Payload) == 0 && segment.Flags&(capture.SYN|capture.FIN|capture.RST) == 0 && a.options.OnPacket == nil {
		return halfConn{}
	}
	if a.tcp.ignored != nil && a.tcp.ignored[hash%ignoredSlots] == hash {
		return halfConn{conn: foreign}
	}
	c, _ := a.tcp.strangers.get(strangerKey(segment.Flow))
	if c == foreign {
		if a.tcp.ignored == nil {
			a.tcp.ignored = new([ignoredSlots]uint64)
		}
		a.tcp.ignored[hash%ignoredSlots] = hash
	}
	if c == nil || c == foreign || c.flow == segment.Flow {
		return halfConn{c, 0}
	}
	return halfConn{c, 1}
}

func (a *Analyzer) newStranger(flow capture.Flow) *conn {
	c := &conn{flow: flow, first: a.env.Now}
	if reverse := flow.Reverse(); a.tcp.ignored != nil {
		a.tcp.ignored[hashOf(&flow)%ignoredSlots], a.tcp.ignored[hashOf(&reverse)%ignoredSlots] = 0, 0
	}
	a.tcp.strangers.set(strangerKey(flow), c, a.evictStranger)
	return c
}

func (a *Analyzer) evictStranger(c *conn) {
	if c == foreign {
		return
	}
	if !a.env.Past(c.last + greetingTime) {
		a.health.Raise(report.CaptureLimit, track.LimitFlows, a.env.Now,
			"More than %d TCP connections opened within a second, so the start of a session may have been missed", generation)
	}
	a.tcp.held -= c.held()
	a.releaseBacklog(c)
}

func (a *Analyzer) releaseBacklog(c *conn) {
	a.tcp.backlog -= c.backlogSize
	a.env.Stop(&c.timer)
	c.stranger = stranger{dismissed: true}
}

// dismiss marks a connection as foreign.
func (a *Analyzer) dismiss(c *conn) {
	if !c.dismissed {
		a.releaseBacklog(c)
		a.tcp.strangers.set(strangerKey(c.flow), foreign, a.evictStranger)
	}
}

// examine takes bytes of a connection whose game is not known yet.
func (a *Analyzer) examine(c *conn, side int, chunk *capture.Chunk) {
	if c.dismissed {
		return
	}
	c.backlog = append(c.backlog, backlogged{side, *chunk})
	if a.identify(c) {
		return
	}
	size := len(chunk.Data) + backlogOverhead
	if a.tcp.backlog+size > maxBacklog {
		a.shedBacklog()
	}
	if !c.dismissed {
		c.backlog[len(c.backlog)-1].Data = bytes.Clone(chunk.Data)
		c.backlogSize, a.tcp.backlog = c.backlogSize+size, a.tcp.backlog+size
	}
}

// shedBacklog forgets the undecided bytes of all connections. They start afresh
// with their next segment.
func (a *Analyzer) shedBacklog() {
	a.health.Raise(report.CaptureLimit, track.LimitReassembly, a.env.Now,
		"Unrecognised TCP connections filled %d MiB, so the start of a session may have been missed", maxBacklog>>20)
	for _, c := range a.tcp.strangers.values() {
		if c != foreign && len(c.backlog) > 0 {
			a.releaseBacklog(c)
			a.tcp.strangers.remove(strangerKey(c.flow))
		}
	}
}

// adopt hands a connection to its session, with the bytes seen so far.
func (a *Analyzer) adopt(c *conn, app application) {
	if app == nil {
		a.dismiss(c)
		return
	}
	backlog, packets := c.backlog, c.packets
	a.releaseBacklog(c)
	a.tcp.strangers.remove(strangerKey(c.flow))
	a.tcp.known.set(c.flow.Reverse(), halfConn{c, 1})
	a.tcp.known.set(c.flow, halfConn{c, 0})
	c.app, c.timer.Fire = app, func() { a.connTick(c) }
	if c.answered {
		app.established()
	}
	session := app.session()
	session.Touch(&a.env.Now)
	a.claimAll(session.ID, packets)
	if c.handshake && a.options.OnConnection != nil {
		a.options.OnConnection(Connection{At: c.first, Session: session.ID, Flow: c.flow})
	}
	for i := range backlog {
		a.deliver(c, backlog[i].side, &backlog[i].Chunk)
	}
}
