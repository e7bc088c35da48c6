package dissector

import (
	"cmp"
	"maps"
	"slices"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// maxPerMatch bounds the addresses and flows that are remembered for one match,
// far above the 16 and 240 of a full one.
const maxPerMatch = 1024

// match is a POSTAL match with the table entries that lead to it.
type match struct {
	*postaltrack.Match
	addresses []capture.Endpoint
	routes    []capture.Flow
	conns     map[*conn]struct{}
	done      bool
}

type matchState struct {
	byServer  map[capture.Endpoint]*match
	byAddress map[capture.Endpoint]*match // the players' UDP endpoints
	byBase    map[uint16]*match           // the latest
	browsers  map[capture.Endpoint]*browser
	unheard   map[uint16]*browses // BROWSEs on base ports that have no host yet
	suspects  fading[capture.Endpoint, *suspect]
	// suspectBytes is the size of the datagrams that suspects hold.
	suspectBytes int
	control      postal.Control
}

func newMatchState() matchState {
	return matchState{
		byServer: map[capture.Endpoint]*match{}, byAddress: map[capture.Endpoint]*match{}, byBase: map[uint16]*match{},
		browsers: map[capture.Endpoint]*browser{}, unheard: map[uint16]*browses{},
	}
}

func (a *Analyzer) newMatch(base uint16, first capture.Moment) *match {
	common, ok := a.admit(report.ProtocolPostal, first)
	if !ok {
		return nil
	}
	m := &match{Match: postaltrack.New(common, base), conns: map[*conn]struct{}{}}
	m.OnAddress = func(endpoint capture.Endpoint) { a.addAddress(m, endpoint) }
	a.watch(m, func() { a.releaseMatch(m) })
	a.matches.byBase[base] = m
	a.adoptUnheard(m)
	return m
}

// pruneConns now and then forgets closed connections, which leave the
// analyzer's tables by themselves.
func (m *match) pruneConns() {
	if len(m.conns)%maxPerMatch == 0 {
		maps.DeleteFunc(m.conns, func(c *conn, _ struct{}) bool { return c.closed[0] || c.closed[1] })
	}
}

func (a *Analyzer) releaseMatch(m *match) {
	m.done = true
	for _, c := range slices.SortedFunc(maps.Keys(m.conns), func(a, b *conn) int { return cmp.Compare(a.first.Packet, b.first.Packet) }) {
		a.forgetConn(c)
	}
	a.vacate(m)
}

// vacate frees a match's addresses for another.
func (a *Analyzer) vacate(m *match) {
	state := &a.matches
	a.dropRoutes(m)
	for _, endpoint := range m.addresses {
		forget(state.byAddress, endpoint, m)
	}
	forget(state.byServer, m.Server, m)
	forget(state.byBase, m.Base, m)
}

// forget removes an entry unless a later match has taken it over.
func forget[K comparable](table map[K]*match, key K, m *match) {
	if table[key] == m {
		delete(table, key)
	}
}

func (a *Analyzer) setServer(m *match, server capture.Endpoint) {
	if m.Server != server {
		// The host is a player too, and the first to connect.
		a.addAddress(m, capture.Endpoint{IP: server.IP, Port: m.Base + postal.PeerPortOffset})
	}
	m.Server, a.matches.byServer[server] = server, m
}

// matchOfHost finds the match that a host runs, also if only its peer datagrams
// have been seen.
func (a *Analyzer) matchOfHost(server capture.Endpoint) *match {
	if m := a.matches.byServer[server]; m != nil {
		return m
	}
	if m := a.matchOfConn(capture.Flow{Src: server, Dst: server}); m != nil && m.Playing() {
		return m
	}
	return nil
}

func (a *Analyzer) addAddress(m *match, endpoint capture.Endpoint) {
	previous := a.matches.byAddress[endpoint]
	if previous == m {
		return
	}
	if previous != nil {
		a.dropRoutes(previous)
	}
	if len(m.addresses) == maxPerMatch {
		forget(a.matches.byAddress, m.addresses[0], m)
		m.addresses = slices.Delete(m.addresses, 0, 1)
	}
	a.matches.byAddress[endpoint], m.addresses = m, append(m.addresses, endpoint)
}

// dropRoutes makes each of a match's flows find its match afresh.
func (a *Analyzer) dropRoutes(m *match) {
	for _, flow := range m.routes {
		if link := a.udp.get(&flow).link; link != nil && link.Match == m.Match {
			a.removeRoute(flow)
		}
	}
	m.routes = nil
}

// matchOfConn finds the match of a connection from client to server whose start
// is missing: the host's port is the base of its players' ports.
func (a *Analyzer) matchOfConn(flow capture.Flow) *match {
	if m := a.matches.byServer[flow.Dst]; m != nil {
		return m
	}
	if a.matches.byBase[flow.Dst.Port] == nil {
		return nil
	}
	for id := range uint16(postal.MaxPlayers) {
		for _, ip := range [][16]byte{flow.Src.IP, flow.Dst.IP} {
			m := a.matches.byAddress[capture.Endpoint{IP: ip, Port: flow.Dst.Port + postal.PeerPortOffset + id}]
			if m != nil && m.Base == flow.Dst.Port && m.Server == (capture.Endpoint{}) {
				return m
			}
		}
	}
	return nil
}

func (a *Analyzer) finishMatches() {
	a.finishSuspects()
	a.finishBrowsers()
}
