package engine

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

// Conn is one TCP connection. Side 0 sent its first packet.
type Conn struct {
	First capture.Moment
	// Handshake says that the capture has its SYN, so that side 0 is the client.
	Handshake bool

	flow     capture.Flow
	last     time.Duration
	streams  [2]capture.Stream
	isn      uint32
	answered bool
	closed   [2]bool
	stream   Stream // nil until the game is known
	pending

	holes    [2]hole
	hasHoles bool
	early    earlyAnswers
	timer    track.Timer
}

// hole is the wait for missing bytes of one side.
type hole struct {
	deadline time.Duration // or 0
	acked    bool          // the peer has them, so they will not be resent
	ack      uint32
}

type halfConn struct {
	*Conn
	side int
}

type tcpState struct {
	known   flowTable[halfConn]
	pending Cache[capture.Flow, *Conn]
	// foreignCache holds the hashes of recent foreign flows, which are most packets of
	// most captures, to spare them the map.
	foreignCache *[foreignSlots]uint64
	held         int
	backlog      int
	greetingsDue time.Duration // the latest that a watched attempt awaits
	chunk        capture.Chunk
}

// Closed reports whether either side has closed.
func (c *Conn) Closed() bool { return c.closed[0] || c.closed[1] }

// FlowFrom is the direction in which a side sends.
func (c *Conn) FlowFrom(side int) capture.Flow {
	if side == 0 {
		return c.flow
	}
	return c.flow.Reverse()
}

func (c *Conn) held() int { return c.streams[0].Held() + c.streams[1].Held() + c.early.size }

func (e *Engine) past(deadline time.Duration) bool { return e.clock.Now.Clock > deadline }

// enter gives a connection's session the event in hand, and returns the stream.
func (e *Engine) enter(c *Conn) Stream {
	c.stream.Session().Enter(e.event())
	return c.stream
}

func (e *Engine) addSegment(packet *capture.Packet, segment *capture.Segment) {
	hash := hashOf(&segment.Flow)
	half := e.tcp.known.getHashed(&segment.Flow, hash)
	if half.Conn == nil && e.canWait(segment) {
		if e.options.OnPacket != nil {
			e.holdPacket(e.findPending(segment, hash).Conn, segment)
		}
		return
	}
	if half.Conn == nil {
		half = e.findPending(segment, hash)
	}
	if segment.Flags&capture.SYN != 0 {
		half = e.handshake(half, segment)
	} else if half.Conn == nil && len(segment.Payload) > 0 {
		half = halfConn{Conn: e.newPending(segment.Flow)}
	}
	c := half.Conn
	if c == nil || c == foreign {
		return
	}
	c.last = e.clock.Now.Clock
	if c.stream != nil {
		c.stream.Session().Touch(&e.clock.Now)
		e.claim(c.stream.Session().ID, segment)
	} else {
		e.holdPacket(c, segment)
	}
	if e.merge.journey != nil {
		e.sightSegment(c, half.side, segment)
	}
	e.reassemble(c, half.side, packet, segment)
	if c.stream != nil {
		e.signalSegment(c.stream.Session().ID, c, segment)
	}
}

// handshake starts a new connection, unless the SYN repeats or answers this one's.
func (e *Engine) handshake(half halfConn, segment *capture.Segment) halfConn {
	flow := segment.Flow
	isn := segment.Seq
	side := 0
	if segment.Flags&capture.ACK != 0 {
		flow = flow.Reverse()
		isn = segment.Ack - 1
		side = 1
	}
	c := half.Conn
	if c == nil || !c.Handshake || c.isn != isn || half.side != side {
		if c != nil {
			e.supersede(c)
		}
		c = e.newPending(flow)
		c.Handshake, c.isn = true, isn
		c.streams[0].Begin(isn + 1)
		e.offerSYN(c)
	}
	if side == 1 && !c.answered {
		c.establish(segment.Seq + 1)
		if c.attempt != nil {
			e.acceptAttempt(c)
		}
	}
	return halfConn{c, side}
}

