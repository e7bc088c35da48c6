package opencitytrack

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// maxUnderway is 8 MiB of pieces, which is more than a socket holds. Beyond it,
	// the oldest count as arrived.
	maxUnderway = 1 << 14
	// stallPatience is how long TCP may take to bring the next piece that was sent.
	stallPatience = 10 * time.Second
	// senderDone is a pause after which a sender no longer counts as interrupted.
	senderDone = 500 * time.Millisecond
	// namedRuns keeps a finding to one sentence. The JSON lists the other pieces.
	namedRuns = 6
)

type piece struct {
	way  passage
	data []byte
}

// delivery follows the pieces of a map from one end's capture to the other's.
type delivery struct {
	sent     assembly // every piece, in the order of leaving
	underway []piece  // from index next on, in the order of arriving
	next     int
	spare    [][]byte

	lost      []report.Piece
	lostCount int
	lostBytes int64
	inTransit int64 // when the transfer ended
	// unseen and unsure count the bytes of which the sender's capture, and the
	// receiver's, says nothing.
	unseen, unsure int64

	requestLost, sizeLost bool
	sizeLeft              bool // the sender's capture has the transfer's start
	senderWatched         bool // and has missed nothing since
	interrupted           bool // the sender may have been about to go on
}

// dispatch takes a piece as it leaves.
func (s *Session) dispatch(holder Side, t *transfer, data []byte, at capture.Moment) {
	d := t.delivery
	way := s.way
	if !way.left {
		d.unseen += int64(len(data))
	}
	offset := d.sent.size
	d.sent.add(data)
	if way.lost {
		d.lostCount++
		d.lostBytes += int64(len(data))
		if len(d.lost) < track.MaxEvents {
			d.lost = append(d.lost, report.Piece{Number: d.sent.pieces, Packet: at.Packet, Offset: offset, Bytes: len(data)})
		}
		return
	}
	var buffer []byte
	if last := len(d.spare) - 1; last >= 0 {
		buffer, d.spare = d.spare[last], d.spare[:last]
	}
	// A piece that the receiver's capture does not time keeps its place.
	place := len(d.underway)
	for !s.start.TCP && way.arrived && place > d.next && d.underway[place-1].way.arrives > way.arrives {
		place--
	}
	d.underway = slices.Insert(d.underway, place, piece{way, append(buffer[:0], data...)})
	s.deliverPieces(holder, t, s.Env.Now.Clock)
}

// deliverPieces hands the requester the pieces that have arrived by a time.
func (s *Session) deliverPieces(holder Side, t *transfer, until time.Duration) {
	d := t.delivery
	for ; d.next < len(d.underway); d.next++ {
		p := &d.underway[d.next]
		s.land(holder, &p.way)
		if (p.way.underway || p.way.arrives > until) && len(d.underway)-d.next <= maxUnderway {
			break
		}
		if !p.way.arrived {
			d.unsure += int64(len(p.data))
		}
		t.latest = max(t.latest, p.way.arrives)
		t.got.add(p.data)
		d.spare = append(d.spare, p.data)
	}
	if d.next > len(d.underway)/2 {
		d.underway = slices.Delete(d.underway, 0, d.next)
		d.next = 0
	}
}

// awaited reports whether pieces are on their way. A nil delivery knows of none.
func (d *delivery) awaited() bool { return d != nil && d.next < len(d.underway) }

// endDelivery settles what the requester got.
func (s *Session) endDelivery(requester Side, t *transfer) {
	d := t.delivery
	holder := requester.other()
	s.deliverPieces(holder, t, s.Env.Now.Clock)
	if t.confirmed {
		// What follows the closing ACK is an overrun, and arrives all the same.
		for i := range d.underway {
			d.underway[i].way.underway = false
		}
		s.deliverPieces(holder, t, track.Never)
	}
	for _, p := range d.underway[d.next:] {
		d.inTransit += int64(len(p.data))
	}
	d.senderWatched = d.sizeLeft && s.line.watched(holder, t.asked.Clock)
	d.interrupted = s.Env.Now.Clock-t.last.Clock < senderDone
	// A requester that confirms the map has it, whatever its capture lacks.
	if t.vouched && d.lostCount > 0 && d.unseen == 0 && d.sent.size == t.declared() {
		s.found(holder, opencity.DAT, d.lostCount)
		t.got.release()
		t.got, d.sent.kept = d.sent, nil
		d.lost, d.lostCount, d.lostBytes = nil, 0, 0
	}
}

// unsent is how much of a map its holder did not send, if its capture shows that.
func (t *transfer) unsent() (int64, bool) {
	d := t.delivery
	if !d.senderWatched || d.unseen > 0 || len(t.sizes) == 0 || t.holed {
		return 0, false
	}
	return max(t.declared()-d.sent.size, 0), true
}

// reordered reports whether all that was sent arrived, and makes another map.
func (t *transfer) reordered() bool {
	d := t.delivery
	return d.unseen == 0 && d.unsure == 0 && d.sent.pieces == t.got.pieces && !bytes.Equal(d.sent.hash.Sum(nil), t.got.hash.Sum(nil))
}

// Added to a subject, these let findings fold only if they agree on whose fault it is.
const (
	byLine   = 2
	byHolder = 4
)

