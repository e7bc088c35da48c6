package citytrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// silenceLimit leaves slack, since a correct PIN comes a little after 15 s.
const silenceLimit = opencity.IdleBeforePing + 2*time.Second

type pin struct {
	at      capture.Moment
	overdue bool // reported as unanswered, until a late PON says otherwise
}

type keepalive struct {
	pins     []pin // unanswered, oldest first
	trips    track.RoundTrips
	activity capture.Moment // the latest message either way
	reported int64          // the packet after which a silence was last reported
}

func (s *Session) ping(at capture.Moment) {
	k := &s.keepalive
	k.trips.Sent++
	// A PON that follows is far likelier to answer the new PIN.
	k.pins = slices.DeleteFunc(k.pins, func(p pin) bool { return p.overdue })
	if len(k.pins) < maxPending {
		k.pins = append(k.pins, pin{at: at})
	}
}

func (s *Session) pong(at capture.Moment) track.Reply {
	k := &s.keepalive
	if len(k.pins) == 0 {
		return track.Reply{}
	}
	answered := k.pins[0]
	k.pins = slices.Delete(k.pins, 0, 1)
	if answered.overdue {
		s.Retract(report.KeepaliveNoReply, 0)
	}
	reply := k.trips.Answer(answered.at, at)
	if reply.Elapsed > opencity.ReplyDeadline {
		s.Raise(report.KeepaliveLateReply, 0, at, "%s answered a PIN after %s ms; the limit is 2,000 ms",
			s.subject(s.client), prose.Number(reply.Elapsed.Round(time.Millisecond).Milliseconds()))
	}
	return reply
}

func (s *Session) keepaliveDeadline() time.Duration {
	k := &s.keepalive
	for _, p := range k.pins {
		if !p.overdue {
			return p.at.Clock + opencity.ReplyDeadline
		}
	}
	expected := s.state == joined && s.dropped == nil && !s.closed && s.Protocol == report.ProtocolOpenCity
	if !expected || len(k.pins) > 0 || k.reported == k.activity.Packet {
		return track.Never
	}
	return k.activity.Clock + silenceLimit
}

func (s *Session) expireKeepalive() {
	k := &s.keepalive
	for i := range k.pins {
		if p := &k.pins[i]; !p.overdue && s.Env.Past(p.at.Clock+opencity.ReplyDeadline) {
			p.overdue = true
			s.Raise(report.KeepaliveNoReply, 0, p.at, "%s did not answer a PIN within 2 s", s.subject(s.client))
			s.drop(p.at)
		}
	}
	if s.Env.Past(s.keepaliveDeadline()) {
		k.reported = k.activity.Packet
		s.Raise(report.KeepaliveNotSent, 0, k.activity, "The server sent no PIN to %s in over 17 s of silence; one is due after 15 s", s.name(s.client))
	}
}
