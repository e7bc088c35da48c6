package dissector

import "playtap/capture"

// inbox holds the stream bytes that make no whole message yet, and remembers the
// packets that they came from. Whole messages are read from the packet itself.
type inbox struct {
	data     []byte
	spans    []Span
	own      []byte
	borrowed bool // data is part of the chunk in hand
	skip     int  // bytes to pass over first: the rest of a message that was cut
}

func (in *inbox) add(chunk *capture.Chunk) {
	skipped := min(in.skip, len(chunk.Data))
	in.skip -= skipped
	if chunk.Skip(skipped); len(chunk.Data) == 0 {
		return
	}
	in.spans = append(in.spans, spanOf(chunk))
	if in.borrowed = len(in.data) == 0; in.borrowed {
		in.data = chunk.Data
	} else {
		in.own = append(in.data, chunk.Data...)
		in.data = in.own
	}
}

// keep must be called before the chunk's bytes are reused.
func (in *inbox) keep() {
	if in.borrowed || len(in.data) < len(in.own) {
		in.own = append(in.own[:0], in.data...)
		in.data, in.borrowed = in.own, false
	}
}

func (in *inbox) drop(n int) {
	in.data = in.data[n:]
	whole := 0
	for ; whole < len(in.spans) && int(in.spans[whole].Length) <= n; whole++ {
		n -= int(in.spans[whole].Length)
	}
	if whole > 0 {
		in.spans = in.spans[:copy(in.spans, in.spans[whole:])]
	}
	if n > 0 {
		first := &in.spans[0]
		if first.Length -= int32(n); first.Offset >= 0 {
			first.Offset, first.Position = first.Offset+int32(n), first.Position+int64(n)
		}
	}
}

// spansOf appends the spans of the first n bytes.
func (in *inbox) spansOf(out []Span, n int) []Span {
	for i := 0; n > 0; i++ {
		span := in.spans[i]
		span.Length = min(span.Length, int32(n))
		out, n = append(out, span), n-int(span.Length)
	}
	return out
}
