package cut

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sort"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/report"
)

// alignmentProof sound messages in a row show that they start where they are taken to.
const alignmentProof = 3

// maxOvertaking is how many bytes may be captured ahead of their SYN: a first window.
const maxOvertaking = 64 << 10

// redactedStreams redacts each TCP stream once, into a spool. Every segment, resent or
// cut in any way, takes its bytes from there, so none of its own can slip through.
type redactedStreams struct {
	aliases    *aliases
	spool      *spool
	directions map[capture.Flow][]*direction // in the order of their first packets
	unowned    map[int64]*direction          // by packet, until its session is known
	protocols  map[int]report.Protocol       // by session
	buffer     []byte
}

// direction is what one end of one connection sent. Places in it count from base.
type direction struct {
	firstPacket int64
	base        uint32
	session     int
	extents     []extent // in order

	pieces     []piece // captured and not yet redacted, in order
	done       int     // all before it is redacted
	boundaries []int   // where messages after done may start, in order
	sound      int     // messages in a row that end at done
}

// piece is a segment's payload.
type piece struct {
	packet int64
	start  int
	offset int32 // in the packet
	data   []byte
}

func (p *piece) end() int { return p.start + len(p.data) }

// extent is a run of redacted bytes.
type extent struct {
	spooled int64
	start   int32
	size    uint16 // so that it fits 16 bytes
	decoded bool
}

func (e extent) end() int { return int(e.start) + int(e.size) }

func newRedactedStreams(a *aliases) (*redactedStreams, error) {
	spool, err := newSpool()
	return &redactedStreams{
		aliases: a, spool: spool,
		directions: map[capture.Flow][]*direction{}, unowned: map[int64]*direction{}, protocols: map[int]report.Protocol{},
	}, err
}

// of finds a packet's direction, or nil. Ports may be used again.
func (r *redactedStreams) of(flow capture.Flow, packet int64) *direction {
	all := r.directions[flow]
	if later := sort.Search(len(all), func(i int) bool { return all[i].firstPacket > packet }); later > 0 {
		return all[later-1]
	}
	return nil
}

func (r *redactedStreams) open(flow capture.Flow, packet int64, base uint32) *direction {
	d, all := &direction{firstPacket: packet, base: base}, r.directions[flow]
	later := sort.Search(len(all), func(i int) bool { return all[i].firstPacket > packet })
	r.directions[flow] = slices.Insert(all, later, d)
	return d
}

func firstByte(s *capture.Segment) uint32 {
	if s.Flags&capture.SYN != 0 {
		return s.Seq + 1
	}
	return s.Seq
}

func (d *direction) place(seq uint32) int { return int(int32(seq - d.base)) }

func (r *redactedStreams) addSegment(packet int64, s *capture.Segment) {
	opens := s.Flags&capture.SYN != 0
	if !opens && len(s.Payload) == 0 {
		return
	}
	d, seq := r.of(s.Flow, packet), firstByte(s)
	if d == nil || opens && (d.place(seq) > 0 || d.place(seq) < -maxOvertaking) {
		if d = r.open(s.Flow, packet, seq); opens {
			d.sound = alignmentProof
		}
	}
	if len(s.Payload) == 0 {
		return
	}
	if d.session == 0 {
		r.unowned[packet] = d
	}
	if len(d.extents) == 0 {
		d.done = min(d.done, d.place(seq)) // without a SYN, the first to be captured may not be the first
	}
	d.hold(piece{packet, d.place(seq), s.Offset, bytes.Clone(s.Payload)})
}

func (d *direction) hold(p piece) {
	d.pieces = slices.Insert(d.pieces, sort.Search(len(d.pieces), func(i int) bool { return d.pieces[i].start > p.start }), p)
}

func (r *redactedStreams) own(session int, packet int64) {
	if d := r.unowned[packet]; d != nil {
		d.session = session
		delete(r.unowned, packet)
	}
}

func (r *redactedStreams) noteSession(s *report.Session) { r.protocols[s.ID] = s.Protocol }

func (r *redactedStreams) addMessage(f *format, m *dissector.Message) {
	d, start := r.locate(m)
	if d == nil {
		return // and so it is left blank
	}
	d.session, r.protocols[m.Session] = m.Session, m.Protocol
	if start > d.done {
		r.outline(d, start)
		d.sound = 0
	}
	var redacted []byte
	blanked := len(m.Data)
	if f.layout.Decoded() {
		redacted, blanked = f.game.Vet(f.layout, m.Data, d.sound >= alignmentProof)
		redacted = r.aliases.rewrite(f, redacted)
	} else {
		d.boundaries = []int{start}
		redacted = d.outlineRun(m.Protocol, start, m.Data)
	}
	kept := len(m.Data) - blanked
	r.put(d, start, redacted[:kept], true)
	r.put(d, start+kept, redacted[kept:], false)
	if d.sound++; blanked > 0 || f.layout.Malformed {
		d.sound = 0
	}
	d.done = start + len(m.Data)
	d.boundaries = nil
	for len(d.pieces) > 0 && d.pieces[0].end() <= d.done {
		d.pieces[0] = piece{}
		d.pieces = d.pieces[1:]
	}
}

