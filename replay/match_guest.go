package replay

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// guest plays one control connection: a recorded one, or a stand-in.
type guest struct {
	*client
	replay             *matchReplay
	address            netip.AddrPort // as recorded
	id                 int            // as recorded, or -1
	joins, asksToLeave bool
	look               postal.Control // its JOIN_REQ, or its first JOINED

	// The state of scripting.
	sent                  map[int64]*step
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

func (r *matchReplay) newGuest(session *Session, address netip.AddrPort) *guest {
	g := &guest{client: r.newClient(address.String(), session), replay: r, address: address, id: -1, sent: map[int64]*step{}}
	g.client.receive = g.receive
	g.client.compare = g.compare
	if session != nil {
		r.guests = append(r.guests, g)
	}
	return g
}

func (g *guest) observe(e *event) {
	switch message := controlOf(e); {
	case e.kind == closeEvent:
		g.observeClose(e)
	case !e.fromServer && leaves(message):
		g.leavesAt = min(g.leavesAt, e.at.Clock)
		g.asksToLeave = !g.over
	case message.Type == postal.AbortGame, message.Type == postal.JoinDeny, message.Type == postal.Dropped && int(message.ID) == g.id:
		g.leavesAt = min(g.leavesAt, e.at.Clock)
		g.over = true
	case message.Type == postal.LoginAccept && message.ID < postal.MaxPlayers:
		g.id = int(message.ID)
	case message.Type == postal.JoinReq:
		g.look = *message
		g.name = message.Name
	case message.Type == postal.JoinAccept:
		g.joins = true
	}
}

// absent reports whether the target's own player is in the guest's place.
func (g *guest) absent() bool { return g == g.replay.own && g.replay.options.targeted() }

func (g *guest) dial() (err error) {
	r := g.replay
	if g.id >= 0 {
		r.seated[g.id] = g
	}
	if g != r.own {
		return r.dial(g.client, true, g.address, r.engine.server)
	}
	g.path, err = r.host.Player().Connect()
	return err
}

func (g *guest) sendRecorded(e *event) {
	message := controlOf(e)
	translated := g.replay.options.targeted() && (message.Type == postal.ChatReq || message.Type == postal.DropAck)
	if translated || g == g.replay.own {
		g.sendControl(*message, e.at.Packet)
	} else {
		g.replay.send(g.client, messageOf(e), e.at.Packet)
	}
}

func (g *guest) sendControl(control postal.Control, packet int64) {
	r := g.replay
	switch mask := control.Mask; {
	case control.Type == postal.ChatReq && mask != 0xffff:
		control.Mask = 0
		for id, actual := range r.ids {
			control.Mask |= mask >> id & 1 << actual
		}
	case control.Type == postal.DropAck && r.options.targeted():
		// The target's player is at a frame of its own. Claiming to be behind it, and
		// to hold all inputs that it can have, lets that frame decide.
		control.Frame = postal.Seq(r.hostNext - postal.MaxLag - 2)
		control.LastInput = postal.Seq(r.hostNext + postal.MaxEntries)
	}
	sent := message{control.Type.Layout(), control.Append(nil)}
	if g == r.own {
		g.remember(exchanged{message: sent, sent: true, packet: packet})
		r.host.Player().Send(&control)
	} else {
		r.send(g.client, sent, packet)
	}
}

// receiveOwn hears what the built-in host's own player is told.
func (g *guest) receiveOwn(data []byte) {
	if data != nil && !g.replay.done {
		g.receive(data)
	}
}

func (g *guest) receive(data []byte) {
	r := g.replay
	g.inbox = append(g.inbox, data...)
	for len(g.inbox) > 0 {
		control := new(postal.Control)
		size, err := control.Decode(g.inbox)
		if err == postal.ErrShort {
			return
		} else if err != nil {
			r.arrive(g.client, message{&garbageLayout, g.inbox})
			g.inbox = nil
			return
		}
		got := message{control.Type.Layout(), g.inbox[:size]}
		g.inbox = g.inbox[size:]
		g.got[control.Type] = true
		if g.learn(control) {
			r.arrive(g.client, got)
		}
	}
}

// learn takes what the run needs from a message, and reports whether to compare it.
func (g *guest) learn(told *postal.Control) bool {
	r := g.replay
	targeted := g.replay.options.targeted()
	switch told.Type {
	case postal.LoginAccept:
		if targeted && g.id >= 0 && told.ID < postal.MaxPlayers {
			other := slices.Index(r.ids[:], int(told.ID))
			r.ids[other] = r.ids[g.id]
			r.ids[g.id] = int(told.ID)
		}
	case postal.JoinAccept:
		if g != r.own && g.id >= 0 {
			g.bind()
		}
	case postal.SetupGame:
		repeat := g.gotSetup != nil && levelOf(g.gotSetup) == levelOf(told)
		g.gotSetup = told
		return !repeat && !targeted
	case postal.Joined:
		if r.own != nil && int(told.ID) == r.ids[r.own.id] {
			r.hostName = told.Name
		}
	case postal.Chat:
		return !targeted || !strings.HasPrefix(told.Text, "["+r.hostName+"] ") || g.expects(told.Text)
	}
	return true
}

func (g *guest) expects(text string) bool {
	return slices.ContainsFunc(g.upcoming(), func(a *answer) bool {
		var control postal.Control
		_, err := control.Decode(a.data)
		return !a.step.done && err == nil && control.Text == text
	})
}

// bind takes the player's UDP port, where the host's player sends its datagrams.
func (g *guest) bind() {
	r := g.replay
	socket, err := r.listen(g.path.Local.Addr(), r.ids[g.id])
	if err != nil {
		if r.options.targeted() && len(r.member.Links) > 0 {
			r.fail(fmt.Errorf("playing %s: %w", g.name, err))
		}
		return
	}
	g.socket = socket
	r.sockets[g.id] = g
	r.routes[machine.Path{Local: socket}] = &client{receive: func(data []byte) { r.hearHost(g, data) }}
}
