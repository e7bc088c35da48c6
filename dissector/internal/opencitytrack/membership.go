package opencitytrack

import (
	"strconv"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

type state uint8

const (
	fresh state = iota // no CNT yet, and no sign that the client has joined
	connecting
	joined
	left
	refused
)

// membership is where the client stands with the server.
type membership struct {
	state  state
	closed bool // TCP
	hungUp bool // the server has closed
	ended  bool // the ending has been announced
	// dropped is when the rules called for a drop. That sends no message, so it
	// stands only until the server speaks again.
	dropped *capture.Moment
	// unprobed starts a long silence since then, a fault if there was no drop.
	unprobed   *capture.Moment
	goodbye    *capture.Moment // a DNT that waits for its ACK
	goodbyeWay passage
	// heldUp is a DNT that stands as unanswered while TCP still tries to bring it.
	heldUp *capture.Moment
	// forgotten names what the line lost, if that keeps the server from knowing the client.
	forgotten string
	// perhapsGone says that a DNT or a refusal may be outside the capture. It
	// lasts until a message shows that the client is still there.
	perhapsGone bool

	gone     [2]bool // an ICMP error says so, and the side has not spoken since
	joinedAt time.Duration
	// blindUntil is, if blind, when what the capture lacks can no longer cause a drop.
	// A frame from the server after that shows the client to be joined.
	blind          bool
	blindUntil     time.Duration
	offence        offence
	greetingJudged bool

	// early is a first command that was no CNT. On UDP it takes more packets to
	// tell a client that is too early from a capture that is too late.
	early        *capture.Moment
	earlyCommand opencity.Command
	served       bool // the server has sent something other than NCK
}

// Over reports whether a CNT on the same UDP endpoints starts a new session.
func (s *Session) Over() bool {
	return s.state == left || s.state == refused || s.dropped != nil || s.state == joined && s.eitherGone()
}

// member reports whether the capture shows the client to be joined, and so owed answers.
func (s *Session) member() bool {
	return s.state == joined && !s.closed && s.dropped == nil && !s.blind && !s.eitherGone() && s.heard[0] && s.heard[1]
}

func (s *Session) blindAt(at capture.Moment) {
	s.blind = true
	s.blindUntil = at.Clock + opencity.BroadcastInterval
	s.offence = offence{}
	s.owed = s.owed[:0]
}

// clientSpeaks reports whether the command comes while the client is not joined.
func (s *Session) clientSpeaks(command opencity.Command, at capture.Moment) (premature bool) {
	s.perhapsGone = false
	switch {
	case command == opencity.CNT:
		if s.early != nil && s.counts[opencity.CNT] == 1 {
			s.beforeConnect()
		}
		if s.state != joined || s.counts[opencity.CNT] == 1 {
			s.state = connecting
			s.blind = false
			s.keepalive.pins = nil // they were meant for an earlier session
		}
		s.offence = offence{}
		if !s.way.lost {
			s.forgotten = ""
		} else if s.counts[opencity.CNT] == 1 {
			s.forgotten = "CNT"
		}
		return false
	case s.state == fresh && s.early == nil && !s.Has(report.ProtocolBeforeConnect):
		s.early, s.earlyCommand = new(at), command
		if s.start.TCP {
			s.beforeConnect()
		} else if command == opencity.ACK || command == opencity.PON || command == opencity.DAT {
			s.midstream() // these answer something that the server sent earlier
		}
		return true
	}
	return s.state != joined || s.dropped != nil
}

// serverSpeaks takes any frame from the server but NCK.
func (s *Session) serverSpeaks(f *opencity.Frame, at capture.Moment) {
	s.served = true
	s.blind = s.blind && at.Clock <= s.blindUntil
	s.checkKept(f.Command, at)
	if s.state == connecting && f.Command != opencity.ACK {
		s.answer(s.client, opencity.CNT) // the server has taken the client in
	}
	s.forgotten = ""
	if s.counts[opencity.CNT] == 0 && !s.start.TCP && (s.state == fresh || s.Has(report.ProtocolBeforeConnect)) {
		// An NCK before this turned down a command, not the client.
		s.Retract(report.ProtocolBeforeConnect, 0)
		s.midstream()
	}
	if f.Command != opencity.ACK {
		s.perhapsGone = false
	}
	if f.Command == opencity.PIN || f.Command == opencity.MSG {
		s.early = nil // only a joined client gets these
	}
	// The copy of the broadcast before a flood may still be on its way.
	if s.dropped != nil && !(f.Command == opencity.MSG && at.Clock-s.dropped.Clock < time.Second) && !s.dropAhead(at) {
		if s.unprobed != nil {
			s.reportSilence(*s.unprobed)
		}
		s.dropped, s.unprobed = nil, nil
	}
}

// rejected takes the server's NCK to any command but CNT.
func (s *Session) rejected() {
	if s.early != nil && !s.served {
		s.state, s.goodbye = fresh, nil
		s.beforeConnect()
	}
}

func (s *Session) beforeConnect() {
	s.Retract(report.CaptureMidstream, 0)
	s.Raise(report.ProtocolBeforeConnect, 0, *s.early, "%s sent %s before CNT", s.subject(s.client), s.earlyCommand)
	s.early = nil
}

func (s *Session) midstream() {
	if s.state == fresh {
		s.state = joined
	}
	if !s.Has(report.CaptureOneWay) {
		s.Raise(report.CaptureMidstream, 0, s.First, "%s", s.midstreamText())
	}
}

func (s *Session) midstreamText() string {
	return "The capture starts after " + s.name(s.client) + " had connected"
}

func (s *Session) refuse(reason string, at capture.Moment) {
	s.state = refused
	if reason != "" {
		reason = ": " + strconv.Quote(reason)
	}
	s.Raise(report.ConnectRefused, 0, at, "The server refused %s%s", s.name(s.client), reason)
}

func (s *Session) drop(at capture.Moment) {
	if s.state == joined && s.dropped == nil {
		s.dropped = &at
	}
}

// dropAhead reports whether the cause of the drop is still on its way to the server.
func (s *Session) dropAhead(at capture.Moment) bool {
	return s.line.bothEnds() && at.Clock < s.dropped.Clock
}

func (s *Session) leave(at capture.Moment) {
	if s.state == fresh && !s.start.TCP && !s.Has(report.ProtocolBeforeConnect) {
		s.midstream()
	}
	s.state = left
	s.waive(s.client.other())
	s.keepalive.excuseCrossing(s.way)
	if s.earlyCommand != opencity.DNT {
		s.early = nil
	}
	if s.goodbye == nil {
		s.goodbye = &at
		s.goodbyeWay = s.way
	}
	s.endTransfer(s.client, at)
}

func (s *Session) goodbyeDeadline() time.Duration {
	if s.goodbye == nil {
		return track.Never
	}
	return s.goodbyeWay.arrives + opencity.ReplyDeadline
}

// takeGoodbye gives the server its 2 s from when the DNT arrives.
func (s *Session) takeGoodbye() {
	s.land(s.client, &s.goodbyeWay)
	if s.heldUp != nil && s.goodbyeWay.arrived && !s.goodbyeWay.underway {
		s.Retract(report.DisconnectUnanswered, byLine)
		s.goodbye, s.heldUp = s.heldUp, nil
	}
}

func (s *Session) expireGoodbye() {
	if !s.Env.Past(s.goodbyeDeadline()) {
		return
	}
	switch {
	case s.goodbyeWay.lost || s.goodbyeWay.underway:
		if s.goodbyeWay.underway {
			s.heldUp = s.goodbye
		}
		s.Raise(report.DisconnectUnanswered, byLine, *s.goodbye, "The DNT of %s had not reached the server after 2 s, and so had no ACK", s.name(s.client))
		s.Advise(report.DisconnectUnanswered, byLine, lineAdvice)
	case s.forgotten != "":
		s.Raise(report.DisconnectUnanswered, byLine, *s.goodbye, "The DNT of %s had no ACK, because the server did not count it as joined after a %s was lost on the way",
			s.name(s.client), s.forgotten)
		s.Advise(report.DisconnectUnanswered, byLine, lineAdvice)
	default:
		s.Raise(report.DisconnectUnanswered, 0, *s.goodbye, "The server did not acknowledge the DNT of %s within 2 s", s.name(s.client))
	}
	s.goodbye = nil
}

// Close takes a FIN or a reset.
func (s *Session) Close(from Side, reset bool, at capture.Moment) {
	s.checkDrops()
	verb := "closed"
	if reset {
		verb = "reset"
	}
	switch {
	case s.Protocol == report.ProtocolLegacy:
		s.checkGreeting(from, true, at)
	case from != s.client && s.state == connecting && !s.closed && !s.served && s.counts[opencity.NCK] == 0:
		s.state = refused
		s.Raise(report.ConnectRefused, 0, at, "The server %s the connection of %s, with no answer to its CNT", verb, s.name(s.client))
	case from == s.client && reset && s.goodbye != nil && !s.hungUp:
		s.goodbye = nil
		s.Raise(report.DisconnectEarly, 0, at, "%s reset its connection without waiting for the ACK to its DNT", s.subject(from))
	}
	s.hungUp = s.hungUp || from != s.client
	if from == s.client || s.state != left {
		s.waive(s.client)
	}
	s.waive(s.client.other())
	if s.state == joined && !s.closed && !s.perhapsGone {
		if from == s.client {
			s.Raise(report.DisconnectAbrupt, 0, at, "%s %s its connection without DNT", s.subject(from), verb)
		} else {
			s.Raise(report.DisconnectAbrupt, 0, at, "The server %s the connection of %s, which had sent no DNT", verb, s.name(s.client))
		}
	}
	s.closed = true
	for requester, t := range s.transfers.open {
		// Pieces that were sent before their holder's close still arrive.
		if t != nil && (Side(requester) == from || !t.delivery.awaited()) {
			s.endTransfer(Side(requester), at)
		}
	}
	s.schedule()
}

func (s *Session) ending() report.Ending {
	switch {
	case s.state == refused, s.state == connecting && s.eitherGone():
		return report.EndRefused
	case s.dropped != nil:
		return report.EndDropped
	case s.state == left:
		return report.EndDisconnected
	case s.closed, s.eitherGone():
		return report.EndClosed
	}
	return report.EndOpen
}
