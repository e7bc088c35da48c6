package capture_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
)

// transcript shows a gap as ?, a sliced byte as _ and a FIN as $.
type transcript struct {
	capture.Stream
	text strings.Builder
	last capture.Chunk
}

func (t *transcript) deliver(c *capture.Chunk) {
	t.text.WriteString(strings.Repeat("?", int(c.Gap)) + string(c.Data) + strings.Repeat("_", int(c.Sliced)))
	if c.Closed {
		t.text.WriteString("$")
	}
	t.last = *c
}

// add takes a segment written in the same way.
func (t *transcript) add(seq uint32, text string) {
	text, closed := strings.CutSuffix(text, "$")
	t.Add(seq, &capture.Chunk{Data: []byte(strings.TrimRight(text, "_")), Sliced: int32(strings.Count(text, "_")), Closed: closed}, t.deliver)
}

func (t *transcript) ack(seq uint32) {
	if t.Lacks(seq) {
		t.SkipTo(seq, capture.Moment{}, t.deliver)
	}
}

func TestStream(t *testing.T) {
	for _, test := range []struct {
		name, want string
		play       func(*transcript)
	}{
		{"joins midway", "cd", func(s *transcript) { s.add(2, "cd"); s.add(0, "ab") }},
		{"starts at the SYN", "abcd", func(s *transcript) { s.Begin(0); s.add(2, "cd"); s.Begin(9); s.add(0, "ab") }},
		{"flush", "a??d?f", func(s *transcript) { s.add(0, "a"); s.add(5, "f"); s.add(3, "d"); s.Flush(s.deliver) }},
		{"acknowledged hole", "a?cde", func(s *transcript) { s.add(0, "a"); s.add(2, "c"); s.add(4, "e"); s.ack(3); s.add(3, "d") }},
		{"acknowledged tail", "a??d", func(s *transcript) { s.add(0, "a"); s.ack(3); s.add(1, "bcd") }},
		{"acknowledgement of a missed FIN", "a", func(s *transcript) { s.add(0, "a"); s.ack(2) }},
		{"bare ACK behind a hole", "a??d", func(s *transcript) { s.add(0, "a"); s.add(3, ""); s.add(3, "d"); s.Flush(s.deliver) }},
		{"bare ACK after a missed FIN", "a", func(s *transcript) { s.add(0, "a"); s.add(2, ""); s.Flush(s.deliver) }},
		{"FIN behind a hole", "a??$", func(s *transcript) { s.add(0, "a"); s.add(3, "$"); s.ack(4) }},
		{"nothing after FIN", "ab$", func(s *transcript) { s.add(0, "a"); s.add(5, "x"); s.add(1, "b$"); s.add(1, "b$"); s.add(2, "c") }},
		{"sliced", "ab___f", func(s *transcript) { s.add(0, "ab__"); s.add(2, "c__"); s.add(5, "f") }},
		{"another connection's numbers", "a", func(s *transcript) { s.add(0, "a"); s.add(3<<29, "x"); s.ack(3 << 29); s.Flush(s.deliver) }},
	} {
		var s transcript
		test.play(&s)
		if got := s.text.String(); got != test.want || s.Held() != 0 {
			t.Errorf("%s: got %q with %d held, want %q", test.name, got, s.Held(), test.want)
		}
	}
}

func TestHeldBytesAreDatedByTheResend(t *testing.T) {
	var s transcript
	s.Begin(0)
	add := func(number int64, seq uint32, text string) {
		chunk := capture.ChunkOf(&capture.Packet{Number: number, Offset: 1000 * number},
			&capture.Segment{Kind: capture.TCP, Payload: []byte(text), Offset: 54}, capture.Moment{Packet: number})
		s.Add(seq, &chunk, s.deliver)
	}
	add(1, 2, "cde")
	if s.Held() < 3 {
		t.Errorf("holds %d bytes", s.Held())
	}
	add(2, 0, "abc")
	if c := s.last; string(c.Data) != "de" || c.At.Packet != 2 || c.Packet != 1 || c.Offset != 55 || c.Position != 1055 {
		t.Errorf("got %+v", c)
	}
}

func TestBytesBehindALostSegmentKeepTheirOwnDates(t *testing.T) {
	var s capture.Stream
	s.Begin(0)
	var dates []int64
	deliver := func(c *capture.Chunk) { dates = append(dates, slices.Repeat([]int64{c.At.Packet}, len(c.Data))...) }
	// Packet 4 resends what 1 and 2 held, and fills the hole before 3.
	for i, span := range [][2]uint32{{1, 2}, {2, 3}, {4, 5}, {1, 4}} {
		number := int64(i + 1)
		s.Add(span[0], &capture.Chunk{Data: make([]byte, span[1]-span[0]), Packet: number, At: capture.Moment{Packet: number}}, deliver)
	}
	s.Flush(deliver)
	if want := []int64{1, 2, 4, 4}; !slices.Equal(dates, want) {
		t.Errorf("got %v, want %v", dates, want)
	}
}

// Whatever the order, overlap and loss, every captured byte comes once, in its
// place, and every other byte is reported as a gap.
func TestStreamProperty(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		data := make([]byte, 1+rng.IntN(300))
		for i := range data {
			data[i] = 'a' + byte(rng.IntN(26))
		}
		// Two streams in three cross the wrap, or the change of sign.
		first := []uint32{0, 1 << 31, rng.Uint32()}[seed%3] - rng.Uint32N(uint32(len(data)))
		lossy := seed%2 == 0
		spans := [][2]int{{len(data), len(data)}}
		for from := 0; from < len(data); {
			to := min(from+rng.IntN(30), len(data))
			if !lossy || rng.IntN(4) > 0 {
				spans = append(spans, [2]int{from, to})
			}
			if resent := rng.IntN(len(data)); rng.IntN(3) == 0 {
				spans = append(spans, [2]int{resent, min(resent+rng.IntN(50), len(data))})
			}
			from = to
		}
		rng.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })

		var s transcript
		s.Begin(first)
		want := bytes.Repeat([]byte("?"), len(data))
		for _, span := range spans {
			chunk := capture.Chunk{Data: bytes.Clone(data[span[0]:span[1]]), Closed: span[1] == len(data)}
			borrowed := chunk.Data
			copy(want[span[0]:], borrowed)
			s.Add(first+uint32(span[0]), &chunk, s.deliver)
			clear(borrowed)
		}
		if lossy && rng.IntN(2) == 0 {
			s.Flush(s.deliver)
		} else if lossy {
			s.ack(first + uint32(len(data)) + 1)
		}
		if got := s.text.String(); got != string(want)+"$" || s.Held() != 0 {
			t.Fatalf("seed %d, with %d held:\n got %s\nwant %s$", seed, s.Held(), got, want)
		}
	}
}
