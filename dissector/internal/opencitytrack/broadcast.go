package opencitytrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

type broadcast struct {
	at  capture.Moment
	way passage
}

// broadcasts holds the client to one a second. The client is judged by when they
// leave, but the server drops it by when they arrive.
type broadcasts struct {
	lastBroadcast *broadcast
	lastArrived   *broadcast
	arriving      []*broadcast
}

// sinceLeaving compares two times from the same end.
func (b *broadcast) sinceLeaving(last *broadcast) time.Duration {
	if !(b.way.left && last.way.left) && b.way.arrived && last.way.arrived {
		return (b.way.arrives - last.way.arrives).Abs()
	}
	return b.way.sent - last.way.sent
}

func (s *Session) broadcast(at capture.Moment) {
	last, this := s.lastBroadcast, &broadcast{at, s.way}
	s.lastBroadcast = this
	if last != nil && last.at.Steps == at.Steps && this.sinceLeaving(last) < opencity.BroadcastInterval {
		s.Raise(report.ChatFlood, 0, at, "%s sent two broadcasts %s apart; the limit is one a second",
			s.subject(s.client), prose.Duration(this.sinceLeaving(last)))
	}
	if !this.way.lost && len(s.arriving) < maxPending {
		s.arriving = append(s.arriving, this)
	}
	s.takeBroadcasts()
}

// takeBroadcasts judges those that have reached the server.
func (s *Session) takeBroadcasts() {
	for len(s.arriving) > 0 {
		last, this := s.lastArrived, s.arriving[0]
		s.land(s.client, &this.way)
		if this.way.underway {
			return
		}
		s.arriving = slices.Delete(s.arriving, 0, 1)
		s.lastArrived = this
		if last == nil || last.at.Steps != this.at.Steps {
			continue
		}
		left := this.sinceLeaving(last)
		arrived := left
		if this.way.arrived && last.way.arrived {
			arrived = (this.way.arrives - last.way.arrives).Abs()
		}
		if arrived >= opencity.BroadcastInterval {
			continue
		}
		if arrived < opencity.BroadcastInterval-offenceMargin {
			s.offend(flooded, this.way.arrives, s.unlessLost(this.way))
		}
		s.drop(this.way.arrival(this.at))
		if left >= opencity.BroadcastInterval {
			s.Raise(report.ChatFlood, byLine, this.at, "%s sent two broadcasts %s apart, but the line brought them to the server %s apart; the limit is one a second",
				s.subject(s.client), millis(left), millis(arrived))
			s.Advise(report.ChatFlood, byLine, "Leave more than a second between broadcasts, since the server times their arrival")
		}
	}
}
