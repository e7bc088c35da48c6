package engine

import "slices"

// maxPieces bounds the work on a connection that trickles in. It lets the largest
// first message of any game arrive a byte at a time.
const maxPieces = 1100

// Verdict is what some bytes say about a protocol.
type Verdict uint8

// The verdicts, from least to most likely.
const (
	No Verdict = iota
	Maybe
	Yes
)

// Head is the latest unbroken run of one side's bytes on a pending connection.
type Head struct {
	Data   []byte
	Exact  bool // it starts at the stream's first byte
	Sliced int  // bytes that the snap length cut from its end
	Closed bool
	total  int // of all the side's runs
}

func (c *Conn) head(side int) Head {
	h := Head{Exact: c.Handshake}
	for i := range c.backlog {
		chunk := &c.backlog[i]
		if chunk.side != side {
			continue
		}
		if chunk.Gap > 0 || h.Sliced > 0 && len(chunk.Data) > 0 {
			h = Head{total: h.total}
		}
		if h.Data == nil {
			h.Data = slices.Clip(chunk.Data)
		} else {
			h.Data = append(h.Data, chunk.Data...)
		}
		h.Sliced += int(chunk.Sliced)
		h.Closed = chunk.Closed || c.ended
		h.total += len(chunk.Data)
	}
	return h
}

// identify adopts or dismisses a connection if its bytes allow, and says so.
func (e *Engine) identify(c *Conn) (decided bool) {
	hopeless := len(c.backlog) > maxPieces
	for side := range 2 {
		head := c.head(side)
		if len(head.Data) == 0 {
			continue
		}
		best := No
		for _, game := range e.games {
			verdict, stream := game.ClaimConn(c, side, head, e.event())
			if verdict == Yes {
				e.adopt(c, stream)
				return true
			}
			best = max(best, verdict)
		}
		hopeless = hopeless || head.total > maxHead || best == No
	}
	if hopeless {
		e.dismiss(c)
	}
	return hopeless
}
