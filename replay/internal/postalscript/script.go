package postalscript

import (
	"cmp"
	"fmt"
	"net/netip"

	"playtap/dissector/postal"
	"playtap/internal/prose"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// writer goes through a match's events, and gives each to the part that scripts it.
type writer struct {
	*match
	state     *serverState
	pacer     *pacer
	operator  *operator
	seating   *seating
	drops     *drops
	discovery *discovery
	loaded    bool // the latest START_REALM ends the loading of a level, and no drop
}

func newWriter(m *match) *writer {
	w := &writer{match: m, state: &serverState{owed: map[debt]int{}}}
	w.pacer = &pacer{match: m, state: w.state}
	w.operator = &operator{match: m, state: w.state, pacer: w.pacer}
	w.seating = &seating{match: m, state: w.state, operator: w.operator}
	w.drops = &drops{match: m, state: w.state, pacer: w.pacer, operator: w.operator, seating: w.seating}
	w.discovery = &discovery{match: m, state: w.state, browsers: map[netip.AddrPort]*script.Client{}}
	return w
}

func (w *writer) write(events []*script.Event) {
	w.state.ahead = withoutPeers(events)
	w.seating.seatHost(events[0])
	for _, recorded := range events {
		if w.Abrupt {
			break
		}
		if recorded.Peer() {
			w.pacer.scriptDatagram(recorded)
			continue
		}
		w.state.ahead = w.state.ahead[1:]
		switch g := w.conns[recorded]; {
		case !recorded.TCP:
			w.discovery.scriptDiscovery(recorded)
		case g == nil:
		case recorded.FromServer:
			w.scriptServer(g, recorded)
		default:
			w.scriptGuest(g, recorded)
		}
	}
	w.pacer.syncAtEnd(events[len(events)-1])
	if len(w.operator.actions) > 0 {
		script.Note(&w.outcome.Taken, "the operator's "+prose.List(w.operator.actions))
	}
}

func (w *writer) newServer(listen netip.AddrPort) script.Server {
	player := lockstep.PlayerConfig{Manual: true, FrameTime: -1, Width: w.peers.width, Input: w.peers.hostInput, OnFrame: w.peers.checkFrame}
	if w.own != nil {
		player.OnMessage = w.own.receiveOwn
		if !w.Options.RealTime() {
			player.From = w.own.address.Addr()
		}
	}
	// Timeouts show in the recording as kicks, and are replayed as such.
	w.host = lockstep.NewHost(lockstep.HostConfig{
		Listen: listen, Name: cmp.Or(w.settings.HostName, w.member.HostName), Player: player, RecoverInputs: true, Timeout: -1,
	})
	w.host.Player().Limit(w.pacer.nextLimit())
	clear(w.peers.listening)
	return watchedHost{w.host, w.peers}
}

func (w *writer) scriptGuest(g *guest, e *script.Event) {
	sent := controlOf(e)
	switch {
	case e.Kind == script.OpenEvent:
		w.seating.connect(g, e)
		return
	case e.Kind == script.CloseEvent:
		w.seating.scriptClose(g, e)
		return
	case sent.Type == postal.JoinReq:
		w.seating.beforeJoin(g, e)
	case sent.Type == postal.ChatReq:
		w.state.oweChat(sent.Text, sent.Mask)
	case sent.Type == postal.ChangeReq:
		w.state.owe(postal.Changed, fmt.Sprint(g.id), nil)
		g.changes = append(g.changes, sent.Name)
	case sent.Type == postal.ReadyRealm && g == w.own:
		w.pacer.syncAtHalt(e)
	case sent.Type == postal.BadRealm:
		w.state.owe(postal.AbortGame, "", nil)
	case leaves(sent):
		w.drops.beforeLeave(g, e)
		if w.Abrupt {
			return
		}
	case g == w.own && (sent.Type == postal.DropAck || sent.Type == postal.InputData):
		return // the built-in player works these out
	case sent.Type == postal.DropAck:
		w.drops.queueNextLeaver(e)
		if g == w.drops.nextLeaver && !w.drops.recovering {
			return // the built-in player is quick, so this could end the drop too soon
		}
	case sent.Type == postal.InputData:
		w.drops.queueNextLeaver(e)
	}
	if g.absent() {
		return
	}
	sending := w.Do(e, g.Client, func() { g.sendRecorded(e) })
	g.sent[e.At.Packet] = sending
	if sent.Type == postal.ReadyRealm || sent.Type == postal.DropAck {
		w.state.lastReady = sending
	}
}

func (w *writer) scriptServer(g *guest, e *script.Event) {
	told := controlOf(e)
	if e.Kind == script.CloseEvent {
		// After an abort, who closes first is up to the programs.
		if !g.closed && g != w.own && w.state.phase != lockstep.Ended && g.leaving {
			w.Expect(e, g.Client, &script.Answer{})
		}
		if !g.closed && (g.leaving || w.state.phase == lockstep.Ended) {
			g.closed = true
			w.seating.hangUpGuest(g, e)
		}
		return
	}
	a := &script.Answer{Message: script.MessageOf(e), Cause: g.sent[e.Request]}
	if !w.explain(g, told, a, e) || g.absent() || g.closed || w.Abrupt {
		return
	}
	w.Expect(e, g.Client, a)
	if told.Type == postal.LoginAccept {
		w.seating.releaseSeats(e)
	} else if told.Type == postal.StartRealm {
		w.pacer.resumeAfterDrop(e)
	}
}
