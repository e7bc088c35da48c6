package zen

import (
	"bytes"
	"slices"
	"time"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// causeWindow is how soon something that answers nothing, such as a close, must follow
// a client's frame or its answer to count as caused by it. A crash takes less.
const causeWindow = time.Second

// learner works out what caused each thing that the server did.
type learner struct {
	*Recording
	session   *report.Session
	droppedAt int64 // the packet of the offence for which the client was dropped, or 0
	size      int
	heard     bool // the server did something

	started, greeted, member, hungUp bool
	pinged                           bool
	pingedAt                         time.Duration
	littleEndian                     bool          // the client's order
	active                           time.Duration // the latest message either way
	byPacket                         map[int64][]*take
	latest, transfer, line           *take
	lineText                         []byte
	waiting                          []*take // requests since the last one that was answered
}

func (l *learner) found(codes ...report.Code) bool {
	return slices.ContainsFunc(l.session.Findings, func(f report.Finding) bool { return slices.Contains(codes, f.Code) })
}

func (l *learner) dropped(packet int64) bool { return l.droppedAt != 0 && packet >= l.droppedAt }

func (l *learner) begin(at time.Duration) {
	if !l.started {
		l.started, l.opening.at, l.unprompted.at, l.active = true, at, at, at
	}
}

func (l *learner) connection(c dissector.Connection) {
	if c.Session != l.session.ID {
		return
	}
	l.begin(c.At.Clock)
	switch {
	case !c.Closed || !c.ByServer || l.hungUp:
	case !l.dropped(c.At.Packet):
		l.add(l.cause(c.At.Clock), c.At.Clock, cueClose, nil)
	// A drop is left to the rule, so that only a client that earns it gets it.
	case l.pinged && c.At.Clock-l.pingedAt < opencity.ReplyDeadline && !l.found(report.ChatFlood):
		l.ponWait = c.At.Clock - l.pingedAt
	}
	l.hungUp = l.hungUp || c.Closed
}

func (l *learner) message(m *dissector.Message) {
	if m.Session != l.session.ID || l.size > maxRecording {
		return
	}
	l.begin(m.At.Clock)
	var frame opencity.Frame
	sound := !l.legacy && m.Layout.Decoded() && frame.Decode(m.Data) == nil
	switch {
	case !m.FromServer && sound:
		l.clientFrame(m, &frame)
	case !m.FromServer:
		l.latest = &take{prompt: prompt{command: opencity.Unknown}, at: m.At.Clock} // what follows from it is never played
	case sound:
		l.serverFrame(m, &frame)
	case l.legacy:
		l.add(&l.opening, m.At.Clock, cueBytes, m.Data)
	case l.transfer != nil && bytes.HasPrefix(m.Data, []byte("DAT")):
		l.add(l.transfer, m.At.Clock, cueBytes, m.Data)
	default:
		l.add(l.answer(m), m.At.Clock, cueBytes, m.Data)
	}
	l.active = m.At.Clock
}

func (l *learner) clientFrame(m *dissector.Message, frame *opencity.Frame) {
	t := &take{prompt: promptOf(frame, l.member && !l.dropped(m.At.Packet)), at: m.At.Clock}
	l.latest, l.littleEndian = t, frame.Dialect.LittleEndian
	l.size += cueSize
	l.takes[t.prompt], l.byPacket[m.At.Packet] = append(l.takes[t.prompt], t), append(l.byPacket[m.At.Packet], t)
	if t.isRequest() {
		l.waiting = append(l.waiting, t)
	}
	switch l.member = t.leavesMember(l.member); {
	case t.command == opencity.CNT && !l.greeted:
		l.greeted, l.unprompted.at = true, t.at
	case t.command == opencity.MAP && l.transfer == nil:
		l.transfer = t
	case t.command == opencity.PON:
		l.pinged = false
	case t.command == opencity.MSG:
		l.line, l.lineText = t, bytes.Clone(frame.Data)
	}
}

func (l *learner) serverFrame(m *dissector.Message, frame *opencity.Frame) {
	at := m.At.Clock
	l.foreignOrder = l.foreignOrder || l.latest != nil && frame.Dialect.LittleEndian != l.littleEndian
	switch command := frame.Command; {
	case command == opencity.PIN:
		l.idle, l.pinged, l.pingedAt = append(l.idle, at-l.active), true, at
	case command == opencity.ACK || command == opencity.NCK:
		if t := l.answer(m); t != &l.unprompted || l.greeted { // or else its request was not captured
			t.refused = t.refused || command == opencity.NCK
			l.member = t.leavesMember(l.member)
			l.add(t, at, cueFrame, m.Data)
		}
	case command == opencity.DAT && l.transfer != nil:
		l.add(l.transfer, at, cueFrame, m.Data)
	case command == opencity.DAT && !l.greeted:
	case command == opencity.MSG && l.line != nil && bytes.Equal(frame.Data, l.lineText):
		l.add(l.line, at, cueEcho, nil)
	case command == opencity.MSG && !l.found(report.CaptureMidstream) && l.latest == nil:
		l.add(&l.opening, at, cueFrame, m.Data)
	case command == opencity.MSG:
		l.add(&l.unprompted, at, cueFrame, m.Data)
	default:
		l.add(l.cause(at), at, cueFrame, m.Data)
	}
}

// answer finds the request that a message answers, and marks it.
func (l *learner) answer(m *dissector.Message) *take {
	t := l.cause(m.At.Clock)
	candidates := l.byPacket[m.Request]
	answerable := func(t *take) bool {
		return !t.answered && (t.isRequest() || t.faulty || t.stranger || t.command == opencity.Unknown)
	}
	if i := slices.IndexFunc(candidates, answerable); i >= 0 {
		t = candidates[i]
	}
	l.waiting = l.waiting[slices.Index(l.waiting, t)+1:]
	if t.answered = true; t.command == opencity.MAP {
		l.transfer = t
	}
	return t
}

// cause is the likeliest one for something that names none.
func (l *learner) cause(at time.Duration) *take {
	switch t := l.latest; {
	case t == nil && l.found(report.CaptureMidstream):
	case t == nil:
		return &l.opening
	case len(l.waiting) > 0:
		return l.waiting[0]
	case at-t.at < causeWindow || len(t.cues) > 0 && at-t.at-t.cues[len(t.cues)-1].after < causeWindow:
		return t
	}
	return &l.unprompted
}

func (l *learner) add(t *take, at time.Duration, kind cueKind, wire []byte) {
	t.cues = append(t.cues, cue{at - t.at, kind, bytes.Clone(wire)})
	l.size, l.heard = l.size+cueSize+len(wire), true
}

// forgetCutOff drops the last requests if the capture ended before their answers were due.
func (l *learner) forgetCutOff() {
	silences := map[opencity.Command]report.Code{
		opencity.CNT: report.ConnectTimeout, opencity.DNT: report.DisconnectUnanswered,
		opencity.NFO: report.RequestUnanswered, opencity.MAP: report.RequestUnanswered,
	}
	for _, t := range slices.Backward(l.waiting) {
		overdue := l.found(silences[t.command]) || l.active-t.at > opencity.ReplyDeadline
		if all := l.takes[t.prompt]; len(t.cues) == 0 && !t.stranger && !overdue && all[len(all)-1] == t {
			l.takes[t.prompt] = all[:len(all)-1]
		}
	}
}
