package replay

import (
	"cmp"
	"fmt"
	"net/netip"

	"playtap/dissector/postal"
	"playtap/internal/prose"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// matchReplay is the replay of one POSTAL match.
type matchReplay struct {
	*engine
	session *Session
	member  *member
	whole   *client        // takes the differences that concern no one connection
	host    *lockstep.Host // nil with a target
	hostID  int
	own     *guest // plays the recorded host's connection, or stands in for it
	partial bool   // some players' connections are not in the capture
	conns   map[*event]*guest
	guests  []*guest
	// addresses counts those that JOINED gives for each player.
	addresses map[identity]map[netip.AddrPort]int

	// The recorded server's state, as far as scripting has got.
	ahead         []*event                  // the control events after the current one
	present       [postal.MaxPlayers]*guest // joined, by recorded id
	occupied      [postal.MaxPlayers]bool
	phase         lockstep.Phase
	setup         *postal.Control
	owed          map[debt]int
	lastReady     *step
	lastClose     *step
	holders       []*guest                 // of seats that must not be given out yet
	actions       []string                 // the operator's
	awaited       [postal.Rand + 1]*action // the latest of each type, for a target
	shiftedChange bool                     // the recorded server garbles CHANGED
	browsers      map[netip.AddrPort]*client
	drops

	// The state of the run.
	ids      [postal.MaxPlayers]int    // recorded to actual
	seated   [postal.MaxPlayers]*guest // the latest to connect, by recorded id
	hostName string                    // of the server's own player
	peers
}

func scriptMatch(e *engine) game {
	member := e.group.members[0]
	r := &matchReplay{
		engine: e, member: member, session: member.result, whole: &client{session: member.result}, conns: map[*event]*guest{},
		addresses: map[identity]map[netip.AddrPort]int{}, owed: map[debt]int{}, browsers: map[netip.AddrPort]*client{},
	}
	r.listening = map[netip.AddrPort]bool{}
	for id := range r.ids {
		r.ids[id] = id
	}
	r.survey(withoutPeers(e.group.events))
	r.surveyPeers()
	events := serialise(e.group.events)
	r.ahead = withoutPeers(events)
	r.seatHost(events[0])
	for _, recorded := range events {
		if r.abrupt {
			break
		} else if recorded.peer() {
			r.scriptDatagram(recorded)
			continue
		}
		r.ahead = r.ahead[1:]
		switch g := r.conns[recorded]; {
		case !recorded.tcp:
			r.scriptDiscovery(recorded)
		case g == nil:
		case recorded.fromServer:
			r.scriptServer(g, recorded)
		default:
			r.scriptGuest(g, recorded)
		}
	}
	r.syncAtEnd(events[len(events)-1])
	if len(r.actions) > 0 {
		note(&r.session.Taken, "the operator's "+prose.List(r.actions))
	}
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
	clear(r.listening)
	return r.host, r.host.Address
}

func (r *matchReplay) scriptGuest(g *guest, e *event) {
	sent := controlOf(e)
	switch {
	case e.kind == openEvent:
		r.connect(g, e)
		return
	case e.kind == closeEvent:
		r.scriptClose(g, e)
		return
	case sent.Type == postal.JoinReq:
		r.beforeJoin(g, e)
	case sent.Type == postal.ChatReq:
		r.oweChat(sent.Text, sent.Mask)
	case sent.Type == postal.ChangeReq:
		r.owe(postal.Changed, fmt.Sprint(g.id), nil)
		g.changes = append(g.changes, sent.Name)
	case sent.Type == postal.ReadyRealm && g == r.own:
		r.syncAtHalt(e)
	case sent.Type == postal.BadRealm:
		r.owe(postal.AbortGame, "", nil)
	case leaves(sent):
		r.beforeLeave(g, e)
		if r.abrupt {
			return
		}
	case g == r.own && (sent.Type == postal.DropAck || sent.Type == postal.InputData):
		return // the built-in player works these out
	case sent.Type == postal.DropAck:
		r.queueNextLeaver(e)
		if g == r.nextLeaver && !r.recovering {
			return // the built-in player is quick, so this could end the drop too soon
		}
	case sent.Type == postal.InputData:
		r.queueNextLeaver(e)
	}
	if g.absent() {
		return
	}
	sending := r.do(e, g.client, func() { g.sendRecorded(e) })
	g.sent[e.at.Packet] = sending
	if sent.Type == postal.ReadyRealm || sent.Type == postal.DropAck {
		r.lastReady = sending
	}
}

// scriptClose holds back the close of a player who has not asked to leave. The
// game's server overlooks it, and ours would drop the player at once.
func (r *matchReplay) scriptClose(g *guest, e *event) {
	if g.closed {
		return
	}
	g.closed = true
	if r.isPresent(g) && !g.leaving && r.phase != lockstep.Ended {
		note(&r.session.KnownBugs, "a closed connection goes unnoticed, so "+g.name+"'s close is held back until the drop")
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

func (r *matchReplay) scriptServer(g *guest, e *event) {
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
	if !r.explain(g, told, a, e) || g.absent() || g.closed || r.abrupt {
		return
	}
	r.expect(e, g.client, a)
	if told.Type == postal.LoginAccept {
		r.releaseSeats(e)
	} else if told.Type == postal.StartRealm {
		r.resumeAfterDrop(e)
	}
}

func (r *matchReplay) isPresent(g *guest) bool { return g.id >= 0 && r.present[g.id] == g }
