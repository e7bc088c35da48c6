package postalrules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

// maxSetupPause is the game's 2 s, and half as much again for a busy host.
const maxSetupPause = 3 * time.Second

var lobbyRules = []*check.Rule{
	joinedOthers, joinedRoster, setupOnJoin, setupInterval, chat, chatMask, change, otherTypes, outOfPhase,
	lobbyLeave, lobbyClose, lobbyID, lobbyLogout, invalidType,
}

// checkLobby does all that it can with one guest, then with two, since a host may
// start as soon as it has enough.
func (s *session) checkLobby() {
	if s.halted != "" {
		return
	}
	silent := s.checkBrowse()
	if s.gather(1); silent && s.Passed(join) {
		s.blameSilentLobby()
	}
	steps := []func(){
		s.checkChat, s.checkChatMask, s.checkOtherTypes, s.checkOutOfPhase,
		func() { s.checkChange(); s.checkLeave(lobbyLeave, byte(postal.DropReq)) },
		func() { s.checkLeave(lobbyLogout, byte(postal.Logout)) },
		func() { s.checkLeave(invalidType, byte(postal.Rand)+1) },
	}
	for guests := 1; guests <= min(2, s.Guests); guests++ {
		for _, step := range steps {
			if s.gather(guests) {
				step()
			}
		}
	}
	if s.gather(s.Guests-1) && !s.Quick {
		// Only one who joins after a SETUP_GAME is owed it.
		s.Await(maxSetupPause, func() bool { return s.started || s.over() || s.guests[0].setups.latest != nil })
	}
	s.gather(s.Guests)
}

// gather brings the guests up to a number, and reports whether the lobby is still open.
func (s *session) gather(guests int) bool {
	for len(s.guests) < guests {
		if !s.addGuest() {
			return false
		}
	}
	return !s.started && !s.over()
}

func (s *session) newest() *guest { return s.guests[len(s.guests)-1] }

// say returns what picks the CHAT that should follow.
func (s *session) say(g *guest, mask uint16) match {
	s.serial++
	text := fmt.Sprintf("[%s] line %d of playtap check, for the mask %#04x", g.request.Name, s.serial, mask)
	s.sent = g.send(postal.Control{Type: postal.ChatReq, Mask: mask, Text: text})
	s.sent.Text += fmt.Sprintf(" with the mask %#04x", mask)
	return func(m *message) bool { return m.Type == postal.Chat && m.Text == text }
}

func (s *session) checkChat() {
	if s.begin(chat) && !s.Failed(chat) && s.expect(chat, s.say(s.newest(), math.MaxUint16), s.guests...) {
		s.pass(chat, "it reached %d, the sender included", len(s.guests))
	}
}

// checkChatMask addresses each guest alone, and a client that has not joined.
func (s *session) checkChatMask() {
	outsider := s.logIn(chatMask)
	if outsider == nil {
		return
	}
	sender, everyone := s.newest(), append(slices.Clone(s.guests), outsider)
	for _, addressee := range everyone {
		line := s.say(sender, 1<<addressee.id)
		if s.Failed(chatMask) || addressee != outsider && !s.expect(chatMask, line, addressee) {
			break
		}
		s.settle(sender)
		s.settle(s.guests...)
		for _, g := range everyone {
			if m := g.find(line); m != nil && (g != addressee || g == outsider) {
				s.fail(chatMask, m.exhibit("at %v", g))
			}
		}
		s.pass(chatMask, "each line reached only its addressee")
	}
	s.dismiss(outsider)
}

func (s *session) checkChange() {
	if !s.begin(change) || s.Failed(change) || s.Failed(lobbyLeave) {
		return
	}
	g := s.newest() // it leaves next, so no later JOINED has to choose between its names
	asked := postal.Control{Type: postal.ChangeReq, Name: "Renamed", Color: g.request.Color - 1}
	s.sent = g.send(asked)
	changed := func(m *message) bool {
		return about(postal.Changed, g.id)(m) && (m.Name == asked.Name && m.Color == asked.Color || m.Name == asked.Name[1:])
	}
	if s.expect(change, changed, s.guests...) {
		s.pass(change, "it reached %d", len(s.guests))
	}
}

