package opencity

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// split feeds stream to a Splitter in segments, and returns each frame's command
// and data up to the first error.
func split(t *testing.T, splitter *Splitter, stream []byte, segmentSize func() int) ([]string, error) {
	t.Helper()
	var frames []string
	for start, end := 0, 0; end < len(stream); {
		end = min(end+segmentSize(), len(stream))
		for {
			advance, data, err := splitter.Split(stream[start:end:end])
			if err != nil {
				return frames, err
			}
			if advance == 0 {
				break
			}
			if start += advance; data == nil {
				continue
			}
			var frame Frame
			if err := frame.Decode(data); err != nil {
				t.Fatalf("the frame before byte %d: %v", start, err)
			}
			frames = append(frames, frame.Spelling()+" "+string(frame.Data))
		}
	}
	return frames, nil
}

func every(size int) func() int { return func() int { return size } }

func TestAnySegmentationGivesTheSameFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Lengths near 512 leave less padding than a header's prefix.
	lengths := []int{0, 0, 1, 4, 128, 488, 489, 500, 509, 511, 512, 513, 700}
	for round := range 600 {
		dialect := dialects[round%len(dialects)]
		fill := []byte{0, 0xa5, 'A', 3}[random.IntN(4)]
		var stream []byte
		var want []string
		decisive := false
		for i := range 2 + random.IntN(5) {
			word := commands[random.IntN(len(commands))].word
			data := strings.Repeat("DAT\x00", 175)[:lengths[random.IntN(len(lengths))]]
			frame := wire(dialect, word, data, fill)
			if padding := frame[64+len(data):]; round%3 == 0 {
				for j := range padding {
					padding[j] = byte(random.Uint32())
				}
			}
			decisive = decisive || i == 0 && len(data) < MaxData
			stream, want = append(stream, frame...), append(want, word+" "+data)
		}
		for _, segmentSize := range []func() int{
			every(1), every(len(stream)), every(PaddedSize),
			func() int { return 1 + random.IntN(30) }, func() int { return 1 + random.IntN(1500) },
		} {
			var splitter Splitter
			if got, err := split(t, &splitter, stream, segmentSize); err != nil || !slices.Equal(got, want) {
				t.Fatalf("round %d, %+v: %v\n got %q\nwant %q", round, dialect, err, got, want)
			}
			if padded, known := splitter.Padded(); decisive && !known || known && padded != dialect.Padded {
				t.Fatalf("round %d, %+v: padded %v, known %v", round, dialect, padded, known)
			}
		}
	}
}

func TestFramingStaysUnknownWithoutEvidence(t *testing.T) {
	full := wire(Dialect{}, "DAT", strings.Repeat("x", MaxData), 0)
	for name, test := range map[string]struct {
		stream []byte
		frames int
	}{
		"one compact frame": {wire(Dialect{}, "PIN", "", 0), 1},
		"full frames":       {slices.Concat(full, full), 2},
	} {
		var splitter Splitter
		frames, err := split(t, &splitter, test.stream, every(100))
		if _, known := splitter.Padded(); err != nil || len(frames) != test.frames || known {
			t.Errorf("%s: %d frames, known %v, %v", name, len(frames), known, err)
		}
	}
}

func TestResyncKeepsTheDialectButNotThePosition(t *testing.T) {
	var splitter Splitter
	frame := wire(Dialect{Padded: true}, "MSG", "hi", 0xa5)
	if _, err := split(t, &splitter, frame[:200], every(70)); err != nil {
		t.Fatal(err)
	}
	splitter.Resync()
	if advance, got, err := splitter.Split(frame); advance != PaddedSize || !bytes.Equal(got, frame) || err != nil {
		t.Errorf("advanced %d with a frame of %d bytes, %v", advance, len(got), err)
	}
	if _, _, err := splitter.Split(frame[100:]); err != ErrNotHeader {
		t.Errorf("the middle of a frame: %v", err)
	}
}

func TestSearch(t *testing.T) {
	for _, dialect := range dialects {
		junk := slices.Concat([]byte("DAT piece"), wire(dialect, "FOO", "ACKX", 'A'))
		stream := slices.Concat(junk, wire(dialect, "NACK", "", 0))
		for cut := range len(stream) + 1 {
			offset, found := Search(stream[:cut])
			if found != (cut >= len(junk)+PrefixSize) || offset != min(len(junk), max(0, cut-PrefixSize+1)) {
				t.Fatalf("%+v, %d bytes: offset %d, found %v", dialect, cut, offset, found)
			}
		}
	}
}

func FuzzSplitter(f *testing.F) {
	for _, dialect := range dialects {
		f.Add(slices.Concat(wire(dialect, "MSG", "hi", 'A'), wire(dialect, "PIN", "", 0), wire(dialect, "DNT", "", 1)), uint8(6))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		whole, wholeErr := split(t, new(Splitter), stream, every(len(stream)))
		pieces, piecesErr := split(t, new(Splitter), stream, every(int(size)+1))
		if !slices.Equal(whole, pieces) || wholeErr != piecesErr {
			t.Errorf("whole: %q, %v\nin pieces: %q, %v", whole, wholeErr, pieces, piecesErr)
		}
		if offset, found := Search(stream); found {
			if _, err := ParsePrefix(stream[offset:]); err != nil {
				t.Errorf("found at %d: %v", offset, err)
			}
		}
	})
}
