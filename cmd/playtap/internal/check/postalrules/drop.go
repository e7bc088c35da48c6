package postalrules

import (
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

const (
	// ackSpread is how far the other survivors claim to be behind the furthest.
	ackSpread = 2
	// anyFrame is the survivors' frame where no player of the host's shows one.
	anyFrame = 20
)

// harmlessAck claims no frame that the host has not run, and all inputs that it can have.
func (s *session) harmlessAck() postal.Control {
	done := max(s.hostFrame, 0) - 1
	return postal.Control{Type: postal.DropAck, Frame: postal.Seq(done), LastInput: postal.Seq(done + postal.MaxEntries)}
}

// standstill stops the game, and returns the frame that the furthest survivor will
// claim. It is exact if no other player can have run more, or lack the inputs for it.
func (s *session) standstill(leaver *guest) (frame int64, exact bool) {
	if !s.strangers() {
		return anyFrame, true
	}
	s.frameLimit = min(s.frameLimit, leaver.mirror.frames+ackSpread)
	if !s.Await(2*brief, func() bool { return s.hostFrame >= 0 }) {
		return anyFrame, false
	}
	s.Await(s.patience(), func() bool { return leaver.mirror.frames > s.frameLimit && s.hostFrame >= leaver.mirror.frames })
	alone := len(s.present) == len(s.guests)+1
	return s.hostFrame - 1, alone && leaver.mirror.frames > s.frameLimit && s.hostFrame == leaver.mirror.frames
}

// announceDrop has a guest leave, and reports whether everyone was told.
func (s *session) announceDrop(rule *check.Rule, leaver *guest, how postal.Type) bool {
	s.dropping, leaver.leaving, s.sent = true, true, leaver.send(postal.Control{Type: how})
	told := s.expect(rule, func(m *message) bool { return about(postal.Dropped, leaver.id)(m) && m.Context == postal.ContextGame }, s.guests...)
	if told {
		s.pass(rule, "player %d was dropped", leaver.id)
	}
	if told && s.Due(dropClose) && !s.Failed(dropClose) && s.expectClose(dropClose, leaver) {
		s.pass(dropClose, "closed")
	}
	s.forget(leaver)
	s.haltFor(rule)
	return told && len(s.guests) > 0
}

// checkDrop takes the drop procedure through, with inputs enough for everyone.
func (s *session) checkDrop(rule *check.Rule, how postal.Type) {
	if !s.Due(rule) || s.over() || s.dropping {
		return
	}
	leaver := s.guests[0]
	highest, exact := s.standstill(leaver)
	if !s.begin(rule) || s.levelEnding() || !s.announceDrop(rule, leaver, how) {
		return
	}
	// The furthest is in the middle where there is one, so that neither the first nor the last answer will do.
	furthest, goesOn := s.guests[(len(s.guests)-1)/2], ofType(postal.InputMark, postal.StartRealm)
	var decisive check.Exhibit
	for _, g := range s.guests {
		if g == s.newest() {
			s.checkWaits(dropWait, goesOn, postal.DropAck)
		}
		ack := postal.Control{Type: postal.DropAck, Frame: postal.Seq(highest), LastInput: postal.Seq(highest + postal.MaxEntries)}
		if g != furthest && highest >= ackSpread {
			ack.Frame -= ackSpread
		}
		if sent := g.send(ack); g == furthest {
			decisive = sent
		}
	}
	s.sent = check.Exhibit{Text: fmt.Sprintf("%s with last_frame %d, the highest of the check's players", decisive.Text, postal.Seq(highest)), Bytes: decisive.Bytes}
	s.checkMark(leaver, postal.Seq(highest), exact)
	if !s.dropping && !s.judged(dropID) {
		s.checkIDKept(leaver.id)
	}
}

func (s *session) checkMark(leaver *guest, highest postal.Seq, exact bool) {
	outcome := ofType(postal.InputMark, postal.StartRealm, postal.InputReq, postal.AbortGame)
	if g := s.lacking(s.patience(), outcome, s.guests...); !exact && (g != nil && s.hostFrame >= 0 || s.aborted() || s.any(asked)) {
		s.skip("another player may have lacked the leaver's inputs; let UDP through, and check the host with no other guests", dropMark, dropResume)
		return
	}
	for _, g := range s.guests {
		mark := g.find(ofType(postal.InputMark))
		if mark == nil {
			s.fail(dropMark, g.received())
		} else if mark.ID != leaver.id || highest.After(mark.Frame) || exact && mark.Frame != highest {
			s.fail(dropMark, mark.exhibit("for player %d and frame %d", mark.ID, mark.Frame))
		} else {
			s.pass(dropMark, "frame %d", mark.Frame)
		}
	}
	resumed := ofType(postal.StartRealm)
	if g := s.lacking(s.patience(), resumed, s.guests...); g != nil {
		if s.haltFor(dropMark); s.levelEnding() {
			s.dropping = false // the level's own START_REALM may stand for both
		}
		s.fail(dropResume, g.received())
		s.haltFor(dropResume)
		return
	}
	s.settle(s.guests...)
	if g := s.newest(); g.find(ofType(postal.InputMark)) != nil && g.find(outcome).Type == postal.StartRealm {
		s.fail(dropResume, g.received())
	}
	s.pass(dropResume, "the game went on")
	s.begin(dropResume) // so that this START_REALM is not taken for a level's
	s.dropping = false
}

func asked(g *guest) bool { return g.find(ofType(postal.InputReq)) != nil }

func (s *session) checkIDKept(id uint8) {
	g := s.logIn(dropID)
	if g == nil {
		return
	}
	if s.sent = check.Sayf("LOGIN after player %d left the game", id); g.id == id {
		s.fail(dropID, g.find(accepted).exhibit("with id %d", g.id))
	} else if g.id > id {
		s.pass(dropID, "a new connection got id %d, not %d", g.id, id)
	}
	s.dismiss(g)
}

// checkRecovery has a survivor lack inputs. No match outlasts that in the published game.
func (s *session) checkRecovery() {
	const survivors = 2
	if len(s.guests) <= survivors || s.over() || s.dropping || !s.Due(dropRecovery) {
		return
	}
	leaver := s.guests[0]
	highest, exact := s.standstill(leaver)
	if !exact && s.hostFrame >= 0 || !s.begin(dropRecovery) || s.levelEnding() || !s.announceDrop(drop, leaver, postal.DropReq) {
		return
	}
	// The host's player is as far on, and a tie goes to the highest id.
	furthest, lowest := slices.MaxFunc(s.guests, byID), postal.Seq(highest-ackSpread)
	for _, g := range s.guests {
		if g == furthest {
			g.send(postal.Control{Type: postal.DropAck, Frame: postal.Seq(highest), LastInput: postal.Seq(highest)})
		} else {
			s.sent = g.send(postal.Control{Type: postal.DropAck, Frame: lowest, LastInput: lowest})
		}
	}
	s.sent.Text += fmt.Sprintf(" with inputs up to frame %d, while %v has run frame %d", lowest, furthest, postal.Seq(highest))
	s.lacking(s.patience(), ofType(postal.InputReq, postal.InputMark, postal.AbortGame), furthest)
	request := furthest.find(ofType(postal.InputReq))
	switch {
	case furthest.abort != nil:
		s.pass(dropRecovery, "the match was aborted, which is safe for the published game")
		s.provoked = true
	case request != nil && request.ID == leaver.id && request.Frame == lowest+1 && request.Count == ackSpread:
		s.pass(dropRecovery, "INPUT_REQ asked for the right frames; the published game cannot answer it")
	case !exact && furthest.find(ofType(postal.InputMark)) == nil:
		s.skip("the frames of the host's own player are unknown; let UDP through", dropRecovery)
	case request != nil:
		s.fail(dropRecovery, request.exhibit("for %d frames of player %d from frame %d", request.Count, request.ID, request.Frame))
	default:
		s.fail(dropRecovery, furthest.received())
	}
}
