package postalrules

import (
	"fmt"
	"net/netip"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

// mirror is a guest's part in the game. It gives the host's own player that
// player's inputs back as its own, which suits any input width, lag and pace.
type mirror struct {
	socket *check.Conn // nil if the port is taken
	latest postal.Peer
	frames int64 // how many it has given inputs for
}

func (s *session) listen(g *guest) {
	port := s.Server.Port() + postal.PeerPortOffset + uint16(g.id)
	socket, err := s.ListenUDP(netip.AddrPortFrom(g.Path.Local.Addr(), port), func(from netip.AddrPort, data []byte) {
		if from.Addr() == s.Server.Addr() || from.Addr() == g.Path.Local.Addr() {
			s.reflect(g, data)
		}
	})
	if g.mirror.socket = socket; err != nil {
		s.Note("A player cannot play, so the host's own will stall: %v.", err)
	}
}

func (s *session) reflect(g *guest, data []byte) {
	var heard postal.Peer
	if heard.Decode(data, postal.GuessWidth(data)) != nil || heard.Sender >= postal.MaxPlayers || s.any(func(own *guest) bool { return own.id == heard.Sender }) {
		return
	}
	if g.start != nil && !s.announced[heard.Sender] {
		s.present[heard.Sender], s.announced[heard.Sender] = true, true
		if s.Due(joinedRoster) {
			s.Fail(joinedRoster, g.request.exhibit("from %v", g), check.Exhibit{Text: fmt.Sprintf("no JOINED for player %d, but a datagram from it", heard.Sender), Bytes: data})
		}
	}
	m, near := &g.mirror, max(s.hostFrame, 0)
	frames := heard.First.Unwrap(near) + int64(len(heard.Entries))
	if s.hostFrame = near; heard.Request {
		s.hostFrame = max(near, heard.Wanted.Unwrap(near))
	} else if g.start != nil && len(heard.Entries) > 0 {
		s.hostFrame = max(near, frames-1-s.lag) // inputs are made at most the lag ahead
	}
	if m.frames <= s.frameLimit && frames >= m.frames {
		m.latest.First, m.latest.Width, m.latest.Entries, m.frames = heard.First, heard.Width, heard.Entries, frames
	} else if !heard.Request {
		return
	}
	m.latest.Sender = g.id
	m.latest.ID++
	m.socket.SendTo(s.Server.Port()+postal.PeerPortOffset+uint16(heard.Sender), m.latest.Append(nil))
}
