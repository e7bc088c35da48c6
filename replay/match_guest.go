package replay

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"playtap/dissector/field"
	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// guest plays one control connection: a recorded one, or a stand-in.
type guest struct {
	*client
	replay  *matchReplay
	address netip.AddrPort // as recorded
	id      int            // as recorded, or -1
	joins   bool
	look    postal.Control // its JOIN_REQ, or its first JOINED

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
	g.client.receive, g.client.compare, g.closesAt = g.receive, g.compare, r.group.end
	if session != nil {
		r.guests = append(r.guests, g)
	}
	return g
}

func (g *guest) observe(e *event) {
	switch message := controlOf(e); {
	case e.kind == closeEvent, message.Type == postal.AbortGame, message.Type == postal.Logout, message.Type == postal.DropReq:
		g.closesAt = min(g.closesAt, e.at.Clock)
	case message.Type == postal.LoginAccept && message.ID < postal.MaxPlayers:
		g.id = int(message.ID)
	case message.Type == postal.JoinReq:
		g.look, g.name = *message, message.Name
	case message.Type == postal.JoinAccept:
		g.joins = true
	}
}

// absent reports whether the target's own player is in the guest's place.
func (g *guest) absent() bool { return g == g.replay.own && g.replay.options.targeted() }

func (g *guest) dial() (err error) {
	r := g.replay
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
		// The target's player is at a frame of its own, which then decides.
		control.Frame = postal.Seq(r.hostNext - postal.MaxLag - 2)
		control.LastInput = postal.Seq(r.hostNext + 1)
	}
	sent := message{control.Type.Layout(), control.Append(nil)}
	if g == r.own {
		g.remember(exchanged{sent, true, packet})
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
		if g.inbox, g.got[control.Type] = g.inbox[size:], true; g.learn(control) {
			r.arrive(g.client, got)
		}
	}
}

// learn takes what the run needs from a message, and reports whether to compare it.
func (g *guest) learn(told *postal.Control) bool {
	r, targeted := g.replay, g.replay.options.targeted()
	switch told.Type {
	case postal.LoginAccept:
		if targeted && g.id >= 0 && told.ID < postal.MaxPlayers {
			other := slices.Index(r.ids[:], int(told.ID))
			r.ids[other], r.ids[g.id] = r.ids[g.id], int(told.ID)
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
	return slices.ContainsFunc(g.expected, func(a *answer) bool {
		var control postal.Control
		_, err := control.Decode(a.data)
		return !a.step.done && err == nil && control.Text == text
	})
}

// bind takes the player's UDP port. If that is in use, the host's datagrams go
// unheard, which costs only the answers to its requests.
func (g *guest) bind() {
	r := g.replay
	address := netip.AddrPortFrom(g.path.Local.Addr(), r.engine.server.Port()+postal.PeerPortOffset+uint16(r.ids[g.id]))
	if earlier := r.sockets[g.id]; earlier != nil {
		r.net.Close(machine.Path{Local: earlier.socket})
	}
	socket, err := r.net.ListenUDP(address)
	if err != nil {
		socket, err = r.net.ListenUDP(netip.AddrPortFrom(address.Addr(), 0))
	}
	if err != nil {
		r.fail(err)
		return
	}
	g.socket, r.sockets[g.id] = socket, g
	r.routes[machine.Path{Local: socket}] = &client{receive: func(data []byte) { r.hearHost(g, data) }}
}

func (g *guest) compare(want, got message) []Difference {
	found := compareFields(want, got, g.replay.adjuster(g, want))
	if want.name() == "CHANGED" && len(found) > 0 && g.replay.shiftedChange {
		// Garble the answer as the game does: everything after the id moves up a byte.
		got.data = slices.Concat(got.data[:2], got.data[3:], []byte{0})
		return compareFields(want, got, g.replay.adjuster(g, want))
	}
	return found
}

// adjuster maps ids and addresses, and excuses what depends on timing and, with a
// target, on its operator.
func (r *matchReplay) adjuster(to *guest, want message) adjuster {
	var recorded postal.Control
	if to != nil {
		_, _ = recorded.Decode(want.data)
	}
	id, targeted := int(recorded.ID)%postal.MaxPlayers, r.options.targeted()
	aboutHost := targeted && r.own != nil && id == r.own.id
	return func(value *field.Value, got field.Value) bool {
		switch value.Name {
		case "halt_frame", "last_frame", "first_frame", "count", "size", "inputs":
			return false
		case "host_name":
			return !targeted
		case "id", "host_id":
			value.Number += uint64(r.ids[id] - id)
		case "port":
			value.Number = uint64(uint16(int(value.Number) + int(r.engine.server.Port()) - int(r.group.server.Port()) + r.ids[id] - id))
		case "ip":
			return r.mapAddress(id, value)
		case "name", "color", "team", "bandwidth":
			return !aboutHost
		case "type", "magic", "version", "reason", "context", "text", "last_rtt", "transport", "addr_len", "family":
		default:
			return !targeted // a level's settings
		}
		return true
	}
}

// mapAddress replaces a player's usual recorded address with its actual one. A
// remote target may see another, so there it is not compared.
func (r *matchReplay) mapAddress(id int, value *field.Value) bool {
	g := r.sockets[id]
	if r.own != nil && id == r.own.id {
		g = r.own
	}
	if g == nil || !g.path.Local.Addr().Is4() || r.options.targeted() && !r.engine.server.Addr().IsLoopback() {
		return false
	}
	if recorded := netip.AddrFrom4([4]byte(value.Raw)); recorded == g.knownAs() {
		value.Raw = g.path.Local.Addr().AsSlice()
		value.Number = uint64(binary.BigEndian.Uint32(value.Raw))
	}
	return true
}

// knownAs is the guest's address in JOINED, which behind a NAT is not its own.
func (g *guest) knownAs() netip.Addr {
	counts := map[netip.AddrPort]int{}
	for _, told := range g.replay.introductions[g.id] {
		if told.Name == g.look.Name {
			counts[netip.AddrPortFrom(told.Address.Addr(), 0)]++
		}
	}
	return usual(counts, netip.AddrPortFrom(g.address.Addr(), 0)).Addr()
}
