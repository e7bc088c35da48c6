package replay

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// matchReplay is the replay of one POSTAL match.
type matchReplay struct {
	*engine
	session *Session
	member  *member
	host    *lockstep.Host // nil with a target
	hostID  int
	own     *guest // plays the recorded host's connection, or stands in for it

	// The recorded server's state, as far as scripting has got.
	events        []*event
	conns         map[*event]*guest
	guests        []*guest
	present       [postal.MaxPlayers]*guest // joined, by recorded id
	occupied      [postal.MaxPlayers]bool
	partial       bool // some players' connections are not in the capture
	phase         lockstep.Phase
	dropping      bool
	acked         bool // the stand-ins have acknowledged the drop
	setup         *postal.Control
	owed          map[debt]int
	lastReady     *step
	lastClose     *step
	holders       []*guest                  // of seats that must not be given out yet
	kicked        [postal.MaxPlayers]string // the operator's action, for a target
	shiftedChange bool                      // the recorded server garbles CHANGED
	browsers      map[netip.AddrPort]*client

	introductions [postal.MaxPlayers][]*postal.Control // the recorded JOINEDs

	ids      [postal.MaxPlayers]int // recorded to actual
	hostName string                 // of the server's own player
	peers
}

// debt is a copy of a broadcast that a connection has yet to get.
type debt struct {
	kind postal.Type
	text string
	to   *guest
}

func scriptMatch(e *engine) game {
	member := e.group.order[0]
	r := &matchReplay{engine: e, member: member, session: member.result, conns: map[*event]*guest{}, owed: map[debt]int{}, browsers: map[netip.AddrPort]*client{}}
	for id := range r.ids {
		r.ids[id] = id
	}
	r.survey()
	r.surveyPeers()
	r.events = serialise(e.group.events)
	r.seatHost(r.events[0])
	for i, recorded := range r.events {
		switch g := r.conns[recorded]; {
		case r.abrupt:
		case recorded.peer():
			r.scriptDatagram(recorded)
		case !recorded.tcp:
			r.scriptDiscovery(recorded)
		case g == nil:
		case recorded.fromServer:
			r.scriptServer(g, recorded, i)
		default:
			r.scriptGuest(g, recorded, i)
		}
	}
	r.syncAtEnd(r.events[len(r.events)-1])
	return r
}

func (r *matchReplay) server(listen netip.AddrPort) (machine.Machine, func() netip.AddrPort) {
	player := lockstep.PlayerConfig{Manual: true, FrameTime: -1, Width: r.width, Input: r.hostInput, OnFrame: r.checkFrame}
	if r.own != nil {
		player.OnMessage = r.own.receiveOwn
		if !r.options.realTime() {
			player.From = r.own.address.Addr()
		}
	}
	// Timeouts show in the recording as kicks, and are replayed as such.
	r.host = lockstep.NewHost(lockstep.HostConfig{
		Listen: listen, Name: cmp.Or(r.options.Server.HostName, r.member.HostName), Player: player, RecoverInputs: true, Timeout: -1,
	})
	r.host.Player().Limit(r.nextLimit())
	return r.host, r.host.Address
}

func controlOf(e *event) *postal.Control {
	message := new(postal.Control)
	if e.kind == messageEvent && e.tcp {
		_, _ = message.Decode(e.data) // an invalid type stays 0
	}
	return message
}

// survey finds the connections and their players, and what each request caused.
func (r *matchReplay) survey() {
	events, current := r.group.events, map[netip.AddrPort]*guest{}
	for i, e := range events {
		if e.name() == "BROWSE" {
			e.reply = firstOf(soonAfter(events, i, time.Second), func(later *event) bool { return later.request == e.at.Packet })
		}
		if !e.tcp {
			continue
		}
		if e.kind == openEvent {
			current[e.client] = r.newGuest(r.session, e.client)
		}
		if g := current[e.client]; g != nil {
			r.conns[e] = g
			g.observe(e)
			if message := controlOf(e); message.Type == postal.StartGame && e.fromServer {
				r.hostID = int(message.ID) % postal.MaxPlayers
			} else if id := message.ID % postal.MaxPlayers; message.Type == postal.Joined && len(r.introductions[id]) < 256 {
				r.introductions[id] = append(r.introductions[id], message)
			}
		}
	}
	for i, e := range events {
		if g := r.conns[e]; g != nil && !e.fromServer {
			e.reply = r.effectOf(g, e, soonAfter(events, i, answerWindow))
		}
	}
	for _, p := range r.member.Players {
		r.partial = r.partial || !slices.ContainsFunc(r.guests, func(g *guest) bool { return g.id == p.ID && g.joins })
	}
}

func firstOf(events []*event, wanted func(*event) bool) *event {
	if index := slices.IndexFunc(events, wanted); index >= 0 {
		return events[index]
	}
	return nil
}

