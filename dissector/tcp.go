package dissector

import (
	"cmp"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

const (
	// maxHeld bounds the bytes that wait behind holes, over all connections.
	maxHeld = 32 << 20
	// ackPatience allows for an acknowledgement that was captured before its data.
	ackPatience = 200 * time.Millisecond
	// holePatience is how long a resend is awaited when nothing is acknowledged.
	holePatience = 10 * time.Second
	// connLinger keeps a closed connection for its last acknowledgements.
	connLinger = 3 * time.Second
)

// application reads the bytes of a connection that belongs to a session.
type application interface {
	session() *track.Session
	clientSide() int
	established()
	deliver(side int, chunk *capture.Chunk)
	close(side int, reset bool, at capture.Moment)
	// setWaiting says whether bytes are held back behind a hole.
	setWaiting(bool)
	// supersede says that a new connection has taken the same ports.
	supersede()
}

// conn is one TCP connection. Side 0 sent its first packet.
type conn struct {
	flow      capture.Flow
	first     capture.Moment
	last      time.Duration
	streams   [2]capture.Stream
	isn       uint32
	handshake bool
	answered  bool
	closed    [2]bool
	app       application // nil until the game is known
	stranger

	holes    [2]hole
	hasHoles bool
	timer    track.Timer
}

// hole is the wait for missing bytes of one side.
type hole struct {
	deadline time.Duration // or 0
	acked    bool          // the peer has them, so they will not be resent
	ack      uint32
}

type halfConn struct {
	*conn
	side int
}

type tcpState struct {
	known     flowTable[halfConn]
	strangers fading[capture.Flow, *conn]
	// ignored holds the hashes of recent foreign flows, which are most packets of
	// most captures, to spare them the map.
	ignored *[ignoredSlots]uint64
	held    int
	backlog int
	chunk   capture.Chunk
}

func (c *conn) flowFrom(side int) capture.Flow {
	if side == 0 {
		return c.flow
	}
	return c.flow.Reverse()
}

func (c *conn) held() int { return c.streams[0].Held() + c.streams[1].Held() }

func (a *Analyzer) segment(packet *capture.Packet, segment *capture.Segment) {
	hash := hashOf(&segment.Flow)
	half := a.tcp.known.getHashed(&segment.Flow, hash)
	if half.conn == nil {
		half = a.findStranger(segment, hash)
	}
	if segment.Flags&capture.SYN != 0 {
		half = a.handshake(half, segment)
	} else if half.conn == nil && len(segment.Payload) > 0 {
		half = halfConn{conn: a.newStranger(segment.Flow)}
	}
	c := half.conn
	if c == nil || c == foreign {
		return
	}
	if c.last = a.env.Now.Clock; c.app != nil {
		c.app.session().Touch(&a.env.Now)
		a.claim(c.app.session().ID, segment)
	} else if len(c.packets) < maxStrangerPackets {
		c.packets = a.packetsOf(c.packets, segment)
	}
	a.reassemble(c, half.side, packet, segment)
}

// handshake starts a new connection, unless the SYN repeats or answers this one's.
func (a *Analyzer) handshake(half halfConn, segment *capture.Segment) halfConn {
	flow, isn, side := segment.Flow, segment.Seq, 0
	if segment.Flags&capture.ACK != 0 {
		flow, isn, side = flow.Reverse(), segment.Ack-1, 1
	}
	c := half.conn
	if c == nil || !c.handshake || c.isn != isn || half.side != side {
		if c != nil {
			a.supersede(c)
		}
		c = a.newStranger(flow)
		c.handshake, c.isn = true, isn
		c.streams[0].Begin(isn + 1)
		a.expectControl(c)
	}
	if side == 1 && !c.answered {
		c.establish(segment.Seq + 1)
	}
	return halfConn{c, side}
}

// establish takes the server's first sequence number.
func (c *conn) establish(seq uint32) {
	c.streams[1].Begin(seq)
	if c.answered = true; c.app != nil {
		c.app.established()
	}
}

func (a *Analyzer) reassemble(c *conn, side int, packet *capture.Packet, segment *capture.Segment) {
	held, other, now := c.held(), 1-side, a.env.Now
	speaks := len(segment.Payload) > 0 || segment.Missing > 0 || segment.Flags&capture.FIN != 0
	acknowledges := segment.Flags&(capture.ACK|capture.RST) == capture.ACK
	if acknowledges && c.handshake && !c.answered && side == 0 {
		c.establish(segment.Ack) // the capture lacks the SYN's answer
	}
	if acknowledges && c.streams[other].Lacks(segment.Ack) {
		// What this side says next may answer the missing bytes, so they go first.
		if h := &c.holes[other]; speaks {
			c.streams[other].SkipTo(segment.Ack, now, a.deliverer(c, other))
		} else if h.ack = segment.Ack; !h.acked {
			h.acked, h.deadline, c.hasHoles = true, now.Clock+ackPatience, true
		}
	}
	if speaks {
		seq := segment.Seq
		if segment.Flags&capture.SYN != 0 {
			seq++
		}
		a.tcp.chunk = capture.ChunkOf(packet, segment, now)
		c.streams[side].Add(seq, &a.tcp.chunk, func(chunk *capture.Chunk) { a.deliver(c, side, chunk) })
	}
	if segment.Flags&capture.RST != 0 {
		a.flush(c)
		a.closeSide(c, side, true, now)
	}
	if c.hasHoles || held+c.held() > 0 {
		a.reviewHoles(c, held)
	}
}

func (a *Analyzer) deliverer(c *conn, side int) func(*capture.Chunk) {
	return func(chunk *capture.Chunk) { a.deliver(c, side, chunk) }
}

func (a *Analyzer) deliver(c *conn, side int, chunk *capture.Chunk) {
	if c.app == nil {
		a.examine(c, side, chunk)
		return
	}
	if c.app.deliver(side, chunk); chunk.Closed {
		a.closeSide(c, side, false, chunk.At)
	}
}

func (a *Analyzer) closeSide(c *conn, side int, reset bool, at capture.Moment) {
	if c.app == nil {
		// A legacy refusal is known by the close that follows it.
		if c.ended = true; len(c.backlog) == 0 || !a.identify(c) || c.app == nil {
			a.dismiss(c)
			return
		}
	}
	if c.closed[side] {
		return
	}
	c.closed[side] = true
	c.app.close(side, reset, at)
	a.env.Wake(&c.timer, c.last+connLinger)
	if a.options.OnConnection != nil {
		client := c.app.clientSide()
		a.options.OnConnection(Connection{At: at, Session: c.app.session().ID, Flow: c.flowFrom(client), Closed: true, ByServer: side != client})
	}
}

// flush gives up on every hole.
func (a *Analyzer) flush(c *conn) {
	for side := range c.streams {
		if c.holes[side].acked {
			c.streams[side].SkipTo(c.holes[side].ack, a.env.Now, a.deliverer(c, side))
		}
		c.streams[side].Flush(a.deliverer(c, side))
	}
}

// reviewHoles brings budgets and deadlines up to date after the streams changed.
func (a *Analyzer) reviewHoles(c *conn, heldBefore int) {
	switch {
	case c.app == nil && (c.held() > maxHead || a.tcp.held > maxHeld/2):
		a.flush(c)
	case a.tcp.held+c.held()-heldBefore > maxHeld:
		a.health.Raise(report.CaptureLimit, track.LimitReassembly, a.env.Now,
			"%d MiB waited behind holes in TCP streams, so some resends were not awaited", maxHeld>>20)
		a.flush(c)
	}
	a.tcp.held += c.held() - heldBefore
	c.hasHoles = false
	for side := range c.holes {
		h, stream := &c.holes[side], &c.streams[side]
		if h.acked && !stream.Lacks(h.ack) || !h.acked && stream.Held() == 0 {
			*h = hole{}
		}
		if h.deadline == 0 && stream.Held() > 0 {
			h.deadline = a.env.Now.Clock + holePatience
		}
		if h.deadline != 0 {
			if c.hasHoles = true; c.app != nil {
				a.env.Wake(&c.timer, h.deadline)
			}
		}
	}
	if c.app != nil {
		c.app.setWaiting(c.hasHoles)
	}
}

func (a *Analyzer) connTick(c *conn) {
	held := c.held()
	for side, h := range c.holes {
		switch {
		case h.deadline == 0 || !a.env.Past(h.deadline):
		case h.acked:
			c.streams[side].SkipTo(h.ack, c.app.session().Last, a.deliverer(c, side))
		default:
			c.streams[side].Flush(a.deliverer(c, side))
		}
	}
	a.reviewHoles(c, held)
	if !c.closed[0] && !c.closed[1] {
		return
	}
	if a.env.Past(c.last + connLinger) {
		a.forgetConn(c)
	} else {
		a.env.Wake(&c.timer, c.last+connLinger)
	}
}

// settle delivers whatever a connection still holds.
func (a *Analyzer) settle(c *conn) {
	held := c.held()
	a.flush(c)
	a.reviewHoles(c, held)
}

func (a *Analyzer) supersede(c *conn) {
	if c == foreign {
		return
	}
	if a.settle(c); c.app == nil {
		a.dismiss(c)
		return
	}
	c.app.supersede()
	a.forgetConn(c)
}

func (a *Analyzer) forgetConn(c *conn) {
	if a.tcp.known.get(&c.flow).conn == c {
		a.settle(c)
		a.tcp.known.remove(c.flow)
		a.tcp.known.remove(c.flow.Reverse())
	}
	a.env.Stop(&c.timer)
}

func (a *Analyzer) finishTCP() {
	conns := slices.DeleteFunc(a.tcp.strangers.values(), func(c *conn) bool { return c == foreign })
	for _, entry := range a.tcp.known.entries {
		if entry.value.side == 0 {
			conns = append(conns, entry.value.conn)
		}
	}
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.first.Packet, b.first.Packet) })
	for _, c := range conns {
		// A match that was recognised after the connection's last bytes may own it.
		if a.settle(c); c.app == nil && len(c.backlog) > 0 {
			c.ended = true
			a.identify(c)
		}
	}
}
