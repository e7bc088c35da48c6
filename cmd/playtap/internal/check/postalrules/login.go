package postalrules

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

var (
	goodLogin = postal.Control{Type: postal.Login, Magic: postal.Magic, Version: postal.NetVersion}
	accepted  = ofType(postal.LoginAccept)
)

// open connects for a rule. If the host has gone, the check ends.
func (s *session) open(rule *check.Rule) *guest {
	if !s.begin(rule) {
		return nil
	}
	g, err := s.connect()
	if err != nil {
		s.lost(err.Error())
		return nil
	}
	return g
}

// lost ends the check because the host no longer serves. That is a fault, unless
// an earlier one or the operator explains it.
func (s *session) lost(how string) {
	if s.lastFailure != nil {
		s.haltFor(s.lastFailure)
	} else if !s.started {
		suspect := cmp.Or(s.lastPass, login) // its message was the last that the host read
		s.fail(suspect, check.Sayf("no service after that: %s", how))
		s.haltFor(suspect)
	}
	s.halted = cmp.Or(s.halted, s.interruption, "the host stopped serving: "+how)
}

// logIn returns a client that has an id, or nil.
func (s *session) logIn(rule *check.Rule) *guest {
	g := s.open(rule)
	if g != nil && !s.greet(g) {
		s.lost("a LOGIN got " + g.received().Text)
		s.dismiss(g)
		return nil
	}
	return g
}

func (s *session) greet(g *guest) bool {
	g.send(goodLogin)
	if s.lacking(s.patience(), accepted, g) != nil {
		return false
	}
	g.id = g.find(accepted).ID
	return true
}

// checkLogins needs nobody to join, so no host starts meanwhile.
func (s *session) checkLogins(first *guest) {
	s.sent = first.send(goodLogin)
	if !s.expect(login, accepted, first) {
		s.haltFor(login)
		s.halted = cmp.Or(s.halted, endedEarly)
		s.dismiss(first)
		return
	}
	answer := first.find(accepted)
	first.id = answer.ID
	s.pass(login, "accepted with id %d", answer.ID)
	if answer.ID >= postal.MaxPlayers || answer.Magic != postal.Magic || answer.Version&^postal.MacBit != postal.NetVersion {
		s.fail(loginFields, answer.exhibit("with id %d, magic %#x and version %#x", answer.ID, answer.Magic, answer.Version))
	}
	s.pass(loginFields, "version %#x", answer.Version)
	s.checkIDs(first)
	s.checkVersion(answer.Version)
	s.checkRefused(loginMagic, postal.Control{Type: postal.Login, Magic: postal.Magic + 1, Version: postal.NetVersion})
	s.checkRefused(loginFirst, postal.Control{Type: postal.JoinReq, Name: "Check"})
	s.checkRefused(loginFirst, postal.Control{Type: postal.Ping})
	s.checkSplit()
	s.checkCoalesced()
	s.dismiss(s.checkFull()...)
}

func (s *session) checkLogout(g *guest, how postal.Type) {
	g.inbox = nil
	if s.sent = g.send(postal.Control{Type: how}); !s.Failed(logout) && s.expectClose(logout, g) {
		s.pass(logout, "closed after each")
	}
	s.dismiss(g)
}

func (s *session) checkIDs(first *guest) {
	second := s.logIn(login)
	if second == nil {
		s.dismiss(first)
		return
	}
	if s.sent = check.Sayf("LOGIN while id %d is taken", first.id); second.id <= first.id {
		s.fail(lowestID, second.find(accepted).exhibit("with id %d", second.id))
	}
	s.checkLogout(first, postal.Logout)
	s.checkFreed(lowestID, first.id)
	s.checkLogout(second, postal.DropReq)
}