func (r *matchReplay) effectOf(g *guest, request *event, following []*event) *event {
	asked := controlOf(request)
	return firstOf(following, func(e *event) bool {
		if !e.tcp || !e.fromServer || asked.Type == 0 {
			return false
		}
		switch told := controlOf(e); told.Type {
		case postal.Chat:
			return asked.Type == postal.ChatReq && told.Text == asked.Text
		case postal.Changed:
			return asked.Type == postal.ChangeReq && int(told.ID) == g.id
		case postal.Dropped:
			// In game, drops can overlap, and then their order on the wire matters.
			return (asked.Type == postal.DropReq || asked.Type == postal.Logout) && int(told.ID) == g.id && told.Context == postal.ContextLobby
		}
		return r.conns[e] == g && e.request == request.at.Packet
	})
}

func (r *matchReplay) scriptDiscovery(e *event) {
	if !e.fromServer && e.reply == nil && r.phase == lockstep.Lobby {
		return // the host was not there yet, or its reply was lost
	}
	c := r.browsers[e.client]
	if c == nil && e.fromServer {
		return
	}
	if c == nil {
		c = r.newBrowser(e)
	}
	if !e.fromServer {
		r.do(e, c, func() { r.send(c, messageOf(e), e.at.Packet) })
		return
	}
	if r.options.targeted() {
		note(&r.session.Unchecked, "the host's name")
	} else if r.options.Server.HostName == "" {
		note(&r.session.Taken, "the host's name")
	}
	r.expect(e, c, &answer{message: messageOf(e)})
}

func (r *matchReplay) newBrowser(e *event) *client {
	c := r.newClient("the browser at "+e.client.String(), r.session)
	r.browsers[e.client] = c
	c.receive = func(data []byte) {
		got, reply := message{&garbageLayout, slices.Clone(data)}, postal.Discovery{}
		if reply.Decode(data) == nil {
			got.layout = reply.Layout()
		}
		r.arrive(c, got)
	}
	c.compare = func(want, got message) []Difference { return compareFields(want, got, r.adjuster(nil, want)) }
	r.add(e, nil, &step{act: func() error {
		return r.dial(c, false, e.client, netip.AddrPortFrom(r.engine.server.Addr(), r.engine.server.Port()+postal.HostPortOffset))
	}})
	return c
}

func (r *matchReplay) scriptGuest(g *guest, e *event, index int) {
	sent := controlOf(e)
	switch {
	case e.kind == openEvent:
		r.connect(g, e)
		return
	case e.kind == closeEvent:
		r.scriptClose(g, e)
		return
	case sent.Type == postal.JoinReq:
		r.beforeJoin(g, e, index)
	case sent.Type == postal.ChatReq:
		r.oweChat(sent.Text, sent.Mask)
	case sent.Type == postal.ChangeReq:
		r.owe(postal.Changed, fmt.Sprint(g.id), nil)
		g.changes = append(g.changes, sent.Name)
	case sent.Type == postal.ReadyRealm && g == r.own:
		r.syncAtHalt(e)
	case sent.Type == postal.BadRealm:
		r.owe(postal.AbortGame, "", nil)
	case sent.Type == postal.DropReq, sent.Type == postal.Logout, sent.Type == 0:
		if r.beforeLeave(g, e, index); r.abrupt {
			return
		}
	case g == r.own && (sent.Type == postal.DropAck || sent.Type == postal.InputData):
		return // the built-in player works these out
	}
	if g.absent() {
		return
	}
	sending := r.do(e, g.client, func() { g.sendRecorded(e) })
	if g.sent[e.at.Packet] = sending; sent.Type == postal.ReadyRealm || sent.Type == postal.DropAck {
		r.lastReady = sending
	}
}

// scriptClose holds back the close of a player who has not asked to leave. The
// game's server overlooks it, and ours would drop the player at once.
func (r *matchReplay) scriptClose(g *guest, e *event) {
	if g.closed {
		return
	}
	if g.closed = true; g.id >= 0 && r.present[g.id] == g && !g.leaving && r.phase != lockstep.Ended {
		note(&r.session.KnownBugs, fmt.Sprintf("the server does not notice a closed connection, so %s's close is held back until a kick", g.name))
		r.do(e, nil, func() { g.lenient = true })
		g.held = true
		return
	}
	r.hangUpGuest(g, e)
}

func (r *matchReplay) hangUpGuest(g *guest, e *event) {
	if g.id >= 0 && !g.joins && !g.leaving {
		r.occupied[g.id] = false
	}
	if g != r.own {
		r.lastClose = r.do(e, g.client, func() { r.hangUp(g.client) })
	}
}

func (r *matchReplay) scriptServer(g *guest, e *event, index int) {
	told := controlOf(e)
	if e.kind == closeEvent {
		// After an abort, who closes first is up to the programs.
		if !g.closed && g != r.own && r.phase != lockstep.Ended && g.leaving {
			r.expect(e, g.client, &answer{})
		}
		if !g.closed && (g.leaving || r.phase == lockstep.Ended) {
			g.closed = true
			r.hangUpGuest(g, e)
		}
		return
	}
	a := &answer{message: messageOf(e), cause: g.sent[e.request]}
	if !r.explain(g, told, a, e, index) || g.absent() || g.closed || r.abrupt {
		return
	}
	r.expect(e, g.client, a)
	if told.Type == postal.LoginAccept {
		r.releaseSeats(e)
	} else if told.Type == postal.StartRealm {
		r.resumeAfterDrop(e)
	}
}
