package opencitytrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// patience is how long an answer may take where the protocol sets no time: longer
// than any that it does set. A later answer withdraws the finding.
const patience = 3 * time.Second

var awaitedCommands = [...]opencity.Command{opencity.CNT, opencity.NFO, opencity.MAP}

// wait is a side's oldest unanswered request of one command.
type wait struct {
	at       capture.Moment
	way      passage
	open     bool
	reported bool
	subject  uint64
}

// waits are indexed by the side that asked, and by command.
type waits struct {
	of  [2][opencity.MAP + 1]wait
	due time.Duration // no later than the first deadline, or 0 if there is none
}

func (w *waits) deadline() time.Duration {
	if w.due == 0 {
		return track.Never
	}
	return w.due
}

func (w *waits) expect(deadline time.Duration) { w.due = min(w.deadline(), deadline) }

func unansweredCode(command opencity.Command) report.Code {
	if command == opencity.CNT {
		return report.ConnectTimeout
	}
	return report.RequestUnanswered
}

func (s *Session) await(from Side, command opencity.Command, at capture.Moment) {
	w := &s.waits.of[from][command]
	switch {
	case command == opencity.DNT:
	case command == opencity.CNT && (s.state != connecting || w.open):
	case command != opencity.CNT && (!s.served || !s.member() || w.open && !w.reported):
	default:
		*w = wait{at: at, way: s.way, open: true}
		s.waits.expect(s.way.arrives + patience)
	}
}

// answer ends a wait, and takes back what was said of it.
func (s *Session) answer(asker Side, command opencity.Command) {
	if command > opencity.MAP {
		return
	}
	w := &s.waits.of[asker][command]
	if w.open && w.reported {
		s.Retract(unansweredCode(command), w.subject)
	}
	w.open = false
}

// answerAny takes what may answer any of a side's requests.
func (s *Session) answerAny(asker Side) {
	for _, command := range awaitedCommands {
		s.answer(asker, command)
	}
}

// waive ends a side's waits with no more said.
func (s *Session) waive(asker Side) {
	for _, command := range awaitedCommands {
		if w := &s.waits.of[asker][command]; !w.reported {
			w.open = false
		}
	}
}

func (s *Session) expireWaits() {
	if !s.Env.Past(s.waits.deadline()) {
		return
	}
	s.waits.due = 0
	for asker := range Side(2) {
		for _, command := range awaitedCommands {
			w := &s.waits.of[asker][command]
			if !w.open || w.reported {
				continue
			}
			s.land(asker, &w.way)
			switch deadline := w.way.arrives + patience; {
			case !s.Env.Past(deadline):
				s.waits.expect(deadline)
			case s.dropped != nil:
				w.open = false // a dropped client is owed nothing, and owes nothing
			default:
				s.reportUnanswered(asker, command, w)
			}
		}
	}
}

func (s *Session) reportUnanswered(asker Side, command opencity.Command, w *wait) {
	code, other := unansweredCode(command), asker.other()
	w.reported = true
	w.subject = uint64(command)<<8 | uint64(asker)
	if w.way.lost || w.way.underway {
		w.subject |= byLine
		s.Raise(code, w.subject, w.at, "The %s of %s did not reach %s, and so had no answer", command, s.name(asker), s.name(other))
		s.Advise(code, w.subject, lineAdvice)
		return
	}
	doubt := s.unlessLost(w.way)
	if !s.heard[other] && !s.start.TCP && !w.way.arrived {
		doubt = "; it may be down or behind a firewall, or the capture may hold only one direction"
	}
	s.Raise(code, w.subject, w.at, "%s did not answer the %s of %s in 3 s or more%s", s.subject(other), command, s.name(asker), doubt)
}

// unlessLost names the other suspect, where a datagram is not known to have arrived.
func (s *Session) unlessLost(way passage) string {
	if s.start.TCP || way.arrived && s.line.bothEnds() {
		return ""
	}
	return ", unless a datagram was lost on the way"
}

// checkGreeting takes the first frame or close of a connection in the legacy format.
func (s *Session) checkGreeting(from Side, closed bool, at capture.Moment) {
	if s.state != fresh || s.greetingJudged {
		return
	}
	s.greetingJudged = true
	waited := at.Clock - s.First.Clock
	switch {
	case waited > patience && at.Steps == s.First.Steps:
		s.Raise(report.ConnectTimeout, 0, s.First, "The server left %s waiting %s for a greeting; the game is frozen until one comes",
			s.name(s.client), millis(waited))
		s.Advise(report.ConnectTimeout, 0, track.GreetingAdvice)
	case closed && from != s.client:
		s.Raise(report.ConnectRefused, 0, at, "The server hung up on %s with no greeting", s.name(s.client))
		s.Advise(report.ConnectRefused, 0, track.GreetingAdvice)
	}
}
