package opencitytrack

import (
	"encoding/hex"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// transferTimeout ends a transfer after its last DAT.
const transferTimeout = 2 * time.Second

type transfer struct {
	asked, last capture.Moment // the MAP, and the latest answer to it
	sizes       []int64        // what the answering ACK can mean
	got         assembly
	latest      time.Duration // when the latest answer reached the requester
	delivery    *delivery     // nil unless captures are merged
	refused     bool
	holed       bool
	unseenAck   bool // the closing ACK may be among lost bytes
	excused     bool // the kernel has dropped packets since the last DAT
	confirmed   bool
	vouched     bool // the closing ACK holds the declared size
	unfinished  bool
}

// transfers holds the open transfer of each requesting side, and the ended ones.
type transfers struct {
	open  [2]*transfer
	ended []report.Transfer
}

// declared settles the reading of a four-digit size by what arrived.
func (t *transfer) declared() int64 {
	if slices.Contains(t.sizes, t.got.size) {
		return t.got.size
	}
	if t.delivery != nil && slices.Contains(t.sizes, t.delivery.sent.size) {
		return t.delivery.sent.size
	}
	return t.sizes[0]
}

func (t *transfer) status() report.TransferStatus {
	switch {
	case t.refused:
		return report.Refused
	case t.holed:
		return report.Holed
	case len(t.sizes) == 0:
		return report.Unsized
	case t.got.size < t.declared():
		return report.Short
	case t.got.size > t.declared():
		return report.Overrun
	}
	return report.Complete
}

func (t *transfer) deadline() time.Duration {
	if t == nil || !t.begun() {
		return track.Never
	}
	return t.timeout()
}

// begun reports whether a piece was sent.
func (t *transfer) begun() bool {
	return t.got.pieces > 0 || t.delivery != nil && t.delivery.sent.pieces > 0
}

func (t *transfer) timeout() time.Duration {
	if t.delivery.awaited() {
		next := t.delivery.underway[t.delivery.next].way
		if !next.underway {
			return next.arrives
		}
		return max(t.latest, t.last.Clock) + stallPatience
	}
	return max(t.latest, t.last.Clock) + transferTimeout
}

func (ts *transfers) deadline() time.Duration {
	return min(ts.open[0].deadline(), ts.open[1].deadline())
}

func (ts *transfers) lose(from Side) {
	if t := ts.open[from.other()]; t != nil {
		t.holed = true
	}
	if t := ts.open[from]; t != nil {
		t.unseenAck = true
	}
}

func (ts *transfers) excuse() {
	for _, t := range ts.open {
		if t != nil {
			t.excused = true
		}
	}
}

func (s *Session) beginTransfer(requester Side, at capture.Moment) {
	s.endTransfer(requester, at)
	got, sent := s.start.Maps.newAssemblies()
	t := &transfer{asked: at, last: at, got: got}
	if s.line != nil {
		t.delivery = &delivery{sent: sent, requestLost: s.way.lost}
	}
	s.transfers.open[requester] = t
}

func (s *Session) answerTransfer(requester Side, f *opencity.Frame, at capture.Moment) {
	t := s.transfers.open[requester]
	if t == nil {
		return
	}
	t.last, t.refused = at, f.Command == opencity.NCK
	if d := t.delivery; d != nil {
		d.requestLost = false
		d.sizeLost = s.way.lost
		d.sizeLeft = s.way.left
	}
	if t.refused {
		s.endTransfer(requester, at)
		return
	}
	t.sizes = f.Sizes()
	if len(t.sizes) == 0 {
		s.Malformed(requester.other(), at, "size", "an ACK to MAP with "+prose.Count(len(f.Data), "byte")+" of data and no size; expected 4 bytes or decimal digits")
	}
}

func (s *Session) piece(holder Side, data []byte, at capture.Moment) {
	t := s.transfers.open[holder.other()]
	if t == nil {
		return
	}
	s.answer(holder.other(), opencity.MAP)
	t.last = at
	t.excused = false
	if t.delivery != nil {
		s.dispatch(holder, t, data, at)
	} else {
		t.got.add(data)
	}
	s.reportUnkept(t, at)
}

// reportUnkept says when a limit keeps bytes of a map from those who want them.
func (s *Session) reportUnkept(t *transfer, at capture.Moment) {
	switch {
	case t.got.refused:
		t.got.refused = false
		s.Raise(report.CaptureLimit, track.LimitMapsUnderWay, at, "A map is not kept, since %v", errMapsUnderWay)
		if refused := s.start.Maps.OnRefused; refused != nil {
			refused(s.ID, errMapsUnderWay)
		}
	case t.got.held != nil && t.got.size > maxKept:
		s.Raise(report.CaptureLimit, track.LimitMap, at, "Only the first %d MiB of a map are kept", maxKept>>20)
	}
}

// closesTransfer tells a closing ACK from the answer to the other side's request.
func (s *Session) closesTransfer(from Side, f *opencity.Frame) bool {
	t := s.transfers.open[from]
	if t == nil || len(t.sizes) == 0 && !t.begun() {
		return false
	}
	if t.holed || slices.ContainsFunc(s.requests.pending[from.other()], func(q request) bool { return !q.optional && !q.lost() }) {
		return looksLikeSize(f)
	}
	return true
}

func (s *Session) confirmTransfer(requester Side, f *opencity.Frame, at capture.Moment) track.Reply {
	t := s.transfers.open[requester]
	t.confirmed = true
	if t.delivery != nil {
		s.deliverPieces(requester.other(), t, at.Clock)
	}
	sizes := f.Sizes()
	t.vouched = len(t.sizes) > 0 && slices.Contains(sizes, t.declared())
	if len(t.sizes) > 0 && !t.vouched {
		confirmed := "no size"
		if len(sizes) > 0 {
			confirmed = prose.Count(sizes[0], "byte")
		}
		s.Raise(report.TransferAckMismatch, uint64(requester), at, "%s confirmed %s of a map declared as %s",
			s.subject(requester), confirmed, prose.Count(t.declared(), "byte"))
	}
	s.endTransfer(requester, at)
	return track.ReplyTo(t.asked, at)
}

func (s *Session) expireTransfers() {
	for requester, t := range s.transfers.open {
		if s.Env.Past(t.deadline()) {
			t.unfinished = t.excused
			s.endTransfer(Side(requester), t.last)
		}
	}
}

// abandonTransfers ends the transfers that are open when the capture ends.
func (s *Session) abandonTransfers() {
	for requester, t := range s.transfers.open {
		if t != nil {
			t.unfinished = t.excused || !s.Env.Past(max(t.latest, t.last.Clock)+transferTimeout)
			s.endTransfer(Side(requester), t.last)
		}
	}
}

func (s *Session) endTransfer(requester Side, at capture.Moment) {
	t := s.transfers.open[requester]
	if t == nil {
		return
	}
	s.transfers.open[requester] = nil
	if t.delivery != nil {
		s.endDelivery(requester, t)
	}
	switch {
	case t.unfinished:
	case s.line.bothEnds():
		s.judgeDelivery(requester, t)
	default:
		s.judgeTransfer(requester, t)
	}
	out := s.reportTransfer(requester, t)
	if t.confirmed {
		out.LastPacket = at.Packet
	}
	if maps := s.start.Maps; maps != nil {
		s.reportUnkept(t, at)
		maps.OnMap(s.ID, out, t.got.bytes())
		t.got.release()
		if t.delivery != nil {
			t.delivery.sent.release()
		}
	}
	if len(s.transfers.ended) == track.MaxEvents {
		s.Limit(track.LimitTransfers, at, track.MaxEvents, "transfers")
	} else {
		s.transfers.ended = append(s.transfers.ended, out)
	}
}

func (s *Session) judgeTransfer(requester Side, t *transfer) {
	status := t.status()
	if status == report.Short || status == report.Overrun {
		code := report.TransferShort
		if status == report.Overrun {
			code = report.TransferOverrun
		}
		s.raiseSize(code, requester, t, t.got.size)
	}
	if (status == report.Complete || status == report.Overrun) && !t.confirmed && !t.unseenAck {
		s.raiseUnconfirmed(requester, t)
	}
}

func (s *Session) raiseSize(code report.Code, requester Side, t *transfer, sent int64) {
	s.Raise(code, uint64(requester), t.last, "%s sent %s %s of a map declared as %s", s.subject(requester.other()),
		s.name(requester), prose.Count(sent, "byte"), prose.Count(t.declared(), "byte"))
}

func (s *Session) raiseUnconfirmed(requester Side, t *transfer) {
	s.Raise(report.TransferUnconfirmed, uint64(requester), t.last, "%s received a map of %s and sent no closing ACK",
		s.subject(requester), prose.Count(t.got.size, "byte"))
}

func (s *Session) reportTransfer(requester Side, t *transfer) report.Transfer {
	out := report.Transfer{
		Packet: t.asked.Packet, LastPacket: t.last.Packet, Time: track.TimeOf(t.asked), Status: t.status(),
		Received: t.got.size, Confirmed: t.confirmed, Upload: requester != s.client, Unfinished: t.unfinished,
	}
	if s.line.bothEnds() {
		out.Delivery = t.reportDelivery()
	}
	if len(t.sizes) > 0 {
		out.Declared = new(t.declared())
	}
	if out.Status == report.Complete {
		out.SHA256 = hex.EncodeToString(t.got.hash.Sum(nil))
	}
	if took := max(t.latest, t.last.Clock) - t.asked.Clock; t.got.pieces > 0 && t.asked.Steps == t.last.Steps {
		out.Duration, out.BytesPerSecond = new(track.Seconds(took)), track.Rate(t.got.size, took)
	}
	return out
}

func (s *Session) reportTransfers() []report.Transfer {
	list := track.Listed(s.transfers.ended)
	for requester, t := range s.transfers.open {
		if t != nil {
			open := s.reportTransfer(Side(requester), t)
			open.Unfinished = true
			list = append(list, open)
		}
	}
	return list
}
