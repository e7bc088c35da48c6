package track

import (
	"time"

	"playtap/capture"
	"playtap/dissector/report"
)

// IdleLimit is how long a session may be silent before it counts as over.
const IdleLimit = 10 * time.Minute

// Session is the part of a tracker that does not depend on the game.
type Session struct {
	Findings
	First, Last capture.Moment
	Bytes       int64
	Timer       Timer
	// OnDone is called once nothing more can happen in the session.
	OnDone func()
	// SeenBy has a bit for each of several merged captures that holds some of it.
	SeenBy uint32

	chat []report.ChatLine
}

// NewSession starts a session at its first packet.
func NewSession(env Env, id int, protocol report.Protocol, first capture.Moment) Session {
	return Session{Findings: Findings{Env: env, ID: id, Protocol: protocol}, First: first, Last: first}
}

// Common lets the engine reach this part of any game's tracker.
func (s *Session) Common() *Session { return s }

// Enter gives the session the event that it is about to handle.
func (s *Session) Enter(event Event) { s.Env.Event = event }

// Change says that the session has passed a milestone.
func (s *Session) Change() { s.Env.Change(s.ID) }

// Touch stretches the session over a packet.
func (s *Session) Touch(at *capture.Moment) {
	if at.Packet > s.Last.Packet {
		s.Last = *at
	} else if at.Packet < s.First.Packet {
		s.First = *at
	}
}

// Say records a line of chat.
func (s *Session) Say(at capture.Moment, speaker, to, text string) {
	if len(s.chat) == MaxChatLines {
		s.Limit(LimitChat, at, MaxChatLines, "chat lines")
		return
	}
	s.chat = append(s.chat, report.ChatLine{Packet: at.Packet, Time: TimeOf(at), Speaker: speaker, To: to, Text: text})
}

// Outline fills in the common part of a report, with findings that were worked
// out for it beside the recorded ones.
func (s *Session) Outline(derived ...report.Finding) *report.Session {
	out := &report.Session{
		Number: s.ID, ID: s.ID, Protocol: s.Protocol, FirstPacket: s.First.Packet, LastPacket: s.Last.Packet,
		Time: TimeOf(s.First), Bytes: s.Bytes, Messages: map[string]int{},
		ChatLines: Listed(s.chat), Findings: s.List(derived...),
	}
	if !s.First.Untimed && !s.Last.Untimed {
		out.Duration = new(Seconds(s.Last.Clock - s.First.Clock))
	}
	return out
}

// Listed copies a list for a report, where an empty one must not be null.
func Listed[T any](items []T) []T { return append([]T{}, items...) }

// Reply ties a message to the request that it answers.
type Reply struct {
	Request int64 // the request's packet, or 0 if there is none
	Elapsed time.Duration
}

// ReplyTo pairs a message at one moment with a request at an earlier one.
func ReplyTo(request, at capture.Moment) Reply {
	return Reply{request.Packet, max(at.Clock-request.Clock, 0)}
}

// RoundTrips sums up requests and the time that their answers took.
type RoundTrips struct {
	Sent, Answered int

	timed          int
	longest, total time.Duration
}

// Answer counts an answer. Its time counts only if the clock can be trusted.
func (r *RoundTrips) Answer(request, at capture.Moment) Reply {
	reply := ReplyTo(request, at)
	r.Answered++
	if request.Steps == at.Steps {
		r.timed++
		r.longest, r.total = max(r.longest, reply.Elapsed), r.total+reply.Elapsed
	}
	return reply
}

// Report gives the sums.
func (r *RoundTrips) Report() report.Keepalive {
	out := report.Keepalive{Pings: r.Sent, Answered: r.Answered}
	if r.timed > 0 {
		out.MaxRTTMS, out.MeanRTTMS = Milliseconds(r.longest), Milliseconds(r.total/time.Duration(r.timed))
	}
	return out
}