func (e *Engine) offerSYN(c *Conn) {
	for _, game := range e.games {
		if stream := game.ClaimSYN(c, e.event()); stream != nil {
			e.adopt(c, stream)
			return
		}
	}
}

// establish takes the server's first sequence number.
func (c *Conn) establish(seq uint32) {
	c.streams[1].Begin(seq)
	c.answered = true
	if c.stream != nil {
		c.stream.Established()
	}
}

func (e *Engine) reassemble(c *Conn, side int, packet *capture.Packet, segment *capture.Segment) {
	held := c.held()
	other := 1 - side
	now := e.clock.Now
	speaks := len(segment.Payload) > 0 || segment.Missing > 0 || segment.Flags&capture.FIN != 0
	if !c.streams[side].Started() && isKeepaliveProbe(segment) {
		speaks = false
	}
	acknowledges := segment.Flags&(capture.ACK|capture.RST) == capture.ACK
	if acknowledges && c.Handshake && !c.answered && side == 0 {
		c.establish(segment.Ack) // the capture lacks the SYN's answer
	}
	if len(c.early.chunks) > 0 && e.past(c.early.deadline) {
		e.giveUpOnRequest(c)
	}
	if speaks && acknowledges && e.holdEarly(c, side, packet, segment) {
		e.reviewHoles(c, held)
		return
	}
	if acknowledges && c.streams[other].Lacks(segment.Ack) {
		// What this side says next may answer the missing bytes, so they go first.
		h := &c.holes[other]
		switch {
		case speaks:
			c.streams[other].SkipTo(segment.Ack, now, e.deliverer(c, other))
		case h.acked:
			h.ack = segment.Ack
		default:
			h.ack = segment.Ack
			h.acked = true
			h.deadline = now.Clock + ackPatience
			c.hasHoles = true
		}
	}
	if speaks {
		seq := segment.Seq
		if segment.Flags&capture.SYN != 0 {
			seq++
		}
		e.tcp.chunk = capture.ChunkOf(packet, segment, now)
		c.streams[side].Add(seq, &e.tcp.chunk, func(chunk *capture.Chunk) { e.deliver(c, side, chunk) })
		if len(c.early.chunks) > 0 {
			e.releaseEarly(c)
		}
	}
	if segment.Flags&capture.RST != 0 {
		e.flush(c)
		e.closeSide(c, side, true, now)
	}
	if c.hasHoles || held+c.held() > 0 {
		e.reviewHoles(c, held)
	}
}

// isKeepaliveProbe knows the byte that Windows and BSD send from before the stream's
// next one. A message of one byte would be pushed.
func isKeepaliveProbe(s *capture.Segment) bool {
	return len(s.Payload)+int(s.Missing) == 1 && s.Flags&(capture.SYN|capture.FIN|capture.PSH) == 0
}

func (e *Engine) deliverer(c *Conn, side int) func(*capture.Chunk) {
	return func(chunk *capture.Chunk) { e.deliver(c, side, chunk) }
}

func (e *Engine) deliver(c *Conn, side int, chunk *capture.Chunk) {
	if c.stream == nil {
		e.examine(c, side, chunk)
		return
	}
	e.enter(c).Deliver(side, chunk)
	if chunk.Closed {
		e.closeSide(c, side, false, chunk.At)
	}
}

func (e *Engine) closeSide(c *Conn, side int, reset bool, at capture.Moment) {
	if c.stream == nil {
		if c.attempt != nil {
			e.closeAttempt(c, side, at)
		}
		// A short message may be known only by the close that follows it.
		c.ended = true
		if len(c.backlog) == 0 || !e.identify(c) || c.stream == nil {
			e.dismiss(c)
			return
		}
	}
	if c.closed[side] {
		return
	}
	c.closed[side] = true
	e.enter(c).Close(side, reset, at)
	e.sink.Wake(&c.timer, c.last+connLinger)
	if e.options.OnConnection != nil {
		client := c.stream.ClientSide()
		e.options.OnConnection(Connection{At: at, Session: c.stream.Session().ID, Flow: c.FlowFrom(client), Closed: true, ByServer: side != client})
	}
}

