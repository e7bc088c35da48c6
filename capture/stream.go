package capture

import (
	"bytes"
	"container/heap"
)

// maxSequenceJump is the furthest a segment may lie from the expected one. It
// is TCP's largest window; anything beyond belongs to another connection.
const maxSequenceJump = 1 << 30

// heldOverhead is what a held chunk costs beyond its bytes.
const heldOverhead = 160

// Chunk is a run of stream bytes from one packet.
type Chunk struct {
	Data []byte // valid only during the call that delivers it
	// At is when the bytes became readable: their own packet's moment, or that
	// of the resend which filled the hole before them.
	At Moment
	// Packet and Offset say where Data lies, and Position where that is in the
	// uncompressed input. Offset and Position are -1 for reassembled fragments.
	Packet, Position int64
	Offset           int32
	// Gap counts bytes before Data that are in no captured packet, and Sliced
	// those after it that the snap length cut off.
	Gap, Sliced int32
	Seq         uint32 // of Data, once a Stream delivers it
	Closed      bool   // a FIN follows
}

// ChunkOf describes the payload of a packet.
func ChunkOf(p *Packet, s *Segment, at Moment) Chunk {
	chunk := Chunk{Data: s.Payload, At: at, Packet: p.Number, Position: -1, Offset: -1, Sliced: s.Missing}
	if s.Fragments == nil {
		chunk.Offset, chunk.Position = s.Offset, p.Offset+int64(s.Offset)
	}
	chunk.Closed = s.Kind == TCP && s.Flags&FIN != 0
	return chunk
}

// Skip drops the first n bytes of Data.
func (c *Chunk) Skip(n int) {
	c.Data = c.Data[n:]
	if c.Offset >= 0 {
		c.Offset += int32(n)
		c.Position += int64(n)
	}
}

// Stream puts one direction of a TCP connection in order and delivers each byte
// once. The zero value joins the stream at the first segment that it is given.
//
// It waits behind a hole until told to give up, which gopacket's assembler
// cannot do for a single connection.
type Stream struct {
	next     uint32 // the first sequence number not yet delivered
	started  bool
	closed   bool
	held     heldChunks
	heldSize int
}

// Begin sets the sequence number of the first byte, as a SYN announces it.
func (s *Stream) Begin(seq uint32) {
	if !s.started {
		s.next, s.started = seq, true
	}
}

// Add takes the chunk that starts at seq, and delivers whatever is now in order.
func (s *Stream) Add(seq uint32, chunk *Chunk, deliver func(*Chunk)) {
	s.Begin(seq)
	ahead := int32(seq - s.next)
	switch {
	case s.closed || ahead > maxSequenceJump:
	case len(chunk.Data) == 0 && chunk.Sliced == 0 && !chunk.Closed:
		// A bare ACK is never delivered, so holding it would swallow the gap before it.
	case ahead > 0:
		held := &heldChunk{seq, *chunk}
		held.Data = bytes.Clone(chunk.Data)
		heap.Push(&s.held, held)
		s.heldSize += len(held.Data) + heldOverhead
	default:
		s.emit(seq, chunk, deliver)
		if s.canRelease() {
			s.release(chunk.At, 0, deliver)
		}
	}
}

// Started reports whether the stream knows where it stands.
func (s *Stream) Started() bool { return s.started }

// Awaits reports whether the peer acknowledges what may yet come in order.
func (s *Stream) Awaits(ack uint32) bool {
	ahead := int32(ack - s.next)
	return s.started && !s.closed && len(s.held) == 0 && ahead > 0 && ahead <= maxSequenceJump
}

// Held is the memory taken by bytes that wait behind a hole.
func (s *Stream) Held() int { return s.heldSize }

// Lacks reports whether the peer's acknowledgement covers undelivered bytes.
// Those will never be resent.
func (s *Stream) Lacks(ack uint32) bool {
	ahead := int32(ack - s.next)
	// One number may be a FIN that the capture missed, which is no data.
	return s.started && !s.closed && ahead <= maxSequenceJump && (ahead > 1 || ahead == 1 && len(s.held) > 0)
}

// SkipTo gives up on the holes before ack. A gap at the end is dated at.
func (s *Stream) SkipTo(ack uint32, at Moment, deliver func(*Chunk)) {
	for len(s.held) > 0 && int32(ack-s.held[0].seq) >= 0 {
		s.skipHole(deliver)
	}
	if s.Lacks(ack) {
		gap := Chunk{At: at, Packet: at.Packet, Gap: int32(ack - s.next), Offset: -1, Position: -1}
		s.next = ack
		deliver(&gap)
	}
}

// Flush gives up on every hole.
func (s *Stream) Flush(deliver func(*Chunk)) {
	for len(s.held) > 0 {
		s.skipHole(deliver)
	}
}

func (s *Stream) skipHole(deliver func(*Chunk)) {
	gap := int32(s.held[0].seq - s.next)
	s.next = s.held[0].seq
	s.release(Moment{}, gap, deliver)
}

func (s *Stream) canRelease() bool {
	return len(s.held) > 0 && (s.closed || int32(s.held[0].seq-s.next) <= 0)
}

// release delivers the held chunks that are in order, dated no earlier than
// since. Where they overlap the earliest packet wins, so that the dates do not
// depend on how resends were cut.
func (s *Stream) release(since Moment, gap int32, deliver func(*Chunk)) {
	var ready byArrival
	for {
		for s.canRelease() {
			heap.Push(&ready, heap.Pop(&s.held))
		}
		if ready.Len() == 0 {
			return
		}
		held := heap.Pop(&ready).(*heldChunk)
		s.heldSize -= len(held.Data) + heldOverhead
		if held.At.Packet < since.Packet {
			held.At = since
		}
		held.Gap, gap = gap, 0
		if !s.closed && s.emit(held.seq, &held.Chunk, deliver) {
			since = held.At
		}
	}
}

// emit delivers the part of chunk that is new, and reports whether there is one.
func (s *Stream) emit(seq uint32, chunk *Chunk, deliver func(*Chunk)) bool {
	old, size := int64(s.next-seq), int64(len(chunk.Data))+int64(chunk.Sliced)
	if old > size || old == size && !chunk.Closed {
		return false
	}
	captured := min(int(old), len(chunk.Data))
	chunk.Skip(captured)
	chunk.Seq = s.next
	chunk.Sliced -= int32(int(old) - captured)
	s.next, s.closed = seq+uint32(size), chunk.Closed
	deliver(chunk)
	return true
}

type heldChunk struct {
	seq uint32
	Chunk
}

// heldChunks is a heap ordered by sequence number.
type heldChunks []*heldChunk

func (h heldChunks) Len() int           { return len(h) }
func (h heldChunks) Less(i, j int) bool { return int32(h[i].seq-h[j].seq) < 0 }
func (h heldChunks) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *heldChunks) Push(x any)        { *h = append(*h, x.(*heldChunk)) }

func (h *heldChunks) Pop() any {
	last := len(*h) - 1
	chunk := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return chunk
}

// byArrival is a heap ordered by packet number.
type byArrival struct{ heldChunks }

func (h byArrival) Less(i, j int) bool { return h.heldChunks[i].Packet < h.heldChunks[j].Packet }
