package postaltrack

import (
	"cmp"
	"maps"
	"slices"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// maxPerMatch bounds the addresses and flows that are remembered for one match,
// far above the 16 and 240 of a full one.
const maxPerMatch = 1024

// Game recognises POSTAL's traffic in one analysis, and finds each packet's match.
type Game struct {
	host      *engine.Host
	onPulse   func(session int, pulse *report.Pulse)
	byServer  map[capture.Endpoint]*routedMatch
	byAddress map[capture.Endpoint]*routedMatch // the players' UDP endpoints
	byBase    map[uint16]*routedMatch           // the latest
	browsers  map[capture.Endpoint]*browser
	unheard   map[uint16]*browses // BROWSEs on base ports that have no host yet
	suspects  engine.Cache[capture.Endpoint, *suspect]
	// suspectBytes is the size of the datagrams that suspects hold.
	suspectBytes int
	// thorough turns off the shortcut for steady links, for the test that checks it.
	thorough bool
}

// NewGame returns the game. onPulse may be nil.
func NewGame(host *engine.Host, onPulse func(session int, pulse *report.Pulse)) *Game {
	return &Game{
		host:      host,
		onPulse:   onPulse,
		byServer:  map[capture.Endpoint]*routedMatch{},
		byAddress: map[capture.Endpoint]*routedMatch{},
		byBase:    map[uint16]*routedMatch{},
		browsers:  map[capture.Endpoint]*browser{},
		unheard:   map[uint16]*browses{},
	}
}

// ClaimDatagram implements [engine.Game].
func (g *Game) ClaimDatagram(d *engine.Datagram) bool {
	var header postal.PeerHeader
	if header.Decode(d.Payload) == nil {
		return g.claimPeer(&header, d) || g.claimMalformed(d)
	}
	return g.claimDiscovery(d) || g.claimMalformed(d)
}

// Finish implements [engine.Game].
func (g *Game) Finish(event track.Event) {
	g.finishSuspects(event)
	g.finishBrowsers(event)
}

// routedMatch is a match with the table entries that lead to it.
type routedMatch struct {
	*Match
	game      *Game
	addresses []capture.Endpoint
	routes    []capture.Flow
	streams   map[*engine.Conn]struct{}
	done      bool
}

func (g *Game) newMatch(base uint16, first capture.Moment, event track.Event) *routedMatch {
	common, admitted := g.host.Admit(report.ProtocolPostal, first, event)
	if !admitted {
		return nil
	}
	m := &routedMatch{Match: New(g.host, common, base), game: g, streams: map[*engine.Conn]struct{}{}}
	m.OnAddress = func(endpoint capture.Endpoint) { g.addAddress(m, endpoint) }
	m.onPulse = g.onPulse
	g.host.Watch(m, func() { g.releaseMatch(m) })
	g.byBase[base] = m
	g.adoptUnheard(m, event)
	return m
}

// pruneStreams now and then forgets closed connections, which leave the engine's
// tables by themselves.
func (m *routedMatch) pruneStreams() {
	if len(m.streams)%maxPerMatch == 0 {
		maps.DeleteFunc(m.streams, func(c *engine.Conn, _ struct{}) bool { return c.Closed() })
	}
}

func (g *Game) releaseMatch(m *routedMatch) {
	m.done = true
	byPacket := func(a, b *engine.Conn) int { return cmp.Compare(a.First.Packet, b.First.Packet) }
	for _, c := range slices.SortedFunc(maps.Keys(m.streams), byPacket) {
		g.host.Forget(c)
	}
	g.vacate(m)
}

// vacate frees a match's addresses for another.
func (g *Game) vacate(m *routedMatch) {
	g.dropRoutes(m)
	for _, endpoint := range m.addresses {
		forget(g.byAddress, endpoint, m)
	}
	forget(g.byServer, m.Server, m)
	forget(g.byBase, m.Base, m)
}

// forget removes an entry unless a later match has taken it over.
func forget[K comparable](table map[K]*routedMatch, key K, m *routedMatch) {
	if table[key] == m {
		delete(table, key)
	}
}

func (g *Game) setServer(m *routedMatch, server capture.Endpoint) {
	if m.Server != server {
		// The host is a player too, and the first to connect.
		g.addAddress(m, capture.Endpoint{IP: server.IP, Port: m.Base + postal.PeerPortOffset})
	}
	m.Server, g.byServer[server] = server, m
}

// matchOfHost finds the match that a host runs, also if only its peer datagrams
// have been seen.
func (g *Game) matchOfHost(server capture.Endpoint, event track.Event) *routedMatch {
	if m := g.byServer[server]; m != nil {
		return m
	}
	if m := g.matchOfConn(capture.Flow{Src: server, Dst: server}); m != nil && m.Playing(event) {
		return m
	}
	return nil
}

func (g *Game) addAddress(m *routedMatch, endpoint capture.Endpoint) {
	previous := g.byAddress[endpoint]
	if previous == m {
		return
	}
	if previous != nil {
		g.dropRoutes(previous)
	}
	if len(m.addresses) == maxPerMatch {
		forget(g.byAddress, m.addresses[0], m)
		m.addresses = slices.Delete(m.addresses, 0, 1)
	}
	g.byAddress[endpoint], m.addresses = m, append(m.addresses, endpoint)
}

// dropRoutes makes each of a match's flows find its match afresh.
func (g *Game) dropRoutes(m *routedMatch) {
	for _, flow := range m.routes {
		if link, routed := g.host.Route(flow).(*Link); routed && link.Match == m.Match {
			g.host.RemoveRoute(flow)
		}
	}
	m.routes = nil
}

// matchOfConn finds the match of a connection from client to server whose start
// is missing: the host's port is the base of its players' ports.
func (g *Game) matchOfConn(flow capture.Flow) *routedMatch {
	if m := g.byServer[flow.Dst]; m != nil {
		return m
	}
	if g.byBase[flow.Dst.Port] == nil {
		return nil
	}
	for id := range uint16(postal.MaxPlayers) {
		for _, ip := range [][16]byte{flow.Src.IP, flow.Dst.IP} {
			m := g.byAddress[capture.Endpoint{IP: ip, Port: flow.Dst.Port + postal.PeerPortOffset + id}]
			if m != nil && m.Base == flow.Dst.Port && m.Server == (capture.Endpoint{}) {
				return m
			}
		}
	}
	return nil
}