// flush gives up on every hole.
func (e *Engine) flush(c *Conn) {
	e.giveUpOnRequest(c)
	for side := range c.streams {
		if c.holes[side].acked {
			c.streams[side].SkipTo(c.holes[side].ack, e.clock.Now, e.deliverer(c, side))
		}
		c.streams[side].Flush(e.deliverer(c, side))
	}
}

// reviewHoles brings budgets and deadlines up to date after the streams changed.
func (e *Engine) reviewHoles(c *Conn, heldBefore int) {
	switch {
	case c.stream == nil && (c.held() > maxHead || e.tcp.held > maxHeld/2):
		e.flush(c)
	case e.tcp.held+c.held()-heldBefore > maxHeld:
		e.health.Raise(report.CaptureLimit, track.LimitReassembly, e.clock.Now,
			"%d MiB waited behind holes in TCP streams, so some resends were not awaited", maxHeld>>20)
		e.flush(c)
	}
	e.tcp.held += c.held() - heldBefore
	if c.hasHoles = len(c.early.chunks) > 0; c.hasHoles && c.stream != nil {
		e.sink.Wake(&c.timer, c.early.deadline)
	}
	for side := range c.holes {
		h, stream := &c.holes[side], &c.streams[side]
		if h.acked && !stream.Lacks(h.ack) || !h.acked && stream.Held() == 0 {
			*h = hole{}
		}
		if h.deadline == 0 && stream.Held() > 0 {
			h.deadline = e.clock.Now.Clock + holePatience
		}
		if h.deadline != 0 {
			c.hasHoles = true
			if c.stream != nil {
				e.sink.Wake(&c.timer, h.deadline)
			}
		}
	}
	if c.stream != nil {
		c.stream.SetWaiting(c.hasHoles)
	}
}

func (e *Engine) connTick(c *Conn) {
	held := c.held()
	if e.past(c.early.deadline) {
		e.giveUpOnRequest(c)
	}
	for side, h := range c.holes {
		switch {
		case h.deadline == 0 || !e.past(h.deadline):
		case h.acked:
			c.streams[side].SkipTo(h.ack, c.stream.Session().Last, e.deliverer(c, side))
		default:
			c.streams[side].Flush(e.deliverer(c, side))
		}
	}
	e.reviewHoles(c, held)
	if !c.Closed() {
		return
	}
	if e.past(c.last + connLinger) {
		e.forgetConn(c)
	} else {
		e.sink.Wake(&c.timer, c.last+connLinger)
	}
}

// settle delivers whatever a connection still holds.
func (e *Engine) settle(c *Conn) {
	held := c.held()
	e.flush(c)
	e.reviewHoles(c, held)
}

func (e *Engine) supersede(c *Conn) {
	if c == foreign {
		return
	}
	e.settle(c)
	if c.stream == nil {
		e.dismiss(c)
		return
	}
	e.enter(c).Supersede()
	e.forgetConn(c)
}

func (e *Engine) forgetConn(c *Conn) {
	if e.tcp.known.get(&c.flow).Conn == c {
		e.settle(c)
		e.tcp.known.remove(c.flow)
		e.tcp.known.remove(c.flow.Reverse())
	}
	e.sink.Stop(&c.timer)
}

func (e *Engine) finishTCP() {
	conns := slices.DeleteFunc(e.tcp.pending.Values(), func(c *Conn) bool { return c == foreign })
	for _, entry := range e.tcp.known.entries {
		if entry.value.side == 0 {
			conns = append(conns, entry.value.Conn)
		}
	}
	slices.SortFunc(conns, func(a, b *Conn) int { return cmp.Compare(a.First.Packet, b.First.Packet) })
	for _, c := range conns {
		// A session that was recognised after the connection's last bytes may own it.
		e.settle(c)
		if c.stream == nil && len(c.backlog) > 0 {
			c.ended = true
			e.identify(c)
		}
	}
}
