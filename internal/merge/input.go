package merge

import (
	"io"

	"playtap/capture"
	"playtap/internal/relay"
)

const (
	// A chunk is small, so that those of 16 files stay in the processor's cache.
	chunkBytes   = 32 << 10
	chunkRecords = 256
	chunksAhead  = 4
	// spareChunks of each file are kept for reuse: 10 s of a 16-player match.
	spareChunks = 64
)

// record is a packet that is ready to be matched. It fills one cache line.
type record struct {
	time        int64  // on the merge's clock, never running backwards
	lane        *lane  // nil unless it is TCP or UDP
	key         uint64 // the fingerprint and the channel
	offset      int64
	start, size uint32 // in its chunk's data
	length      uint32
	dropped     uint32
	body        body
	link        capture.LinkType
	id          uint16
	kind        recordKind
	renamed     bool // its lane has the flow of the other side of a NAT
}

type recordKind uint8

const (
	ordinary  recordKind = iota
	copied               // within its capture
	illegible            // too little is left to tell which packet it is
	notice               // no packet: it stands for its chunk's dropped and damage
)

// chunk is a run of one file's records. It has its own copy of their bytes, because
// a reader's batch may be mostly empty and is held for seconds.
type chunk struct {
	records []record
	data    []byte
	dropped int64
	damage  *capture.Damage

	input *input
	// holds counts the records that are not delivered, and the batches that have some.
	holds  int
	lentTo uint64 // the last of those batches
}

func (c *chunk) release() {
	if c.holds--; c.holds == 0 && cap(c.data) == chunkBytes {
		select {
		case c.input.spare <- c:
		default:
		}
	}
}

// input reads, decodes and fingerprints one file on its own goroutine.
type input struct {
	file         int
	ready, spare chan *chunk
	// These are set when ready is closed.
	err   error
	crash *relay.Panic
}

type reader struct {
	*input
	name    string
	clock   line
	alone   bool
	stop    <-chan struct{}
	lanes   laneTable
	decoder capture.Decoder
	segment capture.Segment
	chunk   *chunk
	latest  int64
}

func startInput(plan *Plan, file int, source capture.Source, done func(), stop <-chan struct{}) *input {
	in := &input{file: file, ready: make(chan *chunk, chunksAhead), spare: make(chan *chunk, spareChunks)}
	m := &plan.members[file]
	r := &reader{input: in, name: plan.files[file].Name, clock: m.clock, alone: plan.alone, stop: stop, latest: m.first}
	r.lanes.file, r.lanes.places = file, plan.places
	go func() {
		defer close(in.ready)
		defer done()
		in.crash = relay.Catch(func() { in.err = r.run(source) })
	}()
	return in
}

func (r *reader) run(source capture.Source) error {
	var batch capture.Batch
	for {
		if err := source.ReadBatch(&batch); err != nil {
			if r.flush(); err == io.EOF {
				return nil
			}
			return err
		}
		for i := range batch.Packets {
			p := &batch.Packets[i]
			if !r.reserve(len(p.Data)) {
				return nil
			}
			r.add(p)
		}
		if (batch.Dropped > 0 || batch.Damage != nil) && !r.addNotice(&batch) {
			return nil
		}
	}
}

// reserve makes room for a record. It returns false once the merge is closed.
func (r *reader) reserve(bytes int) bool {
	if c := r.chunk; c != nil && len(c.records) < cap(c.records) && len(c.data)+bytes <= cap(c.data) {
		return true
	}
	if !r.flush() {
		return false
	}
	if bytes > chunkBytes {
		r.chunk = &chunk{input: r.input, records: make([]record, 0, 1), data: make([]byte, 0, bytes)}
		return true
	}
	select {
	case c := <-r.spare:
		*c = chunk{input: r.input, records: c.records[:0], data: c.data[:0]}
		r.chunk = c
	default:
		r.chunk = &chunk{input: r.input, records: make([]record, 0, chunkRecords), data: make([]byte, 0, chunkBytes)}
	}
	return true
}

func (r *reader) flush() bool {
	c := r.chunk
	if c == nil {
		return true
	}
	r.chunk, c.holds = nil, len(c.records)
	select {
	case r.ready <- c:
		return true
	case <-r.stop:
		return false
	}
}

func (r *reader) add(p *capture.Packet) {
	c, s := r.chunk, &r.segment
	r.decoder.Decode(p, s)
	if p.Time != capture.NoTime {
		r.latest = max(r.latest, r.clock.at(p.Time))
	}
	c.records = c.records[:len(c.records)+1]
	out := &c.records[len(c.records)-1]
	out.time, out.lane, out.kind = r.latest, nil, ordinary
	if r.alone {
		out.time = p.Time
	}
	out.start, out.size = uint32(len(c.data)), uint32(len(p.Data))
	out.offset, out.length, out.dropped, out.link = p.Offset, p.Length, p.Dropped, p.Link
	c.data = append(c.data, p.Data...)
	switch s.Kind {
	case capture.UDP, capture.TCP:
		out.lane, out.renamed = r.lanes.find(s), s.Renamed
		out.key, out.body, out.id = fingerprint(s)^out.lane.channel, bodyOf(s), s.ID
		if !hasFingerprint(s) {
			out.kind = illegible
		}
	case capture.Copy:
		out.kind = copied
	case capture.Unreadable:
		if int(p.Length) > len(p.Data) {
			out.kind = illegible
		}
	}
}

func (r *reader) addNotice(batch *capture.Batch) bool {
	if !r.reserve(0) {
		return false
	}
	c := r.chunk
	c.records = append(c.records, record{time: r.latest, kind: notice})
	if c.dropped = batch.Dropped; batch.Damage != nil {
		c.damage = new(*batch.Damage)
		c.damage.File = r.name
	}
	return r.flush()
}
