package opencitytrack

import (
	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// oneWayAnswers to a side that was never seen prove that the capture leaves it out.
// A single one may answer what was sent just before the capture began.
const oneWayAnswers = 2

// directions notices a filter or a mirror port that passes only one side.
type directions struct {
	heard   [2]bool
	answers int // while only one side has been heard
}

func (s *Session) hear(from Side) {
	s.gone[from] = false
	if !s.heard[from] {
		s.heard[from] = true
		s.Retract(report.CaptureOneWay, 0)
	}
}

// checkOneWay follows each frame, and excuses a side that the capture cannot show.
func (s *Session) checkOneWay(from Side, command opencity.Command, at capture.Moment) {
	unseen := from.other()
	if s.heard[unseen] {
		return
	}
	if command == opencity.ACK || command == opencity.PON {
		s.answerAny(from)
		s.answers++
		if s.answers == oneWayAnswers {
			s.Retract(report.CaptureMidstream, 0)
			s.Raise(report.CaptureOneWay, 0, at, "The capture holds answers to %s but none of its packets; capture both directions", s.name(unseen))
		}
	}
	if from == s.client && (command == opencity.NFO || command == opencity.MAP || command == opencity.MSG) {
		s.waive(from) // it acts as one that had its answer
	}
	if s.answers >= oneWayAnswers {
		s.Lose(unseen, at)
	}
}

// Sliced says that a snap length cut off bytes from one side.
func (s *Session) Sliced(from Side, at capture.Moment) {
	s.hear(from)
	s.Lose(from, at)
}
