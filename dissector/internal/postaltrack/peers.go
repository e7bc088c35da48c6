package postaltrack

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

const (
	// proofDatagrams is how many consistent datagrams make a match when nothing
	// else shows one. They have no magic number.
	proofDatagrams = 3
	// suspectWindow is how far apart they may be.
	suspectWindow   = 5 * time.Second
	maxSuspectBytes = 4 << 20
)

// suspect is an endpoint whose datagrams look like a player's in no known match.
type suspect struct{ datagrams []heldDatagram }

type heldDatagram struct {
	header  postal.PeerHeader
	flow    capture.Flow
	chunk   capture.Chunk
	packets []int64
	drops   uint32 // the capture's, at that time
	journey *capture.Journey
}

// baseOf derives the base port from a datagram's ports, if they fit its sender.
func baseOf(header *postal.PeerHeader, flow capture.Flow) (base uint16, ok bool) {
	derived := int(flow.Src.Port) - postal.PeerPortOffset - int(header.Sender)
	to := int(flow.Dst.Port) - postal.PeerPortOffset - derived
	return uint16(derived), derived > 0 && to >= 0 && to < postal.MaxPlayers && to != int(header.Sender)
}

func plausiblePeer(header *postal.PeerHeader, chunk *capture.Chunk) bool {
	size := len(chunk.Data) + int(chunk.Sliced)
	if !header.Request && header.Wanted != 0 || size > postal.PeerHeaderSize+postal.MaxEntries*postal.Wide.EntrySize() {
		return false
	}
	return fitsSomeWidth(chunk.Data, size)
}

// holdsInputs rules out a counter followed by zeros: even an idle player's
// entries are not zero.
func holdsInputs(chunk *capture.Chunk) bool {
	entries := chunk.Data[postal.PeerHeaderSize:]
	return len(bytes.TrimLeft(entries, "\x00")) > 0 || chunk.Sliced > 0 && len(entries) < postal.Wide.EntrySize()
}

// matchOfPeer finds a datagram's match by either end. A NAT may have changed the
// source port, which the game does not look at.
func (g *Game) matchOfPeer(d *heldDatagram) *routedMatch {
	base, portsFit := baseOf(&d.header, d.flow)
	var found *routedMatch
	if m := g.byAddress[d.flow.Dst]; m != nil {
		to := int(d.flow.Dst.Port) - postal.PeerPortOffset - int(m.Base)
		if portsFit && base == m.Base || to >= 0 && to < postal.MaxPlayers && to != int(d.header.Sender) && plausiblePeer(&d.header, &d.chunk) {
			found = m
		}
	}
	if m := g.byAddress[d.flow.Src]; m != nil && portsFit && base == m.Base && (found == nil || m.ID > found.ID) {
		found = m
	}
	return found
}

// Datagram implements [engine.Route].
func (l *Link) Datagram(d *engine.Datagram) {
	g := l.routed.game
	l.Match.Enter(d.Event)
	var header postal.PeerHeader
	switch {
	case header.Decode(d.Payload) != nil:
		g.takeMalformed(l.Match, l.From(), l.to, d)
	case l.From() != int(header.Sender):
		// A NAT may give one player's port to another, but makes no new player.
		unknown := l.Match.course.lagKnown() && !l.Match.roster.known.Has(int(header.Sender))
		if unknown || !g.claimPeer(&header, d) {
			g.takeMalformed(l.Match, l.From(), l.to, d)
		}
	case header.First == 0 && l.startsRematch(&header, d.Now.Clock):
		g.vacate(l.routed)
		g.claimPeer(&header, d)
	default:
		result := l.takeSighted(&header, d.Payload, d.Size(), &d.Now, d.Journey())
		if g.host.WantsMessages() {
			g.emitPeer(l, &header, result, d.Flow, new(d.Chunk()))
		}
		g.host.Claim(l.Match.ID, d)
	}
}

// claimPeer takes the first datagram of a flow, if it can be a player's.
func (g *Game) claimPeer(header *postal.PeerHeader, first *engine.Datagram) bool {
	d := heldDatagram{header: *header, flow: first.Flow, chunk: first.Chunk(), drops: first.Drops, journey: first.Journey()}
	m := g.matchOfPeer(&d)
	base, portsFit := baseOf(header, d.flow)
	if m == nil && !(portsFit && plausiblePeer(header, &d.chunk)) {
		return false
	}
	d.packets = g.host.PacketsOf(first)
	if m == nil && g.holdSuspect(d) {
		m = g.newMatch(base, d.chunk.At, first.Event)
	}
	if m != nil {
		g.replaySuspects(m, d, first.Event)
	}
	return m != nil
}

