package postalrules

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

// The address in a JOINED, which is read here as bytes so that any fault in it shows.
const (
	addressOffset = 2
	addressHead   = "\x00\x00\x00\x01\x00\x00\x00\x10\x00\x02" // transport, length, family
)

var joinAnswer = ofType(postal.JoinAccept, postal.JoinDeny)

// askToJoin sends JOIN_REQ, and returns the answer or nil.
func (s *session) askToJoin(g *guest) *message {
	const colors, lan = 7, 6
	s.serial++
	g.inbox, g.request = nil, encode(postal.Control{Type: postal.JoinReq, Name: fmt.Sprint("Check ", s.serial), Color: uint8(1 + s.serial%colors), Bandwidth: lan})
	s.sent = g.send(g.request.Control)
	s.lacking(s.patience(), joinAnswer, g)
	return g.find(joinAnswer)
}

func (s *session) seat(g *guest) {
	s.guests, s.present[g.id] = append(s.guests, g), true
	s.listen(g)
}

// addGuest joins one more player, and reports whether the lobby is still open.
func (s *session) addGuest() bool {
	if s.started {
		return false
	}
	g := s.logIn(join)
	if g == nil {
		return false
	}
	others := s.guests
	hadSetup := s.any(func(other *guest) bool { return other.setups.latest != nil })
	answer := s.askToJoin(g)
	if answer == nil || answer.Type == postal.JoinDeny {
		s.refused(g, answer)
		return false
	}
	s.seat(g)
	s.pass(join, "accepted")
	asked := s.sent
	if !s.judged(ping) {
		s.checkPing(g)
		s.sent = asked
	}
	s.checkIntroductions(g, others)
	if hadSetup && !s.Failed(setupOnJoin) && !s.Await(brief, func() bool { return g.setups.latest != nil }) {
		s.fail(setupOnJoin, g.received())
	} else if hadSetup || g.setups.latest != nil {
		s.pass(setupOnJoin, "it came with the JOINED messages")
	}
	return !s.started && !s.over()
}

func (s *session) refused(g *guest, answer *message) {
	switch late := answer != nil && answer.Reason == postal.DenyStarted; {
	case late && len(s.guests) == 0 && !s.Passed(browse):
		s.halted = "a match is under way; check the host while its lobby is open"
	case late && len(s.guests) == 0 && s.ask(brief) == nil:
		s.halted = startedEarly
	case late && s.Await(s.patience(), func() bool { return s.started }):
	case answer != nil && answer.Reason == postal.DenyFull && s.Passed(join):
		s.Note("The host is full with %d of the check's players.", len(s.guests))
	default:
		s.fail(join, g.received())
		s.haltFor(join)
	}
	s.dismiss(g)
}

func (s *session) checkPing(g *guest) {
	probe := encode(postal.Control{Type: postal.Ping, Timestamp: 0x01020304, LastRTT: 5})
	s.sent = g.send(probe.Control)
	if !s.expect(ping, ofType(postal.Ping), g) {
		return
	}
	if echo := g.find(ofType(postal.Ping)); !bytes.Equal(echo.raw, probe.raw) {
		s.Fail(ping, s.sent, echo.exhibit("with other values"))
	}
	s.pass(ping, "echoed")
}

func (s *session) checkIntroductions(g *guest, others []*guest) {
	own := about(postal.Joined, g.id)
	if s.Failed(joinedSelf) || !s.expect(joinedSelf, own, g) {
		s.settle(g)
		return
	}
	s.pass(joinedSelf, "it came")
	s.checkJoined(g, g.find(own))
	if len(others) > 0 && !s.Failed(joinedOthers) && s.expect(joinedOthers, own, others...) {
		s.pass(joinedOthers, "it reached %d", len(others))
		s.checkJoined(g, others[0].find(own))
	}
	for _, other := range others {
		if theirs := about(postal.Joined, other.id); !s.Failed(joinedRoster) && s.expect(joinedRoster, theirs, g) {
			s.pass(joinedRoster, "it learned of %d", len(others))
			s.checkJoined(other, g.find(theirs))
		}
	}
	s.settle(g)
	s.checkOrder(g)
}

func (s *session) checkJoined(subject *guest, m *message) {
	asked := subject.request
	sent := asked.exhibit("from %v", subject)
	if !s.Due(joinedFields) {
		return
	}
	if m.Name != asked.Name || m.Color != asked.Color || m.Team != asked.Team || m.Bandwidth != asked.Bandwidth {
		s.Fail(joinedFields, sent, m.exhibit("with the name %q, color %d, team %d and bandwidth %d", m.Name, m.Color, m.Team, m.Bandwidth))
	}
	s.pass(joinedFields, "all four were repeated")
	port := s.Server.Port() + postal.PeerPortOffset + uint16(subject.id)
	want := binary.BigEndian.AppendUint16([]byte(addressHead), port)
	// Beyond loopback, a NAT may give the host another address to see.
	if local := subject.Path.Local.Addr(); local.IsLoopback() {
		want = append(want, local.AsSlice()...)
	}
	if !bytes.HasPrefix(m.raw[addressOffset:], want) {
		s.Fail(joinedAddress, sent, m.exhibit("with %v; from byte %d it should read %x", m.Address, addressOffset, want))
	}
	s.pass(joinedAddress, "port %d for id %d", port, subject.id)
}

func (s *session) checkOrder(g *guest) {
	var ids []int
	for _, m := range g.inbox {
		if m.Type == postal.Joined {
			ids = append(ids, int(m.ID))
		}
	}
	others := slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return id == int(g.id) })
	slices.Sort(others)
	want := append([]int{int(g.id)}, slices.Compact(others)...)
	if first := g.find(ofType(postal.JoinAccept, postal.Joined)); first.Type != postal.JoinAccept || !slices.Equal(ids, want) {
		got := g.received()
		s.fail(joinOrder, check.Exhibit{Text: fmt.Sprintf("the ids %v in %s", ids, got.Text), Bytes: got.Bytes})
	} else {
		s.pass(joinOrder, "the ids came as %v", ids)
	}
}

func byID(a, b *guest) int { return cmp.Compare(a.id, b.id) }
