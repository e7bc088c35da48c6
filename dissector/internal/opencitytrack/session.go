// Package opencitytrack recognises OpenCity's traffic, and follows each client's
// conversation with a server, in either wire format.
package opencitytrack

import (
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// How long a session is kept after its end, for stragglers and deadlines.
const (
	closedLinger   = 3 * time.Second
	endedLinger    = 30 * time.Second
	dropLinger     = time.Minute
	connectedLimit = 24 * time.Hour
)

// Side is one of the two ends. Side 0 sent the session's first packet; which
// one is the client may become clear only later.
type Side uint8

func (s Side) other() Side { return 1 - s }

// Start describes how a session came into view.
type Start struct {
	Flow      capture.Flow // from side 0 to side 1
	TCP       bool
	Handshake bool // side 0 opened the connection
	// Server is the side that other sessions have shown to be a server, if any.
	Server *Side
	// Maps is nil unless the bytes of transfers are wanted.
	Maps *Maps
}

// Session is the state of one conversation.
type Session struct {
	track.Session
	// Waiting is set while TCP bytes wait behind a hole. What seems to be absent
	// may be among them, so no deadline passes.
	Waiting bool

	start      Start
	client     Side
	rolesKnown bool
	counts     [opencity.Unknown + 1]int
	version    string
	byteOrder  string
	framing    string
	claimed    netip.AddrPort // the source that the client writes in its frames
	drops      uint32

	line *line // nil unless captures are merged
	// way is that of the frame in hand, which on TCP ends at frameEnd.
	way      passage
	frameEnd uint32

	membership
	broadcasts
	directions
	relays
	waits     waits
	requests  requests
	keepalive keepalive
	transfers transfers
}

// New starts tracking at the session's first packet.
func New(common track.Session, start Start) *Session {
	s := &Session{Session: common, start: start, rolesKnown: start.Handshake, drops: common.Env.Drops}
	s.Timer.Fire = s.tick
	s.keepalive.activity = s.First
	s.perhapsGone = !start.Handshake
	if !start.Handshake {
		s.blindAt(s.First)
	}
	s.guessRoles()
	if start.TCP && !start.Handshake {
		s.state = joined
	}
	s.schedule()
	return s
}

// Client is the side that is taken for the client.
func (s *Session) Client() Side { return s.client }

// Server is the endpoint that is taken for the server.
func (s *Session) Server() capture.Endpoint { return s.endpoint(s.client.other()) }

func (s *Session) endpoint(side Side) capture.Endpoint {
	if side == 0 {
		return s.start.Flow.Src
	}
	return s.start.Flow.Dst
}

// name says who a side is, in the middle of a sentence.
func (s *Session) name(side Side) string {
	if side == s.client {
		return "client " + s.endpoint(side).String()
	}
	return "the server"
}

// subject is name at the start of a sentence.
func (s *Session) subject(side Side) string {
	if side == s.client {
		return "Client " + s.endpoint(side).String()
	}
	return "The server"
}

func (s *Session) guessRoles() {
	src, dst := s.start.Flow.Src.Port, s.start.Flow.Dst.Port
	switch {
	case s.rolesKnown:
	case s.start.Server != nil:
		s.client = s.start.Server.other()
	case src == opencity.DefaultPort, dst != opencity.DefaultPort && src < dst:
		s.client = 1
	}
}

// learnRoles corrects the guess from a command that only one role sends.
func (s *Session) learnRoles(from Side, command opencity.Command) {
	legacy := s.Protocol == report.ProtocolLegacy
	guessed := s.start.Server == nil && s.Server().Port != opencity.DefaultPort
	switch {
	case !guessed && s.fromWrongEnd(from, command) && (command == opencity.PIN || command == opencity.PON):
		// A known server outweighs one stray frame.
	case command == opencity.CNT, command == opencity.DNT, command == opencity.PON:
		s.client, s.rolesKnown = from, true
	case command == opencity.PIN, legacy && (command == opencity.ACK || command == opencity.NCK):
		s.client, s.rolesKnown = from.other(), true
	case guessed && command == opencity.DAT:
		s.client = from.other()
	case guessed && command == opencity.MAP:
		s.client = from
	}
}

// SetFraming records whether frames are padded, once that is known.
func (s *Session) SetFraming(padded bool) {
	s.framing = "compact"
	if padded {
		s.framing = "padded"
	}
}

func (s *Session) count(from Side, command opencity.Command, size int, littleEndian bool, at *capture.Moment) {
	s.checkDrops()
	s.Touch(at)
	s.hear(from)
	s.counts[command]++
	s.Bytes += int64(size)
	if !s.rolesKnown {
		s.learnRoles(from, command)
	}
	s.byteOrder = "big"
	if littleEndian {
		s.byteOrder = "little"
	}
}

// Lose says that bytes from one side are not in the capture. Whatever they may
// have held is no longer held against anyone.
func (s *Session) Lose(from Side, at capture.Moment) {
	s.checkDrops()
	s.keepalive.activity = at
	s.requests.pending[from.other()] = nil
	s.transfers.lose(from)
	s.waive(0)
	s.waive(1)
	s.blindAt(at)
	if s.state == fresh || s.state == connecting {
		s.state, s.perhapsGone = joined, true
	}
	if from == s.client {
		s.keepalive.pins = nil
		s.perhapsGone = true
		s.early = nil
	} else {
		s.goodbye = nil
		s.dropped = nil
		s.unprobed = nil
	}
	s.schedule()
}

func (s *Session) checkDrops() {
	if s.drops != s.Env.Drops {
		s.allowForDrops()
	}
}

func (s *Session) allowForDrops() {
	s.drops = s.Env.Drops
	if s.line != nil && s.line.covers(s.SeenBy, s.Env.Now.Clock) {
		return
	}
	if !s.start.TCP {
		s.Lose(0, s.Env.Now)
		s.Lose(1, s.Env.Now)
		return
	}
	// TCP shows its own gaps, but only with its next segment, which may come
	// after a deadline.
	s.goodbye = nil
	s.waive(0)
	s.waive(1)
	s.blindAt(s.Env.Now)
	s.keepalive.excuse()
	s.transfers.excuse()
}

func (s *Session) tick(event track.Event) {
	s.Enter(event)
	s.checkDrops()
	if s.Waiting {
		s.Env.Wake(&s.Timer, s.Env.Now.Clock+100*time.Millisecond)
		return
	}
	s.takeArrivals()
	s.expireKeepalive()
	s.expireGoodbye()
	s.expireTransfers()
	s.expireWaits()
	s.expireRelays()
	if s.Env.Past(s.endDeadline()) {
		s.OnDone()
	} else {
		s.schedule()
	}
}

// takeArrivals follows up the frames that merged captures show to be on their way.
func (s *Session) takeArrivals() {
	if s.line == nil {
		return
	}
	s.takePongs()
	s.takeBroadcasts()
	s.takeGoodbye()
	for requester, t := range s.transfers.open {
		if t != nil && t.delivery != nil {
			s.deliverPieces(Side(requester).other(), t, s.Env.Now.Clock)
		}
	}
}

func (s *Session) schedule() {
	if !s.ended && s.ending() != report.EndOpen {
		s.ended = true
		s.Change()
	}
	s.Env.Wake(&s.Timer, min(s.keepaliveDeadline(), s.goodbyeDeadline(), s.transfers.deadline(),
		s.waits.deadline(), s.relayDeadline(), s.endDeadline()))
}

func (s *Session) endDeadline() time.Duration {
	switch {
	case s.closed:
		return s.Last.Clock + closedLinger
	case s.start.TCP:
		// The shipped game sits on a silent connection for as long as it runs.
		return s.Last.Clock + connectedLimit
	case s.Env.Crowded && (s.state == left || s.state == refused):
		return s.Last.Clock + closedLinger
	case s.state == left || s.state == refused:
		return s.Last.Clock + endedLinger
	case s.dropped != nil:
		return s.Last.Clock + dropLinger
	}
	return s.Last.Clock + track.IdleLimit
}

// Supersede says that a new session has taken over the endpoints.
func (s *Session) Supersede() {
	s.closed = true
	s.waive(0)
	s.waive(1)
	s.schedule()
}

// Finish closes what is still open, when no more packets will come.
func (s *Session) Finish() {
	s.Waiting = false
	s.checkDrops()
	s.takeArrivals()
	s.expireKeepalive()
	s.retirePins(func(pin) bool { return true })
	s.expireGoodbye()
	s.expireTransfers()
	s.expireWaits()
	s.expireRelays()
	s.abandonTransfers()
	if s.state == fresh && !s.start.TCP && s.counts[opencity.NCK] == 0 && s.counts[opencity.CNT] == 0 && !s.Has(report.ProtocolMalformed) {
		s.midstream()
	}
	if s.line != nil {
		s.countBytes(0)
		s.countBytes(1)
		s.nameOwners()
	}
}

// Report describes the session so far.
func (s *Session) Report() *report.Session {
	derived := s.lossFindings()
	if s.start.TCP && !s.start.Handshake {
		derived = append(derived, s.New(report.CaptureMidstream, s.First, s.midstreamText()))
	}
	out := s.Outline(derived...)
	out.Server, out.Ended = s.Server().String(), s.ending()
	for command, count := range s.counts {
		if count > 0 {
			out.Messages[opencity.Command(command).String()] = count
		}
	}
	requests := s.requests.trips.Report()
	out.OpenCity = &report.OpenCity{
		Transport: "udp", Client: s.endpoint(s.client).String(), Version: s.version,
		ByteOrder: s.byteOrder, Framing: s.framing,
		Requests:  report.Requests{Sent: requests.Pings, Answered: requests.Answered, MaxReplyMS: requests.MaxRTTMS},
		Transfers: s.reportTransfers(), Keepalive: s.keepalive.trips.Report(),
		Line: s.reportLine(), MissedPONs: slices.Clone(s.keepalive.missed),
	}
	if s.start.TCP {
		out.Transport = "tcp"
	}
	return out
}
