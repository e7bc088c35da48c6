package postaltrack

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// malformedLayout is for datagrams whose header cannot be trusted.
var malformedLayout = field.Undecoded(new(postal.Discovery).Layout().Prefix)

// discoveryMagic starts every discovery datagram, and is the whole of a BROWSE.
var discoveryMagic = new(postal.Discovery).Append(nil)

// peerSubject keeps a player's malformed datagrams apart from a connection's messages.
func peerSubject(id int) uint64 { return 1<<63 | uint64(id) }

// peerFault names the first field of a player's datagram that is wrong.
func peerFault(id int, width postal.Width, data []byte, size int) string {
	if len(data) < postal.PeerHeaderSize {
		return fmt.Sprintf("its length is %s, expected at least %d", prose.Count(size, "byte"), postal.PeerHeaderSize)
	}
	if int(data[0]) != id {
		return fmt.Sprintf("sender is %d, expected %d", data[0], id)
	}
	if kind := binary.BigEndian.Uint16(data[3:]); kind > 1 {
		return fmt.Sprintf("kind is %d, expected 0 or 1", kind)
	}
	if !width.Fits(size) {
		return fmt.Sprintf("its length is %d bytes, expected %d and a multiple of %d", size, postal.PeerHeaderSize, width.EntrySize())
	}
	for rest := data[postal.PeerHeaderSize:]; len(rest) >= width.EntrySize(); rest = rest[width.EntrySize():] {
		if input := width.Read(rest); !input.Plausible() {
			return fmt.Sprintf("input is %#x, expected a turn of at most 720 and no unused bit", input)
		}
	}
	return "its entries start later than at byte 9"
}

func (m *Match) reportMalformed(id int, data []byte, size int, at *capture.Moment) {
	if !m.variants.Has(id) && !m.Repeat(report.ProtocolMalformed, peerSubject(id)) {
		m.RaiseAbout(about(id), report.ProtocolMalformed, peerSubject(id), *at, "%s sent a malformed peer datagram: %s",
			capital(m.label(id)), peerFault(id, m.historyOf(id).width, data, size))
	}
}

// takeMalformed takes a datagram between two players that has no valid header.
func (g *Game) takeMalformed(m *Match, from, to int, d *engine.Datagram) {
	if d.Missing > 0 && len(d.Payload) < postal.PeerHeaderSize {
		return
	}
	m.Enter(d.Event)
	m.Touch(&d.Now)
	m.malformed++
	m.Retract(report.CaptureNoPlay, 0)
	m.noteForm(from, false, d.Payload, d.Size(), &d.Now)
	m.reportMalformed(from, d.Payload, d.Size(), &d.Now)
	if g.host.WantsMessages() {
		message := engine.NewMessage(&m.Session, d.Flow, malformedLayout)
		message.From = from
		message.To = to
		g.host.EmitDatagram(message, new(d.Chunk()))
	}
	g.host.Claim(m.ID, d)
}

// claimMalformed takes what is no message, if its two ends show that it should be one.
func (g *Game) claimMalformed(d *engine.Datagram) bool {
	m := g.byAddress[d.Flow.Dst]
	if m == nil || g.byAddress[d.Flow.Src] != m {
		return g.claimMalformedDiscovery(d)
	}
	from, to := d.Flow.Src.Port-m.peerPort(0), d.Flow.Dst.Port-m.peerPort(0)
	if from >= postal.MaxPlayers || to >= postal.MaxPlayers || from == to {
		return false
	}
	g.takeMalformed(m.Match, int(from), int(to), d)
	return true
}

func (g *Game) claimMalformedDiscovery(d *engine.Datagram) bool {
	src, dst := d.Flow.Src, d.Flow.Dst

	var m *routedMatch
	var who, name string
	var size int
	switch {
	case d.Missing > 0:
		return false
	case src.Port == dst.Port+1 && g.browsers[dst] != nil:
		m = g.byServer[capture.Endpoint{IP: src.IP, Port: src.Port - postal.HostPortOffset}]
		who, name, size = "host", "BROWSE_REPLY", replySize
	case src.Port+1 == dst.Port && g.byBase[dst.Port-postal.HostPortOffset] != nil && (g.browsers[src] != nil || bytes.HasPrefix(d.Payload, discoveryMagic)):
		m = g.byBase[dst.Port-postal.HostPortOffset]
		who, name, size = "browser", "BROWSE", browseSize
	default:
		return false
	}
	fault := fmt.Sprintf("its length is %s, expected %d", prose.Count(len(d.Payload), "byte"), size)
	if len(d.Payload) >= len(discoveryMagic) && !bytes.HasPrefix(d.Payload, discoveryMagic) {
		fault = fmt.Sprintf("magic is %#x, expected %#x", d.Payload[:len(discoveryMagic)], discoveryMagic)
	}
	session, raise := &track.Session{Findings: track.Findings{Protocol: report.ProtocolPostal}}, g.host.Raise
	if m != nil {
		m.Enter(d.Event)
		m.Touch(&d.Now)
		g.host.Claim(m.ID, d)
		session, raise = &m.Session, m.Raise
	}
	raise(report.ProtocolMalformed, 1<<62|uint64(src.Port), d.Now, "The %s at %s sent a malformed %s: %s", who, src, name, fault)
	if g.host.WantsMessages() {
		g.host.EmitDatagram(engine.NewMessage(session, d.Flow, malformedLayout), new(d.Chunk()))
	}
	return true
}

// controlFault names a field of a control message that has an impossible value, or is "".
func controlFault(msg *postal.Control) string {
	switch msg.Type {
	case postal.Login, postal.LoginAccept:
		if msg.Magic != postal.Magic {
			return fmt.Sprintf("magic is %#x, expected %#x", msg.Magic, postal.Magic)
		}
	case postal.StartGame:
		if msg.Lag > postal.MaxLag {
			return fmt.Sprintf("lag is %d, expected 0 to %d", msg.Lag, postal.MaxLag)
		}
	case postal.Dropped:
		if msg.ID < postal.MaxPlayers && msg.Context != postal.ContextLobby && msg.Context != postal.ContextGame {
			return fmt.Sprintf("context is %d, expected %d or %d", msg.Context, postal.ContextLobby, postal.ContextGame)
		}
	}
	if msg.ID < postal.MaxPlayers || msg.Type == postal.Chat { // whose sender is garbage
		return ""
	}
	name := "id"
	if msg.Type == postal.StartGame {
		name = "host_id"
	}
	return fmt.Sprintf("%s is %d, expected 0 to %d", name, msg.ID, postal.MaxPlayers-1)
}