// holdSuspect keeps a datagram, or reports that it completes the proof.
func (g *Game) holdSuspect(d heldDatagram) (proved bool) {
	s, _ := g.suspects.Get(d.flow.Src)
	if s == nil {
		s = new(suspect)
		g.suspects.Set(d.flow.Src, s, g.releaseSuspect)
	}
	if n := len(s.datagrams); n > 0 && !continues(&s.datagrams[n-1], &d) {
		g.releaseSuspect(s)
	}
	ids := map[postal.Seq]bool{d.header.ID: true}
	for _, held := range s.datagrams {
		ids[held.header.ID] = true
	}
	if len(ids) >= proofDatagrams && holdsInputs(&d.chunk) {
		return true
	}
	if len(s.datagrams) == 4*proofDatagrams {
		g.releaseSuspect(s)
	}
	if g.suspectBytes > maxSuspectBytes {
		g.host.Raise(report.CaptureLimit, track.LimitSuspects, d.chunk.At,
			"Datagrams that look like POSTAL's but fit no match filled %d MiB, so the start of a match may have been missed", maxSuspectBytes>>20)
		g.suspects, g.suspectBytes = engine.Cache[capture.Endpoint, *suspect]{}, 0
		return false
	}
	d.chunk.Data = bytes.Clone(d.chunk.Data)
	if d.journey != nil {
		d.journey = &capture.Journey{Sightings: slices.Clone(d.journey.Sightings), Lost: d.journey.Lost}
	}
	s.datagrams, g.suspectBytes = append(s.datagrams, d), g.suspectBytes+len(d.chunk.Data)+engine.HeldOverhead
	return false
}

// continues reports whether a player could have sent next soon after previous.
func continues(previous, next *heldDatagram) bool {
	near := func(a, b postal.Seq) bool { return a.AtLeast(b) || b.AtLeast(a) }
	return previous.header.Sender == next.header.Sender && next.chunk.At.Clock-previous.chunk.At.Clock < suspectWindow &&
		near(previous.header.ID, next.header.ID) && near(previous.header.First, next.header.First)
}

func (g *Game) releaseSuspect(s *suspect) {
	for _, d := range s.datagrams {
		g.suspectBytes -= len(d.chunk.Data) + engine.HeldOverhead
	}
	s.datagrams = nil
}

// replaySuspects passes on d after all held datagrams that connect to it.
func (g *Game) replaySuspects(m *routedMatch, d heldDatagram, event track.Event) {
	all := []heldDatagram{d}
	for i := 0; i < len(all); i++ {
		for _, endpoint := range []capture.Endpoint{all[i].flow.Src, all[i].flow.Dst} {
			if s, _ := g.suspects.Get(endpoint); s != nil {
				for _, held := range s.datagrams {
					if base, _ := baseOf(&held.header, held.flow); base == m.Base && d.chunk.At.Clock-held.chunk.At.Clock < suspectWindow*proofDatagrams {
						all = append(all, held)
					}
				}
				g.releaseSuspect(s)
				g.suspects.Remove(endpoint)
			}
		}
	}
	slices.SortFunc(all, func(a, b heldDatagram) int { return cmp.Compare(a.chunk.Packet, b.chunk.Packet) })
	all = slices.CompactFunc(all, func(a, b heldDatagram) bool { return a.chunk.Packet == b.chunk.Packet })
	m.Touch(&all[0].chunk.At)
	for i := range all {
		event.Drops = all[i].drops
		m.Enter(event)
		g.passPeer(m, &all[i])
	}
}

func (g *Game) passPeer(m *routedMatch, d *heldDatagram) {
	if m.strayInLobby(&d.header, len(d.chunk.Data)+int(d.chunk.Sliced), &d.chunk.At) {
		if g.host.WantsMessages() {
			g.host.EmitDatagram(engine.NewMessage(&m.Session, d.flow, d.header.Layout(postal.GuessWidth(d.chunk.Data))), &d.chunk)
		}
		g.host.ClaimAll(m.ID, d.packets)
		return
	}
	vantage := 0
	if d.journey != nil && len(d.journey.Sightings) > 0 {
		vantage = d.journey.Sightings[0].Vantage
	}
	link := m.Link(vantage, int(d.header.Sender), int(d.flow.Dst.Port-postal.PeerPortOffset-m.Base), d.flow)
	g.addAddress(m, d.flow.Dst)
	if base, portsFit := baseOf(&d.header, d.flow); portsFit && base == m.Base {
		g.addAddress(m, d.flow.Src)
	}
	if len(m.routes) == maxPerMatch {
		g.dropRoutes(m)
	}
	link.routed = m
	g.host.SetRoute(d.flow, link)
	m.routes = append(m.routes, d.flow)
	result := link.takeSighted(&d.header, d.chunk.Data, len(d.chunk.Data)+int(d.chunk.Sliced), &d.chunk.At, d.journey)
	if g.host.WantsMessages() {
		g.emitPeer(link, &d.header, result, d.flow, &d.chunk)
	}
	g.host.ClaimAll(m.ID, d.packets)
}

func (g *Game) emitPeer(link *Link, header *postal.PeerHeader, result taken, flow capture.Flow, chunk *capture.Chunk) {
	message := engine.NewMessage(&link.Match.Session, flow, header.Layout(result.width))
	if result.malformed {
		message.Layout = malformedLayout
	}
	message.From = link.From()
	message.To = link.to
	message.Frame = result.frame
	message.Skipped = result.skipped
	g.host.EmitDatagram(message, chunk)
}

// finishSuspects counts datagrams whose sender was never heard again after its
// match was recognised.
func (g *Game) finishSuspects(event track.Event) {
	held := slices.DeleteFunc(g.suspects.Values(), func(s *suspect) bool { return len(s.datagrams) == 0 })
	slices.SortFunc(held, func(a, b *suspect) int { return cmp.Compare(a.datagrams[0].chunk.Packet, b.datagrams[0].chunk.Packet) })
	for _, s := range held {
		if len(s.datagrams) == 0 {
			continue
		}
		if m := g.matchOfPeer(&s.datagrams[0]); m != nil {
			g.replaySuspects(m, s.datagrams[0], event)
		}
	}
}
