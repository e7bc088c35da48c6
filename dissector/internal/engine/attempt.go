package engine

import (
	"hash/fnv"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Bouncer is a Route or a Stream that hears of ICMP errors: a Route about any of
// its datagrams, and a Stream about its SYN.
type Bouncer interface {
	// Bounce returns the session that the error belongs to.
	Bounce(why capture.Bounce, event track.Event) (session int)
}

// Attempt says how to judge a connection to a game's default port that never gets
// any content, and so no session.
type Attempt struct {
	Game    string
	Timeout time.Duration // for the answer to the SYN
	// Greeting, if set, is how long an open connection may stay without a byte.
	Greeting time.Duration
}

type attempt struct {
	Attempt
	drops    uint32
	accepted bool        // the capture has both the SYN and its answer
	raised   report.Code // what stands against it
}

// WatchAttempt reports a pending connection that is refused, unanswered or mute.
func (h *Host) WatchAttempt(c *Conn, rules Attempt) {
	e := h.engine
	c.attempt = &attempt{Attempt: rules, drops: e.health.drops}
	c.timer.Fire = func(track.Event) { e.expireAttempt(c) }
	e.sink.Wake(&c.timer, c.First.Clock+rules.Timeout)
}

// attemptSubject folds one machine's attempts, whatever their source ports.
func (c *Conn) attemptSubject() uint64 {
	flow := c.flow
	flow.Src.Port = 0
	hash := fnv.New64a()
	hash.Write([]byte(flow.Src.String() + flow.Dst.String()))
	return hash.Sum64()
}

// failAttempt takes a format for the client, the server and the game, in that order.
func (e *Engine) failAttempt(c *Conn, code report.Code, at capture.Moment, format, advice string) {
	if a := c.attempt; a.raised == "" {
		a.raised = code
		e.signalOpening(0, c)
		e.health.Raise(code, c.attemptSubject(), at, format, c.flow.Src, c.flow.Dst, a.Game)
		if advice != "" {
			e.health.Advise(code, c.attemptSubject(), advice)
		}
	}
}

func (e *Engine) expireAttempt(c *Conn) {
	switch a := c.attempt; {
	case a == nil || a.drops != e.health.drops:
	case !c.answered:
		e.failAttempt(c, report.ConnectTimeout, c.First, "The client at %s had no answer from %s, %s's port, for "+wholeSeconds(a.Timeout), "")
	case a.accepted && a.Greeting > 0 && !c.hasHoles:
		e.failAttempt(c, report.ConnectTimeout, c.First, "The client at %s connected to %s, %s's port, and neither end sent a byte for "+
			wholeSeconds(a.Greeting)+": the client may be waiting for a greeting", track.GreetingAdvice)
	}
}

func wholeSeconds(d time.Duration) string { return prose.Number(int64(d/time.Second)) + " s" }

// acceptAttempt takes the answer to the SYN.
func (e *Engine) acceptAttempt(c *Conn) {
	if a := c.attempt; a.Greeting > 0 && c.First.Packet != e.clock.Now.Packet {
		a.accepted = true
		e.tcp.greetingsDue = e.clock.Now.Clock + a.Greeting
		e.sink.Stop(&c.timer)
		e.sink.Wake(&c.timer, e.tcp.greetingsDue)
	}
}

// hearAttempt takes bytes or a close. Once there is content, it is for a session to
// judge the connection, or else it is no game's.
func (e *Engine) hearAttempt(c *Conn, side int, chunk *capture.Chunk) {
	if len(chunk.Data) == 0 && chunk.Gap == 0 && chunk.Sliced == 0 {
		e.closeAttempt(c, side, chunk.At)
		return
	}
	if a := c.attempt; a.raised != "" && c.answered {
		e.health.Retract(a.raised, c.attemptSubject())
	}
	c.attempt = nil
}

func (e *Engine) closeAttempt(c *Conn, side int, at capture.Moment) {
	e.sink.Stop(&c.timer)
	switch a := c.attempt; {
	case side == 0:
		a.accepted = false // the server's close now only follows the client's
	case !c.answered:
		e.bounceAttempt(c, capture.PortClosed, at)
	case a.accepted && a.drops == e.health.drops && !c.hasHoles:
		e.failAttempt(c, report.ConnectRefused, at, "The client at %s connected to %s, %s's port, and the server hung up before either had sent a byte", "")
	}
}

func (e *Engine) bounceAttempt(c *Conn, why capture.Bounce, at capture.Moment) {
	e.failAttempt(c, report.ConnectRefused, at, "The client at %s could not reach %s, %s's port: "+track.BounceText(why), track.BounceAdvice(why))
}

// addBounce hands an ICMP error to whoever has the flow that it quotes.
func (e *Engine) addBounce(segment *capture.Segment) {
	why := segment.Quote.Bounce
	if why == capture.NoBounce {
		return
	}
	var owner any
	var c *Conn
	if segment.Quote.TCP {
		c = e.tcp.known.get(&segment.Flow).Conn
		if c == nil {
			c, _ = e.tcp.pending.Get(pendingKey(segment.Flow))
		}
		// TCP itself heeds such an error only while it connects.
		if c == nil || !c.Handshake || c.answered || c.flow != segment.Flow || c.isn != segment.Seq {
			return
		}
		if c.attempt != nil {
			e.bounceAttempt(c, why, e.clock.Now)
		}
		owner = c.stream
	} else {
		owner = e.routes.get(&segment.Flow)
	}
	if bouncer, hears := owner.(Bouncer); hears {
		session := bouncer.Bounce(why, e.event())
		e.claim(session, segment)
		e.signalSegment(session, c, segment)
	}
}
