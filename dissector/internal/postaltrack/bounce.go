package postaltrack

import (
	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Bounce implements [engine.Bouncer].
func (s *stream) Bounce(why capture.Bounce, event track.Event) (session int) {
	m, c := s.match, s.player
	if c.opening == nil {
		return m.ID
	}
	m.Enter(event)
	m.Raise(report.ConnectRefused, c.number, event.Now, "%s could not reach the host: %s", c.who(), track.BounceText(why))
	m.Advise(report.ConnectRefused, c.number, track.BounceAdvice(why))
	c.opening = nil
	return m.ID
}
