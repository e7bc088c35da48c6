package postaltrack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

type player struct {
	report.Player
	pings *track.RoundTrips
}

type roster struct {
	players []*player                  // each distinct id and name
	owners  [postal.MaxPlayers]*player // the latest of each id
	// addresses holds each id's IP, from JOINED or from its datagrams.
	addresses [postal.MaxPlayers][16]byte
	known     players.Set // named in JOINED or seen in a datagram
	gone      players.Set
	asked     players.Set // asked to leave
	dropped   players.Set // ever named in DROPPED
	drops     []report.Drop
	handovers []report.Handover
	admitted  [postal.MaxPlayers]int64 // the packet of each id's LOGIN_ACCEPT, until its JOINED
	host      int
}

// present are the players who are in the match now.
func (r *roster) present() players.Set { return r.known &^ r.gone }

func (m *Match) shareRoster() {
	for _, p := range m.running() {
		p.watch.Players = m.roster.present()
	}
}

// label is the player's name, or "player N".
func (m *Match) label(id int) string {
	if owner := m.roster.owners[id]; owner != nil {
		return owner.Label()
	}
	return (&report.Player{ID: id}).Label()
}

func (m *Match) labels(set players.Set) (labels []string) {
	for _, id := range set.IDs() {
		labels = append(labels, m.label(id))
	}
	return labels
}

// capital starts a sentence with a label, and leaves real names as they are.
func capital(label string) string {
	if number, unnamed := strings.CutPrefix(label, "player "); unnamed {
		return "Player " + number
	}
	return label
}

func (m *Match) join(msg *postal.Control, at capture.Moment) {
	r, id := &m.roster, int(msg.ID)
	index := slices.IndexFunc(r.players, func(p *player) bool { return p.ID == id && p.Name == msg.Name })
	if index >= 0 && r.owners[id] == r.players[index] && !r.gone.Has(id) {
		return // every player is told
	}
	if former := r.owners[id]; former != nil && former.Name != msg.Name && len(r.handovers) < track.MaxEvents {
		r.handovers = append(r.handovers, report.Handover{Packet: cmp.Or(r.admitted[id], at.Packet), ID: id, Name: msg.Name})
	}
	r.admitted[id] = 0
	if index >= 0 {
		r.owners[id] = r.players[index]
	} else {
		r.owners[id] = &player{Player: report.Player{
			ID: id, Name: msg.Name, Address: msg.Address.String(), Color: postal.ColorName(msg.Color),
			Bandwidth: msg.Bandwidth.Name(), BandwidthLimit: msg.Bandwidth.BytesPerSecond(),
		}}
		r.tellApart(r.owners[id])
		if len(r.players) == track.MaxEvents {
			m.Limit(track.LimitPlayers, at, track.MaxEvents, "players")
		} else {
			r.players = append(r.players, r.owners[id])
		}
	}
	r.known = r.known | 1<<id
	r.gone = r.gone &^ (1 << id)
	r.asked = r.asked &^ (1 << id)
	m.shareRoster()
	endpoint := capture.EndpointOf(msg.Address)
	r.addresses[id] = endpoint.IP
	m.OnAddress(endpoint)
}

// glance is how many characters of a name a narrow column shows.
const glance = 10

// tellApart puts the id before names that look the same at a glance. It goes in
// front, where no clipping takes it away.
func (r *roster) tellApart(newcomer *player) {
	look := lookOf(newcomer.Name)
	for _, other := range r.players {
		if strings.EqualFold(lookOf(other.Name), look) {
			for _, p := range []*player{other, newcomer} {
				p.Alias = fmt.Sprintf("#%d %s", p.ID, p.Name)
			}
		}
	}
}

func lookOf(name string) string {
	name = strings.TrimSpace(name)
	count := 0
	for offset := range name {
		if count == glance {
			return name[:offset]
		}
		count++
	}
	return name
}

// leave reports whether the DROPPED is news, and not another player's copy.
func (m *Match) leave(msg *postal.Control, at capture.Moment) bool {
	r, id := &m.roster, int(msg.ID)
	if r.gone.Has(id) {
		return false
	}
	r.gone, r.dropped = r.gone|1<<id, r.dropped|1<<id
	m.shareRoster()
	drop := report.Drop{Packet: at.Packet, Time: track.TimeOf(at), Player: id, InGame: msg.Context != postal.ContextLobby}
	if owner := r.owners[id]; owner != nil {
		drop.Name = owner.Name
	}
	if r.asked.Has(id) {
		drop.Asked = new(true)
	}
	for _, conn := range m.conns {
		if conn.id == id {
			drop.Asked = new(conn.asked)
		}
		// A connection that was first seen midway may be the leaver's.
		conn.leaving = conn.leaving || conn.id == id || conn.id < 0
	}
	if len(r.drops) == track.MaxEvents {
		m.Limit(track.LimitDrops, at, track.MaxEvents, "drops")
	} else {
		r.drops = append(r.drops, drop)
	}
	return true
}

func (r *roster) noteAdmitted(id int, at capture.Moment) {
	if id >= 0 && id < postal.MaxPlayers {
		r.admitted[id] = at.Packet
	}
}

func (r *roster) noteAsked(id int) {
	if id >= 0 && r.known.Has(id) {
		r.asked |= 1 << id
	}
}

// rename goes by CHANGE_REQ, because the game garbles the name in CHANGED.
func (r *roster) rename(id int, name string) {
	if id >= 0 && r.owners[id] != nil && r.owners[id].Name != name {
		r.owners[id].RenamedTo = name
	}
}

func (r *roster) notePings(id int, trips *track.RoundTrips) {
	if id >= 0 && r.owners[id] != nil {
		r.owners[id].pings = trips
	}
}

// soleOwnerAt is the id of the one player at an address, or -1.
func (r *roster) soleOwnerAt(ip [16]byte) int {
	if id := slices.Index(r.addresses[:], ip); id >= 0 && !slices.Contains(r.addresses[id+1:], ip) {
		return id
	}
	return -1
}

func (m *Match) reportRoster(out *report.Postal) {
	r := &m.roster
	out.Players = []report.Player{}
	for _, p := range r.players {
		listed := p.Player
		listed.Host = p.ID == r.host && p == r.owners[p.ID]
		if p.pings != nil {
			listed.Ping = new(p.pings.Report())
		}
		out.Players = append(out.Players, listed)
	}
	for _, id := range r.known.IDs() {
		if r.owners[id] == nil {
			address := capture.Endpoint{IP: r.addresses[id], Port: m.peerPort(id)}
			out.Players = append(out.Players, report.Player{ID: id, Address: address.String(), Host: id == r.host})
		}
	}
	slices.SortStableFunc(out.Players, func(a, b report.Player) int { return cmp.Compare(a.ID, b.ID) })
	out.Handovers = slices.Clone(r.handovers)
	out.Dropped, out.Drops = track.Listed(r.dropped.IDs()), track.Listed(r.drops)
}
