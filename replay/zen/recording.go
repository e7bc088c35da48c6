package zen

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	// maxRecording bounds the memory of a session: enough for the largest map, fetched twice.
	maxRecording = 4 * MaxMap
	cueSize      = 64 // beyond its bytes, roughly
	// causeWindow is how soon something that answers nothing, such as a close, must follow
	// a client's frame or its answer to count as caused by it. A crash takes less.
	causeWindow = time.Second
)

// Recording is what a server did in one captured session. A server with
// [Config.Recording] does the same for each of its clients.
type Recording struct {
	tcp, legacy bool
	// mute says that the server did not answer CNT, nor anything else.
	mute bool
	// foreignOrder says that the server did not use its client's byte order.
	foreignOrder bool
	// opening counts from the connection's start, and unprompted from the first CNT.
	opening, unprompted take
	takes               map[prompt][]*take
	idle                []time.Duration // the silence before each PIN
	ponWait             time.Duration   // if the server hung up on a PIN sooner than it may, and otherwise 0
	// What the analyzer found the server not to do.
	neverPings, neverDrops, neverRelays bool
}

// prompt is a kind of frame from a client, which a server can be expected to treat alike.
type prompt struct {
	command                     opencity.Command
	stranger, broadcast, faulty bool
}

func promptOf(frame *opencity.Frame, member bool) prompt {
	_, hasVersion := frame.Version()
	hello := frame.Command == opencity.CNT
	return prompt{
		command: frame.Command, stranger: !member && !hello, broadcast: frame.Broadcast(),
		faulty: len(frame.Data) > opencity.MaxData || frame.Command == opencity.MSG && len(frame.Data) > opencity.MaxChat || hello && !hasVersion,
	}
}

// isRequest reports whether the protocol has an answer to it.
func (p prompt) isRequest() bool {
	return slices.Contains([]opencity.Command{opencity.CNT, opencity.DNT, opencity.NFO, opencity.MAP}, p.command)
}

// take is all that the server did because of one frame. Without cues, it is silence.
type take struct {
	prompt
	at                time.Duration // in the recording
	answered, refused bool
	cues              []cue
}

// leavesMember says whether the client has its place after the take.
func (t *take) leavesMember(before bool) bool {
	switch t.command {
	case opencity.CNT:
		return !t.refused
	case opencity.DNT:
		return before && !t.answered
	}
	return before
}

type cue struct {
	after time.Duration
	kind  cueKind
	wire  []byte
}

type cueKind uint8

const (
	cueFrame cueKind = iota // readdressed, and in the client's dialect
	cueBytes                // as they were
	cueEcho                 // the client's own MSG
	cueClose
)

// NewRecording learns a session. analyze must run the analyzer, with the options it is
// given, over the capture that the session is from. A session that the capture holds only
// in part is refused, since what is missing would look like the server's fault.
func NewRecording(session *report.Session, analyze func(dissector.Options) error) (*Recording, error) {
	if session.OpenCity == nil {
		return nil, fmt.Errorf("its protocol is %s", session.Protocol)
	}
	l := &learner{
		Recording: &Recording{tcp: session.Transport == "tcp", legacy: session.Protocol == report.ProtocolLegacy, takes: map[prompt][]*take{}},
		session:   session, byPacket: map[int64][]*take{},
	}
	l.opening.command, l.unprompted.command = opencity.Unknown, opencity.Unknown
	for _, finding := range session.Findings {
		switch finding.Code {
		case report.CaptureGap, report.CaptureSliced, report.CaptureOneWay:
			return nil, fmt.Errorf("the capture lacks part of it (%s)", finding.Code)
		case report.ChatFlood, report.KeepaliveLateReply, report.KeepaliveNoReply:
			if session.Ended == report.EndDropped {
				l.droppedAt = max(l.droppedAt, finding.Packet)
			}
		}
	}
	// Malformed bytes also leave a hole in a map, but those are the server's own.
	holed := slices.ContainsFunc(session.Transfers, func(t report.Transfer) bool { return t.Status == report.Holed })
	if holed && !l.found(report.ProtocolMalformed) {
		return nil, errors.New("the capture lacks part of its map")
	}
	l.member, l.neverPings = l.found(report.CaptureMidstream), l.found(report.KeepaliveNotSent)
	l.neverDrops, l.neverRelays = l.found(report.DropNotEnforced), l.found(report.ChatNotRelayed)
	if err := analyze(dissector.Options{OnMessage: l.message, OnConnection: l.connection}); err != nil {
		return nil, err
	}
	switch {
	case l.size > maxRecording:
		return nil, fmt.Errorf("it takes more than %d MiB", maxRecording>>20)
	case !l.heard && l.found(report.ConnectRefused):
		return nil, errors.New("no server was listening in it")
	}
	l.forgetCutOff()
	l.mute = !l.heard && len(l.idle) == 0 && len(l.takes[prompt{command: opencity.CNT}]) > 0
	return l.Recording, nil
}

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
