package replay

import (
	"iter"
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/dissector/report"
)

type identity struct {
	id   uint8
	name string
}

func withoutPeers(events []*event) (control []*event) {
	for _, e := range events {
		if !e.peer() {
			control = append(control, e)
		}
	}
	return control
}

func controlOf(e *event) *postal.Control {
	message := new(postal.Control)
	if e.kind == messageEvent && e.tcp {
		_, _ = message.Decode(e.data) // an invalid type stays 0
	}
	return message
}

// survey finds the connections and their players, and what each request caused.
func (r *matchReplay) survey(events []*event) {
	current := map[netip.AddrPort]*guest{}
	for _, e := range events {
		if e.kind == openEvent {
			current[e.client] = r.newGuest(r.session, e.client)
		}
		if g := current[e.client]; g != nil && e.tcp {
			r.conns[e] = g
			g.observe(e)
			r.observe(controlOf(e), e)
		}
	}
	for i, e := range events {
		following := soonAfter(e, events[i+1:])
		if g := r.conns[e]; g != nil && !e.fromServer {
			e.reply = r.effectOf(g, e, following)
			e.overtaker = overtakingDrop(g, e, following)
		} else if e.name() == "BROWSE" {
			e.reply = firstOf(following, func(later *event) bool { return later.request == e.at.Packet })
		}
	}
	captured := map[int]bool{}
	for _, g := range r.guests {
		captured[g.id] = captured[g.id] || g.joins
	}
	r.partial = slices.ContainsFunc(r.member.Players, func(p report.Player) bool { return !captured[p.ID] })
}

func (r *matchReplay) observe(message *postal.Control, e *event) {
	switch id := message.ID % postal.MaxPlayers; {
	case !e.fromServer:
	case message.Type == postal.StartGame:
		r.hostID = int(id)
	case message.Type == postal.Dropped:
		r.lastDropped[id] = e.at.Packet
	case message.Type == postal.Joined:
		who := identity{id, message.Name}
		if r.addresses[who] == nil {
			r.addresses[who] = map[netip.AddrPort]int{}
		}
		r.addresses[who][netip.AddrPortFrom(message.Address.Addr(), 0)]++
	}
}

func (r *matchReplay) effectOf(g *guest, request *event, following iter.Seq[*event]) *event {
	asked := controlOf(request)
	if asked.Type == 0 {
		return nil
	}
	return firstOf(following, func(e *event) bool {
		if !e.tcp || !e.fromServer {
			return false
		}
		switch told := controlOf(e); told.Type {
		case postal.Chat:
			return asked.Type == postal.ChatReq && told.Text == asked.Text
		case postal.Joined:
			return asked.Type == postal.JoinReq && int(told.ID) == g.id && g.joins
		case postal.Changed:
			return asked.Type == postal.ChangeReq && int(told.ID) == g.id
		case postal.Dropped:
			// In game, drops can overlap, and then their order on the wire matters.
			return leaves(asked) && int(told.ID) == g.id && told.Context == postal.ContextLobby
		}
		return r.conns[e] == g && e.request == request.at.Packet
	})
}

// overtakingDrop finds another player's drop that began while a DROP_REQ was on its way.
func overtakingDrop(g *guest, request *event, following iter.Seq[*event]) *event {
	if request.name() != "DROP_REQ" {
		return nil
	}
	first := firstOf(following, func(e *event) bool { return e.name() == "DROPPED" })
	if first == nil || int(controlOf(first).ID) == g.id {
		return nil
	}
	return first
}
