package opencitytrack

import (
	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// Bounce implements [engine.Bouncer].
func (r *route) Bounce(why capture.Bounce, event track.Event) (session int) {
	r.session.Enter(event)
	r.session.bounce(r.side.other(), why, event.Now)
	r.session.Touch(&event.Now)
	return r.session.ID
}

// bounce takes an ICMP error about a datagram to one side. That side counts as gone
// only until it speaks again, since the error may be a stale one.
func (s *Session) bounce(to Side, why capture.Bounce, at capture.Moment) {
	switch {
	case to != s.client && (s.state == connecting || s.state == fresh):
		s.answer(s.client, opencity.CNT)
		s.Raise(report.ConnectRefused, uint64(why), at, "%s could not reach the server at %s: %s", s.subject(s.client), s.Server(), track.BounceText(why))
		s.Advise(report.ConnectRefused, uint64(why), track.BounceAdvice(why))
	case to != s.client && (s.state == joined || s.goodbye != nil):
		s.Raise(report.DisconnectAbrupt, uint64(to), at, "The server was gone when %s sent to it: %s", s.name(s.client), track.BounceText(why))
	case s.state == joined && s.dropped == nil && !s.perhapsGone:
		s.Raise(report.DisconnectAbrupt, uint64(to), at, "%s was gone, with no DNT, when the server sent to it: %s", s.subject(to), track.BounceText(why))
	default:
		return
	}
	s.gone[to] = true
	s.waive(to.other())
	if to != s.client {
		s.goodbye = nil
	}
	s.schedule()
}

func (m *membership) eitherGone() bool { return m.gone[0] || m.gone[1] }
