package postalscript

import (
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// seating connects and disconnects the players, and plays those whose connections
// the capture lacks.
type seating struct {
	*match
	state    *serverState
	operator *operator

	lastClose *script.Step
	holders   []*guest // of seats that must not be given out yet
}

// seatHost decides who the server's own player takes the place of.
func (s *seating) seatHost(first *script.Event) {
	if index := slices.IndexFunc(s.guests, func(g *guest) bool { return g.id == s.hostID }); index >= 0 {
		if s.guests[index].joins {
			s.own = s.guests[index]
			s.noteHost()
		}
		return
	}
	look := &postal.Control{ID: uint8(s.hostID), Name: "host", Address: s.Group.Server}
	if told := script.FirstOf(slices.Values(s.state.ahead), func(e *script.Event) bool { return e.Name() == "JOINED" && int(controlOf(e).ID) == s.hostID }); told != nil {
		look = controlOf(told)
	} else if len(s.guests) == 0 {
		return // only discovery was captured
	}
	s.partial = true
	s.standIn(look, first)
	s.noteHost()
}

func (s *seating) noteHost() {
	if s.Options.Targeted() {
		script.Note(&s.outcome.Unchecked, "the host's own player, with its chat and inputs")
	} else {
		script.Note(&s.outcome.Taken, "the chat and inputs of the host's player, "+s.own.look.Name)
	}
}

// standIn joins a player whom the capture knows only from JOINED.
func (s *seating) standIn(joined *postal.Control, e *script.Event) {
	g := s.newGuest(nil, netip.AddrPortFrom(joined.Address.Addr(), 0))
	g.id = int(joined.ID) % postal.MaxPlayers
	g.joins = true
	g.look = *joined
	g.Name = joined.Name
	s.state.present[g.id] = g
	s.operator.kicked[g.id] = nil
	if g.id == s.hostID && s.own == nil {
		s.own = g
	} else {
		script.Note(&s.outcome.StandIns, g.Name)
	}
	if g.absent() {
		s.state.occupied[g.id] = true
		return
	}
	s.connect(g, e)
	s.logIn(g, e)
	s.releaseSeats(e)
	g.scriptSend(e, &postal.Control{Type: postal.JoinReq, Name: joined.Name, Color: joined.Color, Team: joined.Team, Bandwidth: joined.Bandwidth})
	s.awaitStandIn(g, postal.JoinAccept, e)
}

func (s *seating) logIn(g *guest, e *script.Event) {
	g.scriptSend(e, &postal.Control{Type: postal.Login, Magic: postal.Magic, Version: postal.NetVersion})
	s.awaitStandIn(g, postal.LoginAccept, e)
}

func (s *seating) awaitStandIn(g *guest, kind postal.Type, e *script.Event) {
	s.Await(e, s.whole, func() bool { return g.got[kind] }, func() script.Difference {
		return script.Difference{Kind: script.Missing, To: "the stand-in for " + g.Name, Message: kind.String(), Field: "message", Want: kind.String(), Got: script.Nothing}
	})
}

// connect opens a player's connection. A server gives out the lowest free id, so
// where the capture does not show who held the lower ones, placeholders take them.
func (s *seating) connect(g *guest, e *script.Event) {
	for id := 0; id < g.id && s.partial; id++ {
		if !s.state.occupied[id] {
			holder := s.newGuest(nil, netip.AddrPort{})
			holder.Name = "an unknown player"
			s.holders = append(s.holders, holder)
			s.dial(holder, nil, e)
			s.logIn(holder, e)
		}
	}
	if g.id >= 0 {
		s.state.occupied[g.id] = true
	}
	if g.absent() {
		return
	}
	s.dial(g, g.Client, e)
}

// dial lets no player overtake a close, which frees an id.
func (s *seating) dial(g *guest, owner *script.Client, e *script.Event) {
	s.Connect(e, owner, g.dial, s.lastClose)
	s.lastClose = nil
}

func (s *seating) releaseSeats(e *script.Event) {
	for _, holder := range s.holders {
		holder.scriptSend(e, &postal.Control{Type: postal.Logout})
		s.Await(e, s.whole, func() bool { return !holder.Open }, func() script.Difference {
			return script.Difference{Kind: script.Missing, To: holder.Name, Message: script.CloseName, Field: "message", Want: "a close after LOGOUT", Got: script.Nothing}
		})
	}
	s.holders = nil
}

// beforeJoin makes true what the answers to a JOIN_REQ show of the server: who had
// joined already, whether a level was set up, and whether the game had started.
func (s *seating) beforeJoin(g *guest, e *script.Event) {
	var answers []*postal.Control
	for later := range script.SoonAfter(e, s.state.ahead) {
		if s.conns[later] == g && later.FromServer {
			answers = append(answers, controlOf(later))
		}
	}
	if len(answers) > 0 && answers[0].Type == postal.JoinDeny && s.state.phase == lockstep.Lobby && s.partial {
		s.operator.startGame(&postal.Control{Lag: lockstep.DefaultLag}, e)
	}
	if !g.joins || g.id < 0 {
		return
	}
	// Any captured player who was there has seen all of it happen.
	if !slices.ContainsFunc(s.state.present[:], func(other *guest) bool { return other != nil && other.Outcome != nil }) {
		// The newcomer's own JOINED comes first.
		s.rebuildLobby(g, answers[min(2, len(answers)):], e)
	}
	s.state.present[g.id] = g
	s.operator.kicked[g.id] = nil
}

// rebuildLobby takes the others' JOINEDs, which come in ascending order, and the
// SETUP_GAME after them. Without that, a higher id may be a later arrival.
func (s *seating) rebuildLobby(newcomer *guest, answers []*postal.Control, e *script.Event) {
	others := 0
	for newcomer != s.own && others < len(answers) && answers[others].Type == postal.Joined {
		if others > 0 && answers[others].ID <= answers[others-1].ID {
			break
		}
		others++
	}
	setUp := others < len(answers) && answers[others].Type == postal.SetupGame
	for _, told := range answers[:others] {
		if id := int(told.ID) % postal.MaxPlayers; s.partial && s.state.present[id] == nil && id != newcomer.id && (id < newcomer.id || setUp) {
			s.standIn(told, e)
		}
	}
	if setUp {
		s.operator.setUp(answers[others], e)
	}
}

// scriptClose holds back the close of a player who has not asked to leave. The
// game's server overlooks it, and ours would drop the player at once.
func (s *seating) scriptClose(g *guest, e *script.Event) {
	if g.closed {
		return
	}
	g.closed = true
	if s.state.isPresent(g) && !g.leaving && s.state.phase != lockstep.Ended {
		script.Note(&s.outcome.KnownBugs, "a closed connection goes unnoticed, so "+g.Name+"'s close is held back until the drop")
		s.Do(e, nil, func() { g.Lenient = true })
		g.held = true
		return
	}
	s.hangUpGuest(g, e)
}

func (s *seating) hangUpGuest(g *guest, e *script.Event) {
	if g.id >= 0 && !g.joins && !g.leaving {
		s.state.occupied[g.id] = false
	}
	if g != s.own {
		s.lastClose = s.Do(e, g.Client, func() { g.HangUp() })
	}
}
