package postalscript

import (
	"iter"
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// match is what all parts of a script share.
type match struct {
	*script.Builder
	settings Settings
	outcome  *script.Outcome
	member   *script.Member
	whole    *script.Client // takes the differences that concern no one connection
	peers    *peers

	// What the recording shows.
	hostID  int
	own     *guest // plays the recorded host's connection, or stands in for it
	partial bool   // some players' connections are not in the capture
	conns   map[*script.Event]*guest
	guests  []*guest
	// addresses counts those that JOINED gives for each player.
	addresses     map[identity]map[netip.AddrPort]int
	lastDropped   [postal.MaxPlayers]int64 // the packet of each id's last DROPPED
	shiftedChange bool                     // the recorded server garbles CHANGED

	// The state of the run.
	host     *lockstep.Host            // nil with a target
	ids      [postal.MaxPlayers]int    // recorded to actual
	seated   [postal.MaxPlayers]*guest // the latest to connect, by recorded id
	hostName string                    // of the server's own player
	operated int64                     // the recorded packet of the latest action of a target's operator
}

func newMatch(b *script.Builder, settings Settings) *match {
	member := b.Group.Members[0]
	m := &match{
		Builder:   b,
		settings:  settings,
		outcome:   member.Outcome,
		member:    member,
		whole:     b.NewObserver(member.Outcome),
		conns:     map[*script.Event]*guest{},
		addresses: map[identity]map[netip.AddrPort]int{},
	}
	m.peers = &peers{match: m, listening: map[netip.AddrPort]bool{}, unread: map[int][]byte{}}
	for id := range m.ids {
		m.ids[id] = id
	}
	m.survey(withoutPeers(b.Group.Events))
	m.peers.surveyPeers()
	return m
}

type identity struct {
	id   uint8
	name string
}

func withoutPeers(events []*script.Event) (control []*script.Event) {
	for _, e := range events {
		if !e.Peer() {
			control = append(control, e)
		}
	}
	return control
}

func controlOf(e *script.Event) *postal.Control {
	message := new(postal.Control)
	if e.Kind == script.MessageEvent && e.TCP {
		_, _ = message.Decode(e.Data) // an invalid type stays 0
	}
	return message
}

// survey finds the connections and their players, and what each request caused.
func (m *match) survey(events []*script.Event) {
	current := map[netip.AddrPort]*guest{}
	for _, e := range events {
		if e.Kind == script.OpenEvent {
			current[e.Client] = m.newGuest(m.outcome, e.Client)
		}
		if g := current[e.Client]; g != nil && e.TCP {
			m.conns[e] = g
			g.observe(e)
			m.observe(controlOf(e), e)
		}
	}
	for i, e := range events {
		following := script.SoonAfter(e, events[i+1:])
		if g := m.conns[e]; g != nil && !e.FromServer {
			e.Reply = m.effectOf(g, e, following)
			e.Overtaker = overtakingDrop(g, e, following)
		} else if e.Name() == "BROWSE" {
			e.Reply = script.FirstOf(following, func(later *script.Event) bool { return later.Request == e.At.Packet })
		}
	}
	captured := map[int]bool{}
	for _, g := range m.guests {
		captured[g.id] = captured[g.id] || g.joins
	}
	m.partial = slices.ContainsFunc(m.member.Players, func(p report.Player) bool { return !captured[p.ID] })
}

func (m *match) observe(message *postal.Control, e *script.Event) {
	switch id := message.ID % postal.MaxPlayers; {
	case !e.FromServer:
	case message.Type == postal.StartGame:
		m.hostID = int(id)
	case message.Type == postal.Dropped:
		m.lastDropped[id] = e.At.Packet
	case message.Type == postal.Joined:
		who := identity{id, message.Name}
		if m.addresses[who] == nil {
			m.addresses[who] = map[netip.AddrPort]int{}
		}
		m.addresses[who][netip.AddrPortFrom(message.Address.Addr(), 0)]++
	}
}

func (m *match) effectOf(g *guest, request *script.Event, following iter.Seq[*script.Event]) *script.Event {
	asked := controlOf(request)
	if asked.Type == 0 {
		return nil
	}
	return script.FirstOf(following, func(e *script.Event) bool {
		if !e.TCP || !e.FromServer {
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
		return m.conns[e] == g && e.Request == request.At.Packet
	})
}

// overtakingDrop finds another player's drop that began while a DROP_REQ was on its way.
func overtakingDrop(g *guest, request *script.Event, following iter.Seq[*script.Event]) *script.Event {
	if request.Name() != "DROP_REQ" {
		return nil
	}
	first := script.FirstOf(following, func(e *script.Event) bool { return e.Name() == "DROPPED" })
	if first == nil || int(controlOf(first).ID) == g.id {
		return nil
	}
	return first
}
