package engine

import "playtap/capture"

// Inbox holds the stream bytes that make no whole message yet, and remembers the
// packets that they came from. Whole messages are read from the packet itself.
type Inbox struct {
	Data     []byte
	spans    []Span
	taken    []Span // of the latest Fill
	own      []byte
	borrowed bool // Data is part of the chunk in hand
	Skip     int  // bytes to pass over first: the rest of a message that was cut
}

// Add takes the next bytes.
func (in *Inbox) Add(chunk *capture.Chunk) {
	skipped := min(in.Skip, len(chunk.Data))
	in.Skip -= skipped
	chunk.Skip(skipped)
	if len(chunk.Data) == 0 {
		return
	}
	in.spans = append(in.spans, spanOf(chunk))
	in.borrowed = len(in.Data) == 0
	if in.borrowed {
		in.Data = chunk.Data
	} else {
		in.own = append(in.Data, chunk.Data...)
		in.Data = in.own
	}
}

// Keep must be called before the chunk's bytes are reused.
func (in *Inbox) Keep() {
	if in.borrowed || len(in.Data) < len(in.own) {
		in.own = append(in.own[:0], in.Data...)
		in.Data, in.borrowed = in.own, false
	}
}

// Drop passes over the first n bytes.
func (in *Inbox) Drop(n int) {
	in.Data = in.Data[n:]
	whole := 0
	for ; whole < len(in.spans) && int(in.spans[whole].Length) <= n; whole++ {
		n -= int(in.spans[whole].Length)
	}
	if whole > 0 {
		in.spans = in.spans[:copy(in.spans, in.spans[whole:])]
	}
	if n > 0 {
		first := &in.spans[0]
		first.Length -= int32(n)
		if first.Offset >= 0 {
			first.Offset, first.Position = first.Offset+int32(n), first.Position+int64(n)
		}
	}
}

// Fill makes the first n bytes those of a message that was completed at a moment.
func (in *Inbox) Fill(message *Message, n int, at capture.Moment) {
	message.At = at
	message.TCP = true
	message.Data = in.Data[:n]
	in.taken = in.taken[:0]
	for i := 0; n > 0; i++ {
		span := in.spans[i]
		span.Length = min(span.Length, int32(n))
		in.taken = append(in.taken, span)
		n -= int(span.Length)
	}
	message.Spans = in.taken
}