// locate finds a message's direction, or nil, and its place there.
func (r *redactedStreams) locate(m *dissector.Message) (*direction, int) {
	span := m.Spans[0]
	d := r.of(m.Flow, span.Packet)
	if d == nil {
		return nil, 0
	}
	i := slices.IndexFunc(d.pieces, func(p piece) bool { return p.packet == span.Packet })
	if i < 0 {
		return nil, 0
	}
	start := d.pieces[i].start + int(span.Offset-d.pieces[i].offset)
	if start >= d.done {
		return d, start
	}
	// A message from before the last is another connection's, whose handshake is missing.
	// So is one that the sequence numbers have wrapped around to.
	next := r.open(m.Flow, span.Packet, d.base+uint32(start))
	d.pieces = slices.DeleteFunc(d.pieces, func(p piece) bool {
		if p.packet >= span.Packet {
			p.start = next.place(d.base + uint32(p.start))
			next.hold(p)
		}
		return p.packet >= span.Packet
	})
	return next, 0
}

// outline takes the captured bytes before end, which are in no message, a run at a time.
func (r *redactedStreams) outline(d *direction, end int) {
	protocol, inSession := r.protocols[d.session]
	if !inSession {
		return
	}
	var run []byte
	d.addBoundary(d.done)
	start := d.done
	flush := func() {
		r.put(d, start, d.outlineRun(protocol, start, run), false)
		run = run[:0]
	}
	for _, p := range d.pieces {
		if p.start >= end {
			break
		}
		// The analyzer tries each segment once it has lost its place.
		d.addBoundary(p.start)
		if p.start > start+len(run) {
			flush()
			start = p.start
		}
		if from, to := start+len(run), min(p.end(), end); from < to {
			run = append(run, p.data[from-p.start:to-p.start]...)
		}
	}
	flush()
}

// outlineRun tries each place where the analyzer may look for a message.
func (d *direction) outlineRun(protocol report.Protocol, start int, run []byte) []byte {
	if len(run) == 0 {
		return nil
	}
	game, out := games.Of(protocol), make([]byte, len(run))
	outline, _ := game.OutlineStream(protocol, run, false)
	copy(out, outline)
	for len(d.boundaries) > 0 && d.boundaries[0] < start+len(run) {
		at := d.boundaries[0]
		if d.boundaries = d.boundaries[1:]; at < start {
			continue
		}
		outline, size := game.OutlineStream(protocol, run[at-start:], true)
		for i, b := range outline {
			out[at-start+i] = cmp.Or(out[at-start+i], b)
		}
		if size > 0 {
			d.addBoundary(at + size)
		}
	}
	return out
}

func (d *direction) addBoundary(at int) {
	if i, known := slices.BinarySearch(d.boundaries, at); !known {
		d.boundaries = slices.Insert(d.boundaries, i, at)
	}
}

func (r *redactedStreams) put(d *direction, start int, data []byte, decoded bool) {
	for part := range slices.Chunk(data, math.MaxUint16) {
		d.extend(extent{r.spool.add(part), int32(start), uint16(len(part)), decoded})
		start += len(part)
	}
}

func (d *direction) extend(e extent) {
	if n := len(d.extents); n > 0 {
		last := &d.extents[n-1]
		follows := last.end() == int(e.start) && last.spooled+int64(last.size) == e.spooled
		if follows && last.decoded == e.decoded && e.size <= math.MaxUint16-last.size {
			last.size += e.size
			return
		}
	}
	d.extents = append(d.extents, e)
}

// finish outlines what no message followed.
func (r *redactedStreams) finish() {
	for _, all := range r.directions {
		for _, d := range all {
			r.outline(d, math.MaxInt32)
			d.pieces, d.extents = nil, slices.Clone(d.extents) // without room to grow
		}
	}
	r.unowned = nil
	r.spool.flush()
}

// payload is a segment's redacted bytes, valid until the next call, and how many of them
// were not decoded.
func (r *redactedStreams) payload(packet int64, s *capture.Segment) (out []byte, blanked int) {
	r.buffer = append(r.buffer[:0], make([]byte, len(s.Payload))...)
	out, blanked = r.buffer, len(s.Payload)
	d := r.of(s.Flow, packet)
	if d == nil {
		return out, blanked
	}
	start := d.place(firstByte(s))
	for _, e := range d.extents[sort.Search(len(d.extents), func(i int) bool { return d.extents[i].end() > start }):] {
		from, to := max(start, int(e.start)), min(start+len(out), e.end())
		if from >= to {
			break
		}
		r.spool.read(out[from-start:to-start], e.spooled+int64(from-int(e.start)))
		if e.decoded {
			blanked -= to - from
		}
	}
	return out, blanked
}
