package merge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"playtap/capture"
)

const (
	// sampleSize leaves each pair of a 16-player match about 1000 shared packets.
	sampleSize = 16 << 10
	// flowCounters is so many that a small flow seldom shares one with a large flow.
	flowCounters = 1 << 16
	// flowHead is how many packets at the start of a flow have much the same chance.
	flowHead = 64
	// maxAlike packets may share a fingerprint: a round to and from 15 players, twice.
	// More of them say nothing about time.
	maxAlike = 64
	// maxHandshakes bounds the TCP handshakes that are timed.
	maxHandshakes = 4096
)

// Sample is what is kept of a capture to compare it with others. The zero value is
// ready to use, and its memory is bounded.
//
// It holds the packets with the lowest fingerprints, so that two captures keep the
// same ones. A packet's chance falls as its flow grows, so that a download does not
// crowd out a match.
type Sample struct {
	packets []sampled
	counts  *[flowCounters]uint16
	limit   uint64 // the rank that a packet must stay below, once there are counts

	total       int64
	timed       bool
	first, last int64
	link        capture.LinkType
	stepBack    time.Duration // the largest
	idle        int64         // the capture went on until then, if not 0
	dropsUntil  int64         // it missed packets at unknown moments before, if not 0
	handshakes  handshakes

	// Made from packets by index.
	streams   map[stream][]*sampled
	addresses map[address]int // how many streams have each
}

type sampled struct {
	print  uint64
	time   int64
	body   body
	id     uint16
	serial uint16 // in its flow
	stream stream
}

func rank(print uint64, serial uint16) uint64 { return print >> 32 * (uint64(serial) + flowHead) }

// Add takes the next batch, whose Segments must be filled in.
func (s *Sample) Add(decoded *capture.Batch) {
	for i := range decoded.Packets {
		s.add(&decoded.Packets[i], &decoded.Segments[i])
	}
	s.endBatch(decoded)
}

func (s *Sample) endBatch(b *capture.Batch) {
	s.streams = nil
	s.idle = max(s.idle, b.Idle)
	if b.Dropped > 0 {
		s.dropsUntil = s.last
	}
}

func (s *Sample) add(p *capture.Packet, segment *capture.Segment) {
	if s.total++; s.total == 1 {
		s.link, s.counts, s.limit = p.Link, new([flowCounters]uint16), math.MaxUint64
	}
	switch {
	case p.Time == capture.NoTime:
		return
	case !s.timed:
		s.timed, s.first, s.last = true, p.Time, p.Time
	case p.Time >= s.last:
		s.last = p.Time
	default:
		s.stepBack = max(s.stepBack, time.Duration(s.last-p.Time))
	}
	if segment.Kind == capture.TCP {
		s.handshakes.add(segment, p.Time)
	} else if segment.Kind != capture.UDP {
		return
	}
	count := &s.counts[hashFlow(&segment.Flow)%flowCounters]
	if *count < math.MaxUint16 {
		*count++
	}
	print := fingerprint(segment)
	if rank(print, *count) >= s.limit || !hasFingerprint(segment) || isGroup(segment.Flow.Dst) {
		return
	}
	s.packets = append(s.packets, sampled{print, p.Time, bodyOf(segment), segment.ID, *count, stream{segment.Flow, segment.Kind}})
	if len(s.packets) >= 2*sampleSize {
		s.thin()
	}
}

// thin cuts the sample down to its size, and sorts it by fingerprint.
func (s *Sample) thin() {
	type ref struct {
		print uint64
		index int
	}
	order := make([]ref, len(s.packets))
	for i := range s.packets {
		order[i] = ref{s.packets[i].print, i}
	}
	slices.SortFunc(order, func(a, b ref) int {
		if a.print != b.print {
			return cmp.Compare(a.print, b.print)
		}
		return a.index - b.index
	})
	// One more than maxAlike stays, to show that there are too many.
	surplus := func(i int) bool { return i > maxAlike && order[i-maxAlike-1].print == order[i].print }
	ranks := make([]uint64, 0, len(order))
	for i, r := range order {
		if !surplus(i) {
			ranks = append(ranks, rank(r.print, s.packets[r.index].serial))
		}
	}
	if len(ranks) > sampleSize {
		slices.Sort(ranks)
		s.limit = ranks[sampleSize]
	}
	kept := make([]sampled, 0, min(len(ranks), sampleSize))
	for i, r := range order {
		if p := &s.packets[r.index]; !surplus(i) && rank(p.print, p.serial) < s.limit {
			kept = append(kept, *p)
		}
	}
	s.packets = kept
}

// index makes the sample ready to be compared.
func (s *Sample) index() {
	if s.streams != nil {
		return
	}
	s.thin()
	s.streams, s.addresses = map[stream][]*sampled{}, map[address]int{}
	for i := range s.packets {
		p := &s.packets[i]
		s.streams[p.stream] = append(s.streams[p.stream], p)
	}
	for stream := range s.streams {
		s.addresses[stream.Src.IP]++
		s.addresses[stream.Dst.IP]++
	}
}

// wouldHold reports whether a packet is sure to be in the sample if it was captured.
func (s *Sample) wouldHold(in stream, print uint64) bool {
	return rank(print, s.counts[hashFlow(&in.Flow)%flowCounters]) < s.limit
}

// Share reports whether two files look like different machines' views of the same
// traffic.
func Share(a, b *Sample) bool {
	a.index()
	b.index()
	p := compare(a, b)
	return p != nil && !p.sameView
}

// handshakes measures how far a capture is from the addresses in it: a machine
// answers each step of a TCP handshake at once.
type handshakes struct {
	asked    map[capture.Flow]int64 // when the answer on each flow became due
	distance map[address]time.Duration
}

func (h *handshakes) add(s *capture.Segment, now int64) {
	if len(h.asked) > 0 {
		if since, due := h.asked[s.Flow]; due {
			delete(h.asked, s.Flow)
			wait := time.Duration(now - since)
			if least, known := h.distance[s.Flow.Src.IP]; known && wait < least || !known && len(h.distance) < maxHandshakes {
				h.distance[s.Flow.Src.IP] = wait
			}
		}
	}
	if s.Flags&capture.SYN == 0 {
		return
	}
	if h.asked == nil {
		h.asked, h.distance = map[capture.Flow]int64{}, map[address]time.Duration{}
	} else if len(h.asked) >= maxHandshakes {
		clear(h.asked)
	}
	h.asked[s.Flow.Reverse()] = now
}
