package replay

import (
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

// seatHost decides who the server's own player takes the place of.
func (r *matchReplay) seatHost(first *event) {
	if index := slices.IndexFunc(r.guests, func(g *guest) bool { return g.id == r.hostID }); index >= 0 {
		if r.guests[index].joins {
			r.own = r.guests[index]
			r.noteHost()
		}
		return
	}
	look := &postal.Control{ID: uint8(r.hostID), Name: "host", Address: r.group.server}
	if told := firstOf(slices.Values(r.ahead), func(e *event) bool { return e.name() == "JOINED" && int(controlOf(e).ID) == r.hostID }); told != nil {
		look = controlOf(told)
	} else if len(r.guests) == 0 {
		return // only discovery was captured
	}
	r.partial = true
	r.standIn(look, first)
	r.noteHost()
}

func (r *matchReplay) noteHost() {
	if r.options.targeted() {
		note(&r.session.Unchecked, "the host's own player, with its chat and inputs")
	} else {
		note(&r.session.Taken, "the chat and inputs of the host's player, "+r.own.look.Name)
	}
}

// standIn joins a player whom the capture knows only from JOINED.
func (r *matchReplay) standIn(joined *postal.Control, e *event) {
	g := r.newGuest(nil, netip.AddrPortFrom(joined.Address.Addr(), 0))
	g.id = int(joined.ID) % postal.MaxPlayers
	g.joins = true
	g.look = *joined
	g.name = joined.Name
	r.present[g.id] = g
	r.kicked[g.id] = nil
	if g.id == r.hostID && r.own == nil {
		r.own = g
	} else {
		note(&r.session.StandIns, g.name)
	}
	if g.absent() {
		r.occupied[g.id] = true
		return
	}
	r.connect(g, e)
	r.logIn(g, e)
	r.releaseSeats(e)
	r.sendAs(g, e, &postal.Control{Type: postal.JoinReq, Name: joined.Name, Color: joined.Color, Team: joined.Team, Bandwidth: joined.Bandwidth})
	r.awaitStandIn(g, postal.JoinAccept, e)
}

func (r *matchReplay) logIn(g *guest, e *event) {
	r.sendAs(g, e, &postal.Control{Type: postal.Login, Magic: postal.Magic, Version: postal.NetVersion})
	r.awaitStandIn(g, postal.LoginAccept, e)
}

func (r *matchReplay) awaitStandIn(g *guest, kind postal.Type, e *event) {
	r.await(e, r.whole, func() bool { return g.got[kind] }, func() Difference {
		return Difference{Kind: Missing, To: "the stand-in for " + g.name, Message: kind.String(), Field: "message", Want: kind.String(), Got: nothing}
	})
}

func (r *matchReplay) sendAs(g *guest, e *event, message *postal.Control) *step {
	return r.do(e, nil, func() { g.sendControl(*message, 0) })
}

// connect opens a player's connection. A server gives out the lowest free id, so
// where the capture does not show who held the lower ones, placeholders take them.
func (r *matchReplay) connect(g *guest, e *event) {
	for id := 0; id < g.id && r.partial; id++ {
		if !r.occupied[id] {
			holder := r.newGuest(nil, netip.AddrPort{})
			holder.name = "an unknown player"
			r.holders = append(r.holders, holder)
			r.add(e, nil, &step{act: holder.dial})
			r.logIn(holder, e)
		}
	}
	if g.id >= 0 {
		r.occupied[g.id] = true
	}
	if g.absent() {
		return
	}
	dialing := r.add(e, g.client, &step{act: g.dial})
	if r.lastClose != nil && r.options.realTime() {
		dialing.after = r.lastClose
		dialing.gap = settle
		r.lastClose = nil
	}
}

func (r *matchReplay) releaseSeats(e *event) {
	for _, holder := range r.holders {
		r.sendAs(holder, e, &postal.Control{Type: postal.Logout})
		r.await(e, r.whole, func() bool { return !holder.open }, func() Difference {
			return Difference{Kind: Missing, To: holder.name, Message: closeName, Field: "message", Want: "a close after LOGOUT", Got: nothing}
		})
	}
	r.holders = nil
}

// beforeJoin makes true what the answers to a JOIN_REQ show of the server: who had
// joined already, whether a level was set up, and whether the game had started.
func (r *matchReplay) beforeJoin(g *guest, e *event) {
	var answers []*postal.Control
	for later := range soonAfter(e, r.ahead) {
		if r.conns[later] == g && later.fromServer {
			answers = append(answers, controlOf(later))
		}
	}
	if len(answers) > 0 && answers[0].Type == postal.JoinDeny && r.phase == lockstep.Lobby && r.partial {
		r.startGame(&postal.Control{Lag: lockstep.DefaultLag}, e)
	}
	if !g.joins || g.id < 0 {
		return
	}
	// Any captured player who was there has seen all of it happen.
	if !slices.ContainsFunc(r.present[:], func(other *guest) bool { return other != nil && other.session != nil }) {
		// The newcomer's own JOINED comes first.
		r.rebuildLobby(g, answers[min(2, len(answers)):], e)
	}
	r.present[g.id] = g
	r.kicked[g.id] = nil
}

// rebuildLobby takes the others' JOINEDs, which come in ascending order, and the
// SETUP_GAME after them. Without that, a higher id may be a later arrival.
func (r *matchReplay) rebuildLobby(newcomer *guest, answers []*postal.Control, e *event) {
	others := 0
	for newcomer != r.own && others < len(answers) && answers[others].Type == postal.Joined {
		if others > 0 && answers[others].ID <= answers[others-1].ID {
			break
		}
		others++
	}
	setUp := others < len(answers) && answers[others].Type == postal.SetupGame
	for _, told := range answers[:others] {
		if id := int(told.ID) % postal.MaxPlayers; r.partial && r.present[id] == nil && id != newcomer.id && (id < newcomer.id || setUp) {
			r.standIn(told, e)
		}
	}
	if setUp {
		r.setUp(answers[others], e)
	}
}

// standIns lists those who are in the game and are played by the replay.
func (r *matchReplay) standIns() []*guest {
	return slices.DeleteFunc(slices.Clone(r.present[:]), func(g *guest) bool { return g == nil || g.session != nil || g.absent() })
}

func (r *matchReplay) anyStandIn() *guest {
	if all := r.standIns(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}