// checkFreed sees that an id is given out again. A host may close first and free it then.
func (s *session) checkFreed(rule *check.Rule, id uint8) {
	for _, lastTry := range []bool{false, true} {
		g := s.logIn(rule)
		if g == nil {
			return
		}
		if s.dismiss(g); g.id <= id {
			s.pass(rule, "id %d was given out once free", g.id)
			return
		} else if lastTry {
			s.sent = check.Exhibit{Text: "LOGIN after a lower id was freed", Bytes: encode(goodLogin).raw}
			s.fail(rule, g.find(accepted).exhibit("with id %d, though %d is free", g.id, id))
			return
		}
		s.Sleep(brief / 3)
	}
}

func (s *session) checkVersion(own uint32) {
	g := s.open(loginVersion)
	if g == nil {
		return
	}
	old := goodLogin
	old.Version--
	if s.sent = g.send(old); s.expect(loginVersion, accepted, g) {
		if answer := g.find(accepted); answer.Version != own {
			s.fail(loginVersion, answer.exhibit("with version %#x", answer.Version))
		}
		s.pass(loginVersion, "version %d was told %#x", old.Version, own)
	}
	s.dismiss(g)
}

func (s *session) checkRefused(rule *check.Rule, first postal.Control) {
	g := s.open(rule)
	if g == nil {
		return
	}
	s.sent = g.send(first)
	served := ofType(postal.LoginAccept, postal.JoinAccept, postal.Ping)
	if s.Await(s.patience(), func() bool { return g.HungUp || g.find(served) != nil }); g.find(served) != nil {
		s.fail(rule, g.find(served).exhibit("in answer"))
	} else if !g.HungUp {
		s.fail(rule, g.received())
	}
	s.pass(rule, "closed")
	s.dismiss(g)
}

func (s *session) checkSplit() {
	g := s.open(split)
	if g == nil {
		return
	}
	const cut = 3 // inside the magic
	m := encode(goodLogin)
	s.sent = m.exhibit("in two pieces")
	g.Send(m.raw[:cut])
	s.Sleep(brief / 3)
	if g.Send(m.raw[cut:]); s.expect(split, accepted, g) {
		s.pass(split, "a LOGIN in two pieces was accepted")
	}
	s.dismiss(g)
}

func (s *session) checkCoalesced() {
	g := s.open(coalesced)
	if g == nil {
		return
	}
	s.sent = check.Exhibit{Text: "LOGIN and LOGOUT in one piece", Bytes: append(encode(goodLogin).raw, byte(postal.Logout))}
	if g.Send(s.sent.Bytes); s.expectClose(coalesced, g) {
		s.pass(coalesced, "a LOGOUT right behind a LOGIN was obeyed")
	}
	s.dismiss(g)
	s.haltFor(coalesced) // any two messages may meet on the way
}

// checkFull returns the clients with which it filled the host.
func (s *session) checkFull() (seated []*guest) {
	for len(seated) == 0 || seated[len(seated)-1].id < postal.MaxPlayers-1 {
		g := s.open(full)
		if g == nil {
			return seated
		}
		taken := func(other *guest) bool { return other != g && other.id == g.id }
		if seated = append(seated, g); !s.greet(g) {
			s.skip("the host gave out no id 15; check it while nobody else is connected", full)
			return seated
		} else if slices.ContainsFunc(seated, taken) {
			s.sent = check.Sayf("LOGIN while id %d is taken", g.id)
			s.fail(lowestID, g.find(accepted).exhibit("with id %d", g.id))
			return seated
		}
	}
	if extra, err := s.connect(); err == nil {
		s.sent = extra.send(goodLogin)
		s.sent.Text += ", with all ids taken"
		if s.Await(brief, func() bool { return len(extra.inbox) > 0 }) {
			s.fail(full, extra.received())
		}
		// The game takes this connection once an id is free, and must find it ended.
		extra.send(postal.Control{Type: postal.Logout})
		extra.Close()
	}
	s.pass(full, "a 17th connection got no answer")
	return seated
}
