package opencitytrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// silenceLimit leaves slack, since a correct PIN comes a little after 15 s.
const silenceLimit = opencity.IdleBeforePing + 2*time.Second

type pin struct {
	at  capture.Moment
	way passage
	// answered says that a PON has left, at answerAt, and has not reached the server.
	answered bool
	answerAt capture.Moment
	answer   passage
	overdue  bool // the server's deadline has passed
	excused  bool // its PON may be among packets that the kernel dropped, or the client has left
	// reported says that it stands as unanswered, for the reason why, until a late PON says otherwise.
	reported bool
	why      miss
}

type keepalive struct {
	pins     []pin // unanswered, oldest first
	trips    track.RoundTrips
	activity capture.Moment // the latest message either way
	reported int64          // the packet after which a silence was last reported
	missed   []report.MissedPON
}

func (p pin) settled() bool { return p.overdue || p.excused }

// due is when the client has had its own 2 s.
func (p pin) due() time.Duration { return p.way.arrives + opencity.ReplyDeadline }

// answerComing reports whether a PON is on its way.
func (p pin) answerComing() bool { return p.answered && !p.answer.lost }

func (k *keepalive) unlist(packet int64) {
	k.missed = slices.DeleteFunc(k.missed, func(m report.MissedPON) bool { return m.Packet == packet })
}

// excuseCrossing waives the PINs that had not reached the client when it sent a DNT.
func (k *keepalive) excuseCrossing(goodbye passage) {
	for i := range k.pins {
		if p := &k.pins[i]; goodbye.left && !p.overdue && (p.way.lost || p.way.underway || p.way.arrives > goodbye.sent) {
			p.excused = true
		}
	}
}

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
	return s.state == joined && !s.closed && !s.perhapsGone && !s.eitherGone() && s.Protocol == report.ProtocolOpenCity &&
		len(k.pins) == 0 && k.reported != k.activity.Packet
}

func (s *Session) reportSilence(since capture.Moment) {
	s.Raise(report.KeepaliveNotSent, 0, since, "The server sent no PIN to %s in over 17 s of silence; one is due after 15 s", s.name(s.client))
}

func (s *Session) ping(at capture.Moment) {
	k := &s.keepalive
	k.trips.Sent++
	// A PON that follows is far likelier to answer the new PIN.
	s.retirePins(func(p pin) bool { return p.settled() && !p.answerComing() })
	if len(k.pins) < maxPending {
		// A server that has not got the DNT goes on probing.
		unaware := s.state == left && s.goodbyeWay.left && (s.goodbyeWay.lost || s.goodbyeWay.underway || s.goodbyeWay.arrives > at.Clock)
		k.pins = append(k.pins, pin{at: at, way: s.way, excused: unaware})
	}
}

// retirePins stops waiting for some PONs.
func (s *Session) retirePins(retired func(pin) bool) {
	k := &s.keepalive
	for i := range k.pins {
		if p := &k.pins[i]; retired(*p) && p.overdue && !p.reported && !p.excused {
			s.reportNoReply(p)
		}
	}
	k.pins = slices.DeleteFunc(k.pins, retired)
}

func (s *Session) pong(at capture.Moment) track.Reply {
	k := &s.keepalive
	index := slices.IndexFunc(k.pins, func(p pin) bool { return !p.answered && !p.way.lost })
	if index < 0 {
		index = slices.IndexFunc(k.pins, func(p pin) bool { return !p.answered })
	}
	if index < 0 {
		return track.Reply{}
	}
	p := &k.pins[index]
	if p.way.lost {
		s.found(s.client.other(), opencity.PIN, 1)
		p.way.lost = false
	}
	p.answered = true
	p.answerAt = at
	p.answer = s.way
	reply := track.ReplyTo(p.at, s.way.arrival(at))
	if p.reported && s.line.bothEnds() {
		s.reportNoReply(p)
	}
	s.takePongs()
	return reply
}

// takePongs closes the PINs whose PON has reached the server.
func (s *Session) takePongs() {
	k := &s.keepalive
	for i := 0; i < len(k.pins); i++ {
		p := &k.pins[i]
		wasUnderway := p.way.underway
		s.land(s.client.other(), &p.way)
		if wasUnderway && !p.way.underway {
			s.withdrawNoReply(p)
		}
		s.land(s.client, &p.answer)
		// A late one is left until it arrives, since the server drops the client first.
		ahead := p.answer.arrives > max(s.Env.Now.Clock, p.answerAt.Clock, p.at.Clock+opencity.ReplyDeadline)
		if !p.answerComing() || p.answer.underway || ahead {
			continue
		}
		s.withdrawNoReply(p)
		if trip := k.trips.Answer(p.at, p.answer.arrival(p.answerAt)).Elapsed; trip > opencity.ReplyDeadline {
			s.reportLate(p, trip)
			if s.offence.what == missedPON {
				s.offence = offence{}
			}
			if trip > opencity.ReplyDeadline+offenceMargin {
				s.offend(missedPON, p.at.Clock+opencity.ReplyDeadline, "")
			}
			if !p.settled() && s.line.bothEnds() {
				s.drop(p.at) // no packet came between the deadline and the PON
			}
		}
		k.pins = slices.Delete(k.pins, i, i+1)
		i--
	}
}

func (p pin) deadline() time.Duration {
	switch {
	case !p.settled():
		return p.at.Clock + opencity.ReplyDeadline
	case p.answerComing() && !p.answer.underway:
		return p.answer.arrives
	case !p.reported && !p.excused:
		return p.due()
	}
	return track.Never
}

func (s *Session) keepaliveDeadline() time.Duration {
	k := &s.keepalive
	if len(k.pins) > 0 {
		deadline := track.Never
		for i := range k.pins {
			deadline = min(deadline, k.pins[i].deadline())
		}
		return deadline
	}
	if s.dropped != nil || !s.awaitsPing() {
		return track.Never
	}
	return k.activity.Clock + silenceLimit
}

func (s *Session) expireKeepalive() {
	k := &s.keepalive
	for i := range k.pins {
		p := &k.pins[i]
		if !p.settled() && s.Env.Past(p.deadline()) {
			p.overdue = true
			if s.heard[s.client] {
				s.offend(missedPON, p.at.Clock+opencity.ReplyDeadline, ", unless the capture missed the PON")
			}
			s.drop(p.at)
		}
		if p.overdue && !p.reported && !p.excused && s.Env.Past(p.due()) {
			s.reportNoReply(p)
		}
	}
	if len(k.pins) == 0 && s.Env.Past(s.keepaliveDeadline()) {
		k.reported = k.activity.Packet
		s.reportSilence(k.activity)
	}
}
