package postalrules

import (
	"cmp"
	"math"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

const (
	// loadTime is twice what the game takes to show the scores and load a level.
	loadTime = 20 * time.Second
	// rematchWait is enough for a host that opens a new lobby, or starts, by itself.
	rematchWait = 2 * time.Second
)

var (
	dropRules  = []*check.Rule{drop, dropClose, dropWait, dropMark, dropResume, dropID, dropLogout, dropRecovery}
	levelRules = []*check.Rule{nextRealm, nextWait, nextStart}
	matchRules = slices.Concat([]*check.Rule{startGame, readyWait, startRealm, browseStops, lateJoin, badRealm}, dropRules, levelRules)
)

// awaitOperator waits for something that no client can cause.
func (s *session) awaitOperator(act string, patience time.Duration, done func() bool) bool {
	happened := func() bool { return done() || s.over() }
	// A host that acts by itself needs no prompt.
	if patience = s.spare(patience); !s.Await(min(patience, rematchWait), happened) && patience > rematchWait {
		if s.Waiting != nil && !s.Quick {
			s.Waiting(act, patience-rematchWait)
		}
		s.Await(patience-rematchWait, happened)
	}
	return done() && !s.over()
}

func (s *session) checkMatch() {
	if s.halted != "" {
		return
	}
	started := s.awaitOperator("start the game", s.Wait, func() bool { return s.started })
	if s.checkSetups(); s.started {
		s.skip(startedEarly, lobbyRules...)
	}
	if started {
		s.play()
	} else if !s.over() {
		s.skip("the host did not start the game; start it while the check waits, or have it start by itself", matchRules...)
	}
	if s.checkAbort(); s.over() && !s.provoked {
		s.skip(endedEarly, rules[slices.Index(rules, join):]...)
	}
	s.skip("the operator did not end the match; end it while the check waits, before a second level change", abort)
	s.leave()
}

func (s *session) play() {
	if !s.checkStartGame() {
		return
	}
	if s.BadRealm {
		s.checkBadRealm()
		s.skip("--bad-realm ended the match; check without it", matchRules...)
		return
	}
	s.skip("BAD_REALM ends the match, so it needs a second level change, a second match or --bad-realm", badRealm)
	if !s.checkLoading(readyWait, startRealm) {
		return
	}
	// The guests hold the game at its first frames, so that a short level does not end meanwhile.
	s.checkBrowseStops()
	s.checkLateJoin()
	s.catchUp()
	s.checkEarlyDrops()
	s.checkLevels()
	s.checkRecovery()
	if !s.judged(drop) {
		s.checkDrop(drop, postal.DropReq)
	}
	if !s.judged(dropLogout) {
		s.checkDrop(dropLogout, postal.Logout)
	}
	if s.dropping && !s.judged(dropResume) && len(s.guests) > 0 {
		s.skip("a drop did not end", matchRules...)
	} else if !s.aborted() || s.provoked {
		if s.provoked {
			s.skip("it ends the match, as BAD_REALM did; check again with one level change at most", dropRecovery)
		}
		s.skip(tooFew, dropRules...)
	}
}

// catchUp tries the rules that hold in any phase, if the lobby was too short for them.
func (s *session) catchUp() {
	if !s.judged(chat) {
		s.checkChat()
	}
	if !s.judged(chatMask) && !s.Failed(lateJoin) {
		s.checkChatMask()
	}
	if !s.judged(change) {
		s.checkChange()
	}
}

// checkEarlyDrops keeps a guest for the level change, and if it can, three for checkRecovery.
func (s *session) checkEarlyDrops() {
	if len(s.guests) > 1 && !s.judged(dropResume) {
		s.checkDrop(drop, postal.DropReq)
	}
	if len(s.guests) > 1 && len(s.guests) != 3 && !s.judged(dropLogout) {
		s.checkDrop(dropLogout, postal.Logout)
	}
}

// sameForAll returns an operator's message if every guest has it alike, and otherwise fails the rule.
func (s *session) sameForAll(rule *check.Rule, kept func(*guest) *message) *message {
	s.sent = check.Sayf("nothing; the host's operator acted")
	missing := func(g *guest) bool { return kept(g) == nil }
	s.Await(s.patience(), func() bool { return !s.any(func(g *guest) bool { return missing(g) && !g.HungUp }) })
	s.interruption = "" // each guest gets this message before any later one
	first := kept(s.guests[slices.IndexFunc(s.guests, func(g *guest) bool { return !missing(g) })])
	for _, g := range s.guests {
		if m := kept(g); m == nil {
			s.fail(rule, first.exhibit("at some players, but not at %v", g))
			return nil
		} else if m.Lag != first.Lag || m.Level != first.Level || m.Options != first.Options || m.Frame != first.Frame || m.Reason != first.Reason {
			s.fail(rule, m.exhibit("at %v, and %x at another", g, first.raw))
			return nil
		}
	}
	return first
}

func (s *session) checkStartGame() bool {
	if !s.any(func(g *guest) bool { return g.start != nil }) {
		s.skip(startedEarly, matchRules...)
		return false
	}
	if m := s.sameForAll(startGame, func(g *guest) *message { return g.start }); m != nil && m.Lag > postal.MaxLag {
		s.fail(startGame, m.exhibit("with a lag of %d", m.Lag))
	} else if m != nil {
		s.pass(startGame, "%d players got it, with a lag of %d", len(s.guests), m.Lag)
	}
	return s.Passed(startGame)
}

// checkWaits sees that the host does not go on while the newest guest owes it a message.
func (s *session) checkWaits(rule *check.Rule, goesOn match, owed postal.Type) {
	s.sent = check.Sayf("%v from every player but %d", owed, s.newest().id)
	s.Await(brief, func() bool { return s.any(func(g *guest) bool { return g.find(goesOn) != nil }) })
	for _, g := range s.guests {
		if m := g.find(goesOn); m != nil {
			s.fail(rule, m.exhibit("at %v", g))
			return
		}
	}
	s.pass(rule, "it waited for the last %v", owed)
}

// checkLoading has the guests get ready, one of them late, and reports whether the level started.
func (s *session) checkLoading(waits, starts *check.Rule) bool {
	begun, ready := ofType(postal.StartRealm), postal.Control{Type: postal.ReadyRealm}
	for _, g := range s.guests {
		// What came before the level was announced belongs to an earlier step.
		g.inbox, g.next = g.inbox[slices.Index(g.inbox, cmp.Or(g.next, g.start))+1:], nil
	}
	s.interruption = ""
	for _, g := range s.guests {
		if g == s.newest() && !s.crossed {
			s.checkWaits(waits, begun, ready.Type)
		}
		s.sent = g.send(ready)
	}
	s.skip(startedEarly, waits)
	s.sent.Text, s.crossed = "READY_REALM from every player", false
	patience := s.patience()
	if s.strangers() {
		patience = max(patience, s.spare(loadTime))
	}
	g := s.lacking(patience, ofType(postal.StartRealm, postal.AbortGame), s.guests...)
	switch {
	case g == nil && !s.aborted():
		s.pass(starts, "%d players got it", len(s.guests))
		s.settle(s.guests...)
		return true
	case s.ghost != nil:
		s.haltFor(s.ghost)
	case g != nil && s.strangers() && patience < loadTime/2:
		s.halted = "the host's own player may still be loading; leave out --quick, or start sooner"
	case g != nil && s.strangers() && starts == nextStart && !s.hostCanPlay():
		s.halted = "the other players cannot reach the halt frame; let UDP through, and check the host with no other guests"
	default:
		s.fail(starts, cmp.Or(g, s.newest()).received())
		s.haltFor(starts)
	}
	return false
}

// hostCanPlay reports whether the only other player gets all the inputs that it needs.
func (s *session) hostCanPlay() bool {
	return len(s.present) == len(s.guests)+1 && (s.hostFrame > 0 || s.Server.Addr().IsLoopback()) &&
		!s.any(func(g *guest) bool { return g.mirror.socket == nil })
}

func (s *session) checkLateJoin() {
	g := s.open(lateJoin)
	if g == nil {
		return
	}
	if s.sent = (check.Exhibit{Text: "LOGIN after START_GAME", Bytes: encode(goodLogin).raw}); !s.greet(g) {
		if len(s.present) < postal.MaxPlayers && s.Due(lobbyID) && !s.Failed(lobbyID) {
			s.fail(lateJoin, g.received())
		}
		s.skip("the game is full, so nobody can ask to join; lower --players", lateJoin, dropID)
	} else if answer := s.askToJoin(g); answer == nil || answer.Type != postal.JoinDeny || answer.Reason != postal.DenyStarted {
		if s.fail(lateJoin, g.received()); answer != nil && answer.Type == postal.JoinAccept {
			s.haltFor(lateJoin)
		}
	} else if s.expectClose(lateJoin, g) {
		s.pass(lateJoin, "denied and closed")
	}
	if s.dismiss(g); s.Failed(lateJoin) {
		s.skip(blockedBy(lateJoin), dropID)
	}
}

// checkLevels plays on. It follows one level change, and spends a second on BAD_REALM.
func (s *session) checkLevels() {
	if s.dropping {
		return
	}
	s.frameLimit = math.MaxInt64
	if !s.awaitOperator("change the level", s.Wait, s.levelEnding) {
		if !s.over() {
			s.skip("the host did not change level; change it while the check waits, or have it change by itself", levelRules...)
		}
		return
	}
	m := s.sameForAll(nextRealm, func(g *guest) *message { return g.next })
	if m != nil && s.haltSeenAt > 0 && m.Frame.Unwrap(s.haltSeenAt) < s.haltSeenAt-1 {
		s.fail(nextRealm, m.exhibit("with halt frame %d, when the host had run frame %d", m.Frame, postal.Seq(s.haltSeenAt-1)))
	} else if m != nil {
		s.pass(nextRealm, "halt frame %d", m.Frame)
	}
	if s.haltFor(nextRealm); s.over() || !s.checkLoading(nextWait, nextStart) {
		return
	}
	s.checkEarlyDrops()
	s.frameLimit = math.MaxInt64
	if !s.dropping && s.awaitOperator("end the match, or change the level again", s.Wait/2, s.levelEnding) {
		s.checkBadRealm()
	}
}

func (s *session) checkBadRealm() {
	if !s.begin(badRealm) {
		return
	}
	s.provoked, s.sent = true, s.newest().send(postal.Control{Type: postal.BadRealm})
	patience := s.patience()
	if s.strangers() && !s.Quick {
		patience = max(patience, s.spare(loadTime/2)) // the game reads nothing while it loads
	}
	g := s.lacking(patience, ofType(postal.AbortGame), s.guests...)
	if g != nil && !s.aborted() && s.strangers() && !s.responsive() {
		s.skip("the host may still be loading; leave out --quick", badRealm)
		return
	}
	s.interruption = "" // an ABORT_GAME 0 is the wrong answer here, not the operator's act
	if s.lacking(0, func(m *message) bool { return m.Type == postal.AbortGame && m.Reason == postal.AbortError }, s.guests...) != nil {
		s.fail(badRealm, cmp.Or(g, s.newest()).received())
	}
	s.pass(badRealm, "%d players got ABORT_GAME 1", len(s.guests))
}

// responsive reports whether the host is reading its connections.
func (s *session) responsive() bool {
	g := s.newest()
	s.settle(g)
	return g.HungUp || g.find(ofType(postal.Ping)) != nil
}

func (s *session) checkAbort() {
	if !s.aborted() || s.provoked || s.halted != "" {
		return
	}
	switch m := s.sameForAll(abort, func(g *guest) *message { return g.abort }); {
	case m == nil:
	case m.Reason == postal.AbortByHost:
		s.pass(abort, "%d players got it", len(s.guests))
	case m.Reason == postal.AbortError:
		s.halted = "the host aborted the match for an error of its own"
	default:
		s.fail(abort, m.exhibit("with the reason %d", m.Reason))
	}
}

// rematch tries the rules that end a match, or the guests' part in it, on a host that starts another by itself.
func (s *session) rematch() {
	for _, rule := range []*check.Rule{drop, badRealm, dropRecovery} {
		if s.judged(rule) || !s.Due(rule) {
			continue
		}
		if !s.Passed(startRealm) || s.halted != "" || s.ghost != nil || !s.rejoin() {
			break
		}
		if rule == badRealm {
			s.checkBadRealm()
		} else if playing := s.checkLoading(readyWait, startRealm); playing && rule == drop {
			s.checkDrop(drop, postal.DropReq)
		} else if playing {
			s.checkRecovery()
		}
		s.leave()
	}
	s.leave()
}

// rejoin judges nothing, since a host owes no second lobby.
func (s *session) rejoin() bool {
	s.game = newGame()
	deadline := s.Now() + s.spare(rematchWait)
	for len(s.guests) < s.Guests && !s.started && s.Now() < deadline {
		g, err := s.connect()
		if err == nil && s.greet(g) && s.askToJoin(g) != nil && g.find(ofType(postal.JoinAccept)) != nil {
			s.seat(g)
			s.settle(g)
			continue
		} else if err == nil {
			s.dismiss(g)
		}
		s.Sleep(2 * brief)
	}
	all := func() bool { return !s.over() && !s.any(func(g *guest) bool { return g.start == nil }) }
	return len(s.guests) > 0 && s.Await(s.spare(rematchWait), all)
}
