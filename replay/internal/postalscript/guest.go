package postalscript

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
)

// guest plays one control connection: a recorded one, or a stand-in.
type guest struct {
	*script.Client
	match              *match
	address            netip.AddrPort // as recorded
	id                 int            // as recorded, or -1
	joins, asksToLeave bool
	look               postal.Control // its JOIN_REQ, or its first JOINED

	// The state of scripting.
	sent                  map[int64]*script.Step
	changes               []string
	toldSetup             *postal.Control
	leaving, closed, held bool
	askedForInputs        bool

	// The state of the run.
	inbox    []byte
	got      [postal.Rand + 1]bool
	gotSetup *postal.Control
	socket   netip.AddrPort // for peer datagrams
}

func (m *match) newGuest(outcome *script.Outcome, address netip.AddrPort) *guest {
	g := &guest{Client: m.NewClient(address.String(), outcome), match: m, address: address, id: -1, sent: map[int64]*script.Step{}}
	g.Client.Receive = g.receive
	g.Client.Compare = g.compare
	if outcome != nil {
		m.guests = append(m.guests, g)
	}
	return g
}

func (g *guest) observe(e *script.Event) {
	switch message := controlOf(e); {
	case e.Kind == script.CloseEvent:
		g.ObserveClose(e)
	case !e.FromServer && leaves(message):
		g.LeavesAt = min(g.LeavesAt, e.At.Clock)
		g.asksToLeave = !g.Over
	case message.Type == postal.AbortGame, message.Type == postal.JoinDeny, message.Type == postal.Dropped && int(message.ID) == g.id:
		g.LeavesAt = min(g.LeavesAt, e.At.Clock)
		g.Over = true
	case message.Type == postal.LoginAccept && message.ID < postal.MaxPlayers:
		g.id = int(message.ID)
	case message.Type == postal.JoinReq:
		g.look = *message
		g.Name = message.Name
	case message.Type == postal.JoinAccept:
		g.joins = true
	}
}

// absent reports whether the target's own player is in the guest's place.
func (g *guest) absent() bool { return g == g.match.own && g.match.Options.Targeted() }

func (g *guest) dial() (err error) {
	m := g.match
	if g.id >= 0 {
		m.seated[g.id] = g
	}
	if g != m.own {
		return g.Dial(true, g.address, m.Net.Server())
	}
	g.Path, err = m.host.Player().Connect()
	return err
}

func (g *guest) sendRecorded(e *script.Event) {
	message := controlOf(e)
	translated := g.match.Options.Targeted() && (message.Type == postal.ChatReq || message.Type == postal.DropAck)
	if translated || g == g.match.own {
		g.sendControl(*message, e.At.Packet)
	} else {
		g.Send(script.MessageOf(e), e.At.Packet)
	}
}

// scriptSend adds a step that sends a message which is not in the recording.
func (g *guest) scriptSend(e *script.Event, message *postal.Control) *script.Step {
	return g.match.Do(e, nil, func() { g.sendControl(*message, 0) })
}

func (g *guest) sendControl(control postal.Control, packet int64) {
	m := g.match
	switch mask := control.Mask; {
	case control.Type == postal.ChatReq && mask != 0xffff:
		control.Mask = 0
		for id, actual := range m.ids {
			control.Mask |= mask >> id & 1 << actual
		}
	case control.Type == postal.DropAck && m.Options.Targeted():
		// The target's player is at a frame of its own. Claiming to be behind it, and
		// to hold all inputs that it can have, lets that frame decide.
		control.Frame = postal.Seq(m.peers.hostNext - postal.MaxLag - 2)
		control.LastInput = postal.Seq(m.peers.hostNext + postal.MaxEntries)
	}
	sent := script.Message{Layout: control.Type.Layout(), Data: control.Append(nil)}
	if g == m.own {
		g.Remember(script.Exchanged{Message: sent, Sent: true, Packet: packet})
		m.host.Player().Send(&control)
	} else {
		g.Send(sent, packet)
	}
}

// receiveOwn hears what the built-in host's own player is told.
func (g *guest) receiveOwn(data []byte) {
	if data != nil && !g.match.Net.Over() {
		g.receive(data)
	}
}

func (g *guest) receive(data []byte) {
	g.inbox = append(g.inbox, data...)
	for len(g.inbox) > 0 {
		control := new(postal.Control)
		size, err := control.Decode(g.inbox)
		if err == postal.ErrShort {
			return
		} else if err != nil {
			g.Arrive(script.Message{Layout: &script.GarbageLayout, Data: g.inbox})
			g.inbox = nil
			return
		}
		got := script.Message{Layout: control.Type.Layout(), Data: g.inbox[:size]}
		g.inbox = g.inbox[size:]
		g.got[control.Type] = true
		if g.learn(control) {
			g.Arrive(got)
		}
	}
}

// learn takes what the run needs from a message, and reports whether to compare it.
func (g *guest) learn(told *postal.Control) bool {
	m := g.match
	targeted := g.match.Options.Targeted()
	switch told.Type {
	case postal.LoginAccept:
		if targeted && g.id >= 0 && told.ID < postal.MaxPlayers {
			other := slices.Index(m.ids[:], int(told.ID))
			m.ids[other] = m.ids[g.id]
			m.ids[g.id] = int(told.ID)
		}
	case postal.JoinAccept:
		if g != m.own && g.id >= 0 {
			g.bind()
		}
	case postal.StartGame:
		m.peers.hostLag = int64(told.Lag)
	case postal.SetupGame:
		repeat := g.gotSetup != nil && levelOf(g.gotSetup) == levelOf(told)
		g.gotSetup = told
		return !repeat && !targeted
	case postal.Joined:
		if m.own != nil && int(told.ID) == m.ids[m.own.id] {
			m.hostName = told.Name
		}
	case postal.Chat:
		return !targeted || !strings.HasPrefix(told.Text, "["+m.hostName+"] ") || g.expects(told.Text)
	}
	return true
}

func (g *guest) expects(text string) bool {
	return slices.ContainsFunc(g.Upcoming(), func(a *script.Answer) bool {
		var control postal.Control
		_, err := control.Decode(a.Data)
		return !a.Step.Done && err == nil && control.Text == text
	})
}

// bind takes the player's UDP port, where the host's player sends its datagrams.
func (g *guest) bind() {
	m := g.match
	socket, err := m.peers.listen(g.Path.Local.Addr(), m.ids[g.id])
	if err != nil {
		if m.Options.Targeted() && len(m.member.Links) > 0 {
			m.Net.Fail(fmt.Errorf("playing %s: %w", g.Name, err))
		}
		return
	}
	g.socket = socket
	m.peers.sockets[g.id] = g
	m.Net.Route(socket, func(data []byte) { m.peers.hearHost(g, data) })
}
