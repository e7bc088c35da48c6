package opencitytrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// mark is a sequence number that only moves forward.
type mark struct {
	seq uint32
	set bool
}

func (m mark) covers(seq uint32) bool { return m.set && int32(m.seq-seq) >= 0 }

func (m *mark) advance(seq uint32) (moved bool) {
	if m.covers(seq) {
		return false
	}
	*m = mark{seq, true}
	return true
}

// segments follows one direction of a connection by its sequence numbers, since the
// two captures may hold the same bytes in different packets.
type segments struct {
	// sent and seen are the furthest bytes in the sender's and the receiver's capture.
	sent, seen mark
	// reach is how far the receiver has every byte, and waiting since when it has
	// lacked the next one.
	reach   mark
	waiting time.Duration

	// Bytes from first on are counted at both ends, resends included.
	first     mark
	since     time.Duration
	out, in   int64
	confirmed report.Loss // as of the last time that nothing was under way
}

// Sight takes one capture's sighting of a segment.
func (s *Session) Sight(from Side, segment *capture.Segment, journey *capture.Journey) {
	s.checkDrops()
	if !journey.Repeat {
		s.line.learn(from, journey)
	}
	now := s.Env.Now.Clock
	if segment.Flags&(capture.ACK|capture.RST) == capture.ACK {
		s.reach(from.other(), segment.Ack)
	}
	size := len(segment.Payload) + int(segment.Missing)
	if size == 0 || segment.Flags&capture.SYN != 0 {
		return
	}
	w := &s.line.ways[from].segments
	end := segment.Seq + uint32(size)
	_, left := journey.At(capture.Sender)
	fresh := !w.sent.covers(segment.Seq+1) && !w.seen.covers(segment.Seq+1)
	if !w.first.set && fresh && left && !journey.Repeat && s.line.watched(from.other(), now) {
		w.first.advance(segment.Seq)
		w.since = now
	}
	var counted int64
	if w.first.set {
		counted = int64(max(0, min(size, int(int32(end-w.first.seq)))))
	}
	switch journey.Sightings[0].End {
	case capture.Sender:
		if !w.sent.set || w.reach.covers(w.sent.seq) {
			w.waiting = now
		}
		w.sent.advance(end)
		w.out += counted
	case capture.Receiver:
		w.seen.advance(end)
		w.in += counted
		// Bytes beyond a hole count once the receiver acknowledges them.
		if !w.reach.set || w.reach.covers(segment.Seq) {
			s.reach(from, end)
		}
	}
	s.countBytes(from)
}

// reach says that a side's bytes have arrived up to a sequence number.
func (s *Session) reach(from Side, seq uint32) {
	w := &s.line.ways[from].segments
	if !w.reach.advance(seq) {
		return
	}
	w.waiting = s.Env.Now.Clock
	s.countBytes(from)
	s.takeArrivals()
	s.schedule()
}

// land brings a passage up to date.
func (s *Session) land(from Side, p *passage) {
	if !p.underway {
		return
	}
	switch w := &s.line.ways[from].segments; {
	case !s.line.watched(from.other(), p.sent):
		*p = passage{sent: p.sent, arrives: p.sent, left: p.left}
	case !w.reach.covers(p.end):
	case w.seen.covers(p.end):
		*p = passage{sent: p.sent, arrives: s.Env.Now.Clock, left: p.left, arrived: true}
	default:
		// It is acknowledged, so the receiver's capture missed it.
		*p = passage{sent: p.sent, arrives: p.sent, left: p.left}
	}
}

// countBytes settles the loss when nothing is under way, or nothing gets through.
func (s *Session) countBytes(from Side) {
	w := &s.line.ways[from].segments
	if !w.first.set || !s.line.watched(0, w.since) || !s.line.watched(1, w.since) {
		return
	}
	lost := max(w.out-w.in, 0)
	switch {
	case w.reach.covers(w.sent.seq):
		// What was lost has been resent. A capture missed any more.
		resent := max(w.out-int64(w.sent.seq-w.first.seq), 0)
		w.confirmed = report.Loss{Sent: w.out, Lost: min(lost, resent)}
	case s.Env.Past(w.waiting + opencity.ReplyDeadline):
		w.confirmed = report.Loss{Sent: w.out, Lost: lost}
	}
}

func (w *segments) report() *report.Loss {
	if w.confirmed.Sent == 0 {
		return nil
	}
	return new(w.confirmed)
}
