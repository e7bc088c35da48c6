package engine

import (
	"bytes"
	"time"

	"playtap/capture"
)

// requestPatience is how far two taps may put an answer ahead of its request.
const requestPatience = 20 * time.Millisecond

// earlyAnswers are segments of one side that acknowledge bytes which the capture has
// not shown yet. They wait for those, since they may answer them.
type earlyAnswers struct {
	chunks   []earlyChunk
	side     int
	size     int
	deadline time.Duration
}

type earlyChunk struct {
	capture.Chunk
	seq, ack uint32
}

// holdEarly reports whether the segment has to wait. A merge has its own order.
func (e *Engine) holdEarly(c *Conn, side int, packet *capture.Packet, segment *capture.Segment) bool {
	early := &c.early
	if e.merge.journey != nil || segment.Flags&capture.SYN != 0 || !c.streams[1-side].Awaits(segment.Ack) {
		return false
	}
	if len(early.chunks) == 0 {
		early.side, early.deadline = side, e.clock.Now.Clock+requestPatience
	} else if early.side != side {
		e.giveUpOnRequest(c) // each waits for the other
		return false
	}
	chunk := capture.ChunkOf(packet, segment, e.clock.Now)
	chunk.Data = bytes.Clone(chunk.Data)
	early.chunks = append(early.chunks, earlyChunk{chunk, segment.Seq, segment.Ack})
	early.size += len(chunk.Data) + HeldOverhead
	return true
}

// releaseEarly delivers the answers whose requests have come.
func (e *Engine) releaseEarly(c *Conn) {
	requests := &c.streams[1-c.early.side]
	if requests.Held() > 0 {
		e.giveUpOnRequest(c) // the other tap is past them
	}
	for len(c.early.chunks) > 0 && !requests.Awaits(c.early.chunks[0].ack) {
		c.early.chunks[0].At = e.clock.Now
		e.deliverEarly(c)
	}
}

// giveUpOnRequest takes the awaited bytes for missed by the capture.
func (e *Engine) giveUpOnRequest(c *Conn) {
	other := 1 - c.early.side
	for len(c.early.chunks) > 0 {
		if next := c.early.chunks[0]; c.streams[other].Lacks(next.ack) {
			c.streams[other].SkipTo(next.ack, next.At, e.deliverer(c, other))
		}
		e.deliverEarly(c)
	}
}

func (e *Engine) deliverEarly(c *Conn) {
	early := &c.early
	next := &early.chunks[0]
	early.chunks = early.chunks[1:]
	early.size -= len(next.Data) + HeldOverhead
	c.streams[early.side].Add(next.seq, &next.Chunk, e.deliverer(c, early.side))
}
