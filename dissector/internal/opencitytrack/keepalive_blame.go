package opencitytrack

import (
	"fmt"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// minorShare is the part of a late round trip below which it is not worth naming.
const minorShare = 0.1

// miss is why a PIN had no PON in time. Findings fold only if they agree on it.
type miss = uint64

const (
	unexplained miss = iota
	pinLost
	ponLost
	clientSilent
	clientLate
	lineLate
	bothLate
)

// missCauses leaves out what one capture can say, for which the findings suffice.
var missCauses = map[miss]report.MissedPON{
	pinLost:      {Cause: report.LateLine, Lost: "PIN"},
	ponLost:      {Cause: report.LateLine, Lost: "PON"},
	clientSilent: {Cause: report.LateClient},
	clientLate:   {Cause: report.LateClient},
	lineLate:     {Cause: report.LateLine},
	bothLate:     {Cause: report.LateBoth},
}

// clientTook is the time from PIN to PON, if the client's own capture has both.
func (p *pin) clientTook() (time.Duration, bool) {
	return max(p.answer.sent-p.way.arrives, 0), p.answered && p.way.arrived && !p.way.underway && p.answer.left
}

func millis(d time.Duration) string {
	return prose.Number(d.Round(time.Millisecond).Milliseconds()) + " ms"
}

// reportNoReply says why a PIN has no PON, as far as that is known now.
func (s *Session) reportNoReply(p *pin) {
	s.withdrawNoReply(p)
	took, timed := p.clientTook()
	client := s.subject(s.client)
	why, text := unexplained, client+" did not answer a PIN within 2 s"
	switch {
	case p.answered && timed && took > opencity.ReplyDeadline:
		why, text = clientLate, fmt.Sprintf("%s took %s to answer a PIN, and its PON did not reach the server", client, millis(took))
	case p.answered:
		why, text = ponLost, client+" answered a PIN, but its PON did not reach the server"
	case p.way.lost || p.way.underway:
		why, text = pinLost, fmt.Sprintf("A PIN did not reach %s, which therefore sent no PON", s.name(s.client))
	case p.way.arrived && s.Env.Past(p.due()) && s.line.watched(s.client, p.way.arrives):
		why, text = clientSilent, client+" received a PIN and sent no PON within 2 s"
	}
	if lost := missCauses[why].Lost; lost != "" && s.dropped != nil && !s.start.TCP {
		s.forgotten = lost
	}
	p.reported = true
	p.why = why
	s.raiseMiss(report.KeepaliveNoReply, why, p.at, text)
	if out := s.listMiss(p, why); out != nil && timed {
		out.ClientMS = track.Milliseconds(took)
	}
}

func (s *Session) withdrawNoReply(p *pin) {
	if !p.reported {
		return
	}
	p.reported = false
	s.Retract(report.KeepaliveNoReply, p.why)
	s.keepalive.unlist(p.at.Packet)
}

// reportLate shares a late round trip between the client and the line.
func (s *Session) reportLate(p *pin, trip time.Duration) {
	client := s.subject(s.client)
	took, timed := p.clientTook()
	if !timed || !p.way.left || !p.answer.arrived {
		s.Raise(report.KeepaliveLateReply, unexplained, p.answerAt, "%s answered a PIN after %s; the limit is 2,000 ms", client, millis(trip))
		return
	}
	line := max(trip-took, 0)
	minor := func(part, rest time.Duration) bool {
		return part <= opencity.ReplyDeadline && (rest > opencity.ReplyDeadline || float64(part) < minorShare*float64(trip))
	}
	why, who := bothLate, client+" and its line were late together"
	switch {
	case minor(line, took):
		why, who = clientLate, client+" was late"
	case minor(took, line):
		why, who = lineLate, "The line to "+s.name(s.client)+" was late"
	}
	s.raiseMiss(report.KeepaliveLateReply, why, p.answerAt, fmt.Sprintf(
		"%s: a PON came after %s, of which the client took %s and the line %s; the limit is 2,000 ms", who, millis(trip), millis(took), millis(line)))
	if out := s.listMiss(p, why); out != nil {
		out.ClientMS = track.Milliseconds(took)
		out.LineMS = track.Milliseconds(line)
	}
}

func (s *Session) raiseMiss(code report.Code, why miss, at capture.Moment, text string) {
	s.Raise(code, why, at, "%s", text)
	if missCauses[why].Cause == report.LateLine {
		s.Advise(code, why, lineAdvice)
	}
}

// listMiss returns the PIN's entry for the report, or nil if it gets none.
func (s *Session) listMiss(p *pin, why miss) *report.MissedPON {
	k := &s.keepalive
	out, explained := missCauses[why]
	if !explained {
		return nil
	}
	if len(k.missed) == track.MaxEvents {
		s.Limit(track.LimitKeepalives, p.at, track.MaxEvents, "missed PONs")
		return nil
	}
	out.Packet = p.at.Packet
	out.Time = track.TimeOf(p.at)
	k.missed = append(k.missed, out)
	return &k.missed[len(k.missed)-1]
}