// judgeDelivery is judgeTransfer where both ends were captured.
func (s *Session) judgeDelivery(requester Side, t *transfer) {
	d := t.delivery
	status := t.status()
	if status == report.Short {
		s.explainShort(requester, t)
	}
	if status != report.Short && status != report.Complete && status != report.Overrun {
		return
	}
	got := fmt.Sprintf("%s received %s of a map declared as %s", s.subject(requester), prose.Count(t.got.size, "byte"), prose.Count(t.declared(), "byte"))
	switch {
	case d.senderWatched && status == report.Overrun && d.sent.size-d.unseen <= t.declared():
		s.Raise(report.TransferOverrun, uint64(requester)|byLine, t.last, "%s; the capture at %s has only %s, so the line may have repeated pieces",
			got, s.name(requester.other()), prose.Count(d.sent.size-d.unseen, "byte"))
	case d.sent.size-d.inTransit > t.declared():
		s.raiseSize(report.TransferOverrun, requester, t, d.sent.size)
	}
	if t.reordered() {
		s.Raise(report.TransferReordered, uint64(requester), t.last, "The line changed the order of the pieces, so %s has another map than %s sent",
			s.name(requester), s.name(requester.other()))
	}
	if status == report.Short || t.confirmed || t.unseenAck {
		return
	}
	switch size := prose.Count(t.got.size, "byte"); {
	case d.sizeLost:
		s.Raise(report.TransferUnconfirmed, uint64(requester)|byLine, t.last, "%s could not confirm a map of %s, because the ACK with its size was lost on the way",
			s.subject(requester), size)
		s.Advise(report.TransferUnconfirmed, uint64(requester)|byLine, lineAdvice)
	case d.unsure > 0 || !s.line.watched(requester, t.asked.Clock):
		s.Raise(report.TransferUnconfirmed, uint64(requester)|byHolder, t.last, "No closing ACK came for a map of %s; the capture at %s does not show whether the map or the ACK was lost",
			size, s.name(requester))
	default:
		s.raiseUnconfirmed(requester, t)
	}
}

func (s *Session) explainShort(requester Side, t *transfer) {
	d := t.delivery
	var parts []string
	subject := uint64(requester)
	account := func(size int64, fate string) {
		parts = append(parts, prose.Count(size, "byte")+prose.Pick(size, " was ", " were ")+fate)
	}
	if d.lostBytes > 0 {
		account(d.lostBytes, "lost on the way ("+t.lostPieces()+")")
	}
	if d.inTransit > 0 {
		account(d.inTransit, "sent and had not arrived when the transfer ended")
	}
	if parts != nil {
		subject |= byLine
	}
	unsent, known := t.unsent()
	rest := t.declared() - d.sent.size
	switch {
	case unsent > 0 && d.interrupted:
		account(unsent, "not yet sent when the transfer ended")
	case unsent > 0:
		account(unsent, "never sent")
	case !known && rest > 0:
		account(rest, "lost or never sent, which the captures cannot tell")
	}
	if rest > 0 {
		subject |= byHolder
	}
	amount := prose.Count(t.got.size, "byte")
	if d.unsure > 0 {
		amount = "at most " + amount
	}
	s.Raise(report.TransferShort, subject, t.last, "%s received %s of a map declared as %s: %s",
		s.subject(requester), amount, prose.Count(t.declared(), "byte"), prose.List(parts))
	if unsent > 0 && !d.interrupted {
		s.Advise(report.TransferShort, subject, "Mend the sender, which must send as many bytes as it declares")
	}
}

// numbered reports whether the sender's capture has every piece, to count them by.
func (d *delivery) numbered() bool { return d.senderWatched && d.unseen == 0 }

// lostPieces reads "pieces 3 and 7-9 of the 55 sent".
func (t *transfer) lostPieces() string {
	d := t.delivery
	if !d.numbered() {
		return prose.Count(d.lostCount, "piece")
	}
	var runs []string
	named := 0
	for named < len(d.lost) && len(runs) < namedRuns {
		first := d.lost[named].Number
		last := first
		for named++; named < len(d.lost) && d.lost[named].Number == last+1; named++ {
			last++
		}
		run := fmt.Sprint(first)
		if last > first {
			run = fmt.Sprintf("%d-%d", first, last)
		}
		runs = append(runs, run)
	}
	if more := d.lostCount - named; more > 0 {
		runs = append(runs, prose.Number(more)+" more")
	}
	return fmt.Sprintf("%s %s of the %s sent", prose.Pick(d.lostCount, "piece", "pieces"), prose.List(runs), prose.Number(d.sent.pieces))
}

func (t *transfer) reportDelivery() *report.Delivery {
	d := t.delivery
	if t.refused || t.holed {
		return nil
	}
	out := &report.Delivery{InTransit: d.inTransit, Reordered: t.reordered(), RequestLost: d.requestLost}
	if d.numbered() {
		out.Sent = new(d.sent.size)
		out.LostPieces = slices.Clone(d.lost)
	}
	if unsent, known := t.unsent(); known {
		out.Unsent = new(unsent)
	}
	if d.numbered() && d.unsure == 0 {
		out.Lost = new(d.lostBytes)
	}
	return out
}
