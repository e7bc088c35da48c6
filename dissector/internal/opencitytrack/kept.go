package opencitytrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	// dropGrace lets what the server sent before a drop pass the capture.
	dropGrace = 500 * time.Millisecond
	// offenceMargin is by how much a limit must be missed for the server, with its own
	// clock and place, to have seen that too.
	offenceMargin = 250 * time.Millisecond
)

// offence is something for which the server must drop the client.
type offence struct {
	due   time.Duration
	what  string // empty if there is none
	doubt string
}

const (
	missedPON = "missed the 2 s for a PON"
	flooded   = "broadcast twice within a second"
)

func (s *Session) offend(what string, due time.Duration, doubt string) {
	if s.state == joined && s.offence.what == "" {
		s.offence = offence{due, what, doubt}
	}
}

// checkKept takes any frame from the server but NCK. Pieces may have been queued
// before the drop, and an ACK to a goodbye does no harm.
func (s *Session) checkKept(command opencity.Command, at capture.Moment) {
	o := s.offence
	if o.what == "" || at.Clock <= o.due+dropGrace || command == opencity.DAT || s.state != joined {
		return
	}
	s.offence = offence{}
	s.Raise(report.DropNotEnforced, 0, at, "The server kept %s and sent it %s, but must drop a client that %s%s",
		s.name(s.client), command, o.what, o.doubt)
}
