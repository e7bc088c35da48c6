package merge

import (
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"weak"

	"playtap/capture"
)

// A batch stays inside the processor's cache.
const (
	batchPackets = 1024
	batchBytes   = 256 << 10
)

// Source gives every packet of the merged files in order of time, with its Journey.
type Source struct {
	fold
	cursors []cursor
	times   []int64 // of each cursor's record, side by side for the search
	started bool
	ended   bool
	number  int64

	loans  map[weak.Pointer[capture.Batch]]*loan
	serial uint64 // counts the batches

	stop  chan struct{}
	close func()
}

// cursor is the next record of a file.
type cursor struct {
	input *input
	chunk *chunk
	index int
}

// loan is what a caller's batch points into, until it comes back.
type loan struct {
	chunks   []*chunk
	journeys [batchPackets]capture.Journey
}

// Open starts the second pass.
func (p *Plan) Open() (*Source, error) {
	s := &Source{stop: make(chan struct{}), loans: map[weak.Pointer[capture.Batch]]*loan{}}
	s.close = sync.OnceFunc(func() { close(s.stop) })
	s.fold = newFold(p)
	for file, v := range p.vantages {
		if v.LeftOut != "" {
			continue
		}
		source, done, err := p.files[file].Open()
		if err != nil {
			s.Close()
			return nil, err
		}
		s.cursors = append(s.cursors, cursor{input: startInput(p, file, source, done, s.stop)})
	}
	s.times = make([]int64, len(s.cursors))
	return s, nil
}

// Close ends the reading, and closes the files as soon as their reads return. It may
// be called while another goroutine is in ReadBatch.
func (s *Source) Close() error {
	s.close()
	return nil
}

// ReadBatch implements [capture.Source].
func (s *Source) ReadBatch(b *capture.Batch) error {
	*b = capture.Batch{Packets: slices.Grow(b.Packets[:0], batchPackets), Segments: b.Segments[:0]}
	loan := s.renew(b)
	if s.ended {
		return io.EOF
	}
	if !s.started {
		s.started, b.Vantages = true, s.plan.Vantages()
		for i := len(s.cursors) - 1; i >= 0; i-- {
			if err := s.nextChunk(i); err != nil {
				return err
			}
		}
	}
	for bytes := 0; len(b.Packets) < batchPackets && bytes < batchBytes && b.Damage == nil; {
		switch {
		case s.head != s.tail && s.settled():
			bytes += s.deliver(b, loan)
		case len(s.cursors) > 0:
			if err := s.advance(); err != nil {
				return err
			}
		case s.head != s.tail:
			s.now = math.MaxInt64
		default:
			s.ended, b.Idle = true, s.plan.idle
			return nil
		}
	}
	return nil
}

// renew takes back what a batch was lent.
func (s *Source) renew(b *capture.Batch) *loan {
	s.serial++
	key := weak.Make(b)
	l := s.loans[key]
	if l == nil {
		maps.DeleteFunc(s.loans, func(batch weak.Pointer[capture.Batch], _ *loan) bool { return batch.Value() == nil })
		l = new(loan)
		room := make([]capture.Sighting, 2*batchPackets)
		for i := range l.journeys {
			l.journeys[i].Sightings = room[2*i : 2*i : 2*i+2]
		}
		s.loans[key] = l
	}
	for _, c := range l.chunks {
		c.release()
	}
	clear(l.chunks)
	l.chunks = l.chunks[:0]
	return l
}

// advance moves the earliest record of all files into the fold.
func (s *Source) advance() error {
	earliest, least := 0, s.times[0]
	for i, t := range s.times {
		if t < least {
			earliest, least = i, t
		}
	}
	c := &s.cursors[earliest]
	s.add(&c.chunk.records[c.index], c.chunk)
	if c.index++; c.index == len(c.chunk.records) {
		return s.nextChunk(earliest)
	}
	s.times[earliest] = c.chunk.records[c.index].time
	return nil
}

func (s *Source) nextChunk(i int) error {
	c := &s.cursors[i]
	if c.chunk, c.index = <-c.input.ready, 0; c.chunk != nil {
		s.times[i] = c.chunk.records[0].time
		return nil
	}
	in := c.input
	s.cursors, s.times = append(s.cursors[:i], s.cursors[i+1:]...), append(s.times[:i], s.times[i+1:]...)
	in.crash.Resume()
	err := in.err
	select {
	case <-s.stop:
		err = os.ErrClosed
	default:
	}
	if err != nil {
		s.ended = true
		s.Close()
	}
	return err
}

// deliver moves the oldest entry into the batch, and returns its size.
func (s *Source) deliver(b *capture.Batch, l *loan) int {
	journey := &l.journeys[len(b.Packets)]
	e := s.take(journey)
	r, c := e.record, e.chunk
	if c.lentTo == s.serial {
		c.holds--
	} else {
		c.lentTo, l.chunks = s.serial, append(l.chunks, c) // the record's hold passes to the batch
	}
	if r.kind == notice {
		b.Dropped, b.Damage = b.Dropped+c.dropped, c.damage
		return 0
	}
	s.number++
	b.Packets = b.Packets[:len(b.Packets)+1]
	p := &b.Packets[len(b.Packets)-1]
	p.Data, p.Length, p.Link, p.Offset = c.data[r.start:r.start+r.size:r.start+r.size], r.length, r.link, r.offset
	p.Number, p.Time, p.Journey = s.number, e.time, journey
	p.Dropped, p.Interface, p.ManyInterfaces = r.dropped, uint32(c.input.file), false
	return len(p.Data)
}