func (s *session) checkOtherTypes() {
	s.checkIgnored(otherTypes, postal.JoinAccept, postal.StartRealm, postal.Proceed, postal.Rand)
}

func (s *session) checkOutOfPhase() {
	s.checkIgnored(outOfPhase, postal.ReadyRealm, postal.DropAck, postal.BadRealm)
	s.crossed = s.crossed || s.started
}

func (s *session) checkIgnored(rule *check.Rule, types ...postal.Type) {
	if !s.begin(rule) || s.judged(rule) {
		return
	}
	g := s.newest()
	effect := ofType(postal.JoinAccept, postal.StartRealm, postal.Proceed, postal.InputMark, postal.InputReq, postal.Dropped, postal.AbortGame)
	for _, kind := range types {
		s.sent = g.send(postal.Control{Type: kind})
		if s.settle(g); s.started {
			return
		} else if g.HungUp || g.find(effect) != nil {
			s.fail(rule, g.received())
			if g.abort != nil {
				s.haltFor(rule)
			} else if g.HungUp {
				s.forget(g)
			}
			return
		}
	}
	s.pass(rule, "%v were ignored", types)
}

// checkLeave has the newest guest leave by a message of one byte.
func (s *session) checkLeave(rule *check.Rule, how byte) {
	if s.started || !s.begin(rule) || s.Failed(rule) {
		return
	}
	g, told, closing := s.newest(), s.guests, rule
	s.sent = check.Exhibit{Text: fmt.Sprintf("%v from %v", postal.Type(how), g), Bytes: []byte{how}}
	switch rule {
	case lobbyLeave:
		closing = lobbyClose
	case invalidType:
		// A close with that byte unread is a reset, which may overtake the leaver's copy.
		s.sent.Text, told = fmt.Sprintf("the type %d from %v", how, g), told[:len(told)-1]
	}
	g.leaving = true
	g.Send(s.sent.Bytes)
	left := s.expect(rule, func(m *message) bool { return about(postal.Dropped, g.id)(m) && m.Context == postal.ContextLobby }, told...)
	if left && s.Due(closing) && !s.Failed(closing) && s.expectClose(closing, g) {
		s.pass(closing, "closed")
	}
	if left && (g.HungUp || closing != rule) {
		s.pass(rule, "player %d was dropped", g.id)
	}
	if !g.HungUp {
		if g.send(postal.Control{Type: postal.DropReq}); !s.Await(brief, func() bool { return g.HungUp }) && s.lastFailure != nil {
			s.ghost = s.lastFailure
		}
	}
	if s.forget(g); left && rule == lobbyLeave && !s.started && !s.judged(lobbyID) {
		s.checkFreed(lobbyID, g.id)
	}
}

// checkSetups judges the SETUP_GAME messages up to now, when the lobby ends.
func (s *session) checkSetups() {
	if !s.any(func(g *guest) bool { return g.setups.latest != nil }) {
		s.skip("the host sent no SETUP_GAME; choose a level in its lobby, and start later", setupOnJoin, setupInterval)
	}
	s.interruption, s.sent = "", check.Sayf("nothing, while waiting in the lobby")
	end := cmp.Or(s.startedAt, s.clock())
	for _, g := range s.guests {
		t := g.setups
		if pause := max(t.pause, end-t.last); t.latest == nil || g.HungUp {
			continue
		} else if pause > maxSetupPause {
			s.fail(setupInterval, t.latest.exhibit("at %v, and a pause of %v", g, pause.Round(100*time.Millisecond)))
		} else if t.last-t.first > maxSetupPause/2 {
			s.pass(setupInterval, "the longest pause was %v", t.pause.Round(100*time.Millisecond))
		}
	}
}
