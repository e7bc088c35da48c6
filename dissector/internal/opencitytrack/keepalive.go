package opencitytrack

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
	excused bool // its PON may be among packets that the kernel dropped
}

type keepalive struct {
	pins     []pin // unanswered, oldest first
	trips    track.RoundTrips
	activity capture.Moment // the latest message either way
	reported int64          // the packet after which a silence was last reported
}

func (p pin) settled() bool { return p.overdue || p.excused }

// excuse waives the deadlines that run now, until the next message.
func (k *keepalive) excuse() {
	k.reported = k.activity.Packet
	for i := range k.pins {
		k.pins[i].excused = true
	}
}

func (s *Session) breakSilence(at capture.Moment) {
	k := &s.keepalive
	if s.dropped != nil && s.awaitsPing() && at.Clock-k.activity.Clock > silenceLimit {
		s.unprobed = new(k.activity)
	}
	k.activity = at
}

// awaitsPing reports whether a long silence would be the server's fault.
func (s *Session) awaitsPing() bool {
	k := &s.keepalive
	return s.state == joined && !s.closed && !s.perhapsGone && s.Protocol == report.ProtocolOpenCity &&
		len(k.pins) == 0 && k.reported != k.activity.Packet
}

func (s *Session) reportSilence(since capture.Moment) {
	s.Raise(report.KeepaliveNotSent, 0, since, "The server sent no PIN to %s in over 17 s of silence; one is due after 15 s", s.name(s.client))
}

func (s *Session) ping(at capture.Moment) {
	k := &s.keepalive
	k.trips.Sent++
	// A PON that follows is far likelier to answer the new PIN.
	k.pins = slices.DeleteFunc(k.pins, pin.settled)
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
		if !p.settled() {
			return p.at.Clock + opencity.ReplyDeadline
		}
	}
	if s.dropped != nil || !s.awaitsPing() {
		return track.Never
	}
	return k.activity.Clock + silenceLimit
}

func (s *Session) expireKeepalive() {
	k := &s.keepalive
	for i := range k.pins {
		if p := &k.pins[i]; !p.settled() && s.Env.Past(p.at.Clock+opencity.ReplyDeadline) {
			p.overdue = true
			s.Raise(report.KeepaliveNoReply, 0, p.at, "%s did not answer a PIN within 2 s", s.subject(s.client))
			s.drop(p.at)
		}
	}
	if s.Env.Past(s.keepaliveDeadline()) {
		k.reported = k.activity.Packet
		s.reportSilence(k.activity)
	}
}
