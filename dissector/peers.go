package dissector

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack"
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
	for _, width := range []postal.Width{postal.Wide, postal.Narrow} {
		cut := (len(chunk.Data) - postal.PeerHeaderSize) % width.EntrySize()
		if width.Fits(size) && width.Plausible(chunk.Data[:len(chunk.Data)-cut]) {
			return true
		}
	}
	return false
}

// holdsInputs rules out a counter followed by zeros: even an idle player's
// entries are not zero.
func holdsInputs(chunk *capture.Chunk) bool {
	entries := chunk.Data[postal.PeerHeaderSize:]
	return len(bytes.TrimLeft(entries, "\x00")) > 0 || chunk.Sliced > 0 && len(entries) < postal.Wide.EntrySize()
}

// matchOfPeer finds a datagram's match by either end. A NAT may have changed the
// source port, which the game does not look at.
func (a *Analyzer) matchOfPeer(d *heldDatagram) *match {
	base, portsFit := baseOf(&d.header, d.flow)
	var found *match
	if m := a.matches.byAddress[d.flow.Dst]; m != nil {
		to := int(d.flow.Dst.Port) - postal.PeerPortOffset - int(m.Base)
		if portsFit && base == m.Base || to >= 0 && to < postal.MaxPlayers && to != int(d.header.Sender) && plausiblePeer(&d.header, &d.chunk) {
			found = m
		}
	}
	if m := a.matches.byAddress[d.flow.Src]; m != nil && portsFit && base == m.Base && (found == nil || m.ID > found.ID) {
		found = m
	}
	return found
}

// routePeer takes the first datagram of a flow.
func (a *Analyzer) routePeer(header *postal.PeerHeader, packet *capture.Packet, segment *capture.Segment) {
	d := heldDatagram{header: *header, flow: segment.Flow, chunk: capture.ChunkOf(packet, segment, a.env.Now), drops: a.env.Drops}
	m := a.matchOfPeer(&d)
	base, portsFit := baseOf(header, d.flow)
	if m == nil && !(portsFit && plausiblePeer(header, &d.chunk)) {
		return
	}
	d.packets = a.packetsOf(nil, segment)
	if m == nil {
		if !a.holdSuspect(d) {
			return
		}
		if m = a.newMatch(base, d.chunk.At); m == nil {
			return
		}
	}
	a.replaySuspects(m, d)
}

// holdSuspect keeps a datagram, or reports that it completes the proof.
func (a *Analyzer) holdSuspect(d heldDatagram) (proved bool) {
	state := &a.matches
	s, _ := state.suspects.get(d.flow.Src)
	if s == nil {
		s = new(suspect)
		state.suspects.set(d.flow.Src, s, a.releaseSuspect)
	}
	if n := len(s.datagrams); n > 0 && !continues(&s.datagrams[n-1], &d) {
		a.releaseSuspect(s)
	}
	ids := map[postal.Seq]bool{d.header.ID: true}
	for _, held := range s.datagrams {
		ids[held.header.ID] = true
	}
	if len(ids) >= proofDatagrams && holdsInputs(&d.chunk) {
		return true
	}
	if len(s.datagrams) == 4*proofDatagrams {
		a.releaseSuspect(s)
	}
	if state.suspectBytes > maxSuspectBytes {
		a.health.Raise(report.CaptureLimit, track.LimitSuspects, a.env.Now,
			"Datagrams that look like POSTAL's but fit no match filled %d MiB, so the start of a match may have been missed", maxSuspectBytes>>20)
		state.suspects, state.suspectBytes = fading[capture.Endpoint, *suspect]{}, 0
		return false
	}
	d.chunk.Data = bytes.Clone(d.chunk.Data)
	s.datagrams, state.suspectBytes = append(s.datagrams, d), state.suspectBytes+len(d.chunk.Data)+backlogOverhead
	return false
}

// continues reports whether a player could have sent next soon after previous.
func continues(previous, next *heldDatagram) bool {
	near := func(a, b postal.Seq) bool { return a.AtLeast(b) || b.AtLeast(a) }
	return previous.header.Sender == next.header.Sender && next.chunk.At.Clock-previous.chunk.At.Clock < suspectWindow &&
		near(previous.header.ID, next.header.ID) && near(previous.header.First, next.header.First)
}

func (a *Analyzer) releaseSuspect(s *suspect) {
	for _, d := range s.datagrams {
		a.matches.suspectBytes -= len(d.chunk.Data) + backlogOverhead
	}
	s.datagrams = nil
}

// replaySuspects passes on d after all held datagrams that connect to it.
func (a *Analyzer) replaySuspects(m *match, d heldDatagram) {
	all := []heldDatagram{d}
	for i := 0; i < len(all); i++ {
		for _, endpoint := range []capture.Endpoint{all[i].flow.Src, all[i].flow.Dst} {
			if s, _ := a.matches.suspects.get(endpoint); s != nil {
				for _, held := range s.datagrams {
					if base, _ := baseOf(&held.header, held.flow); base == m.Base && d.chunk.At.Clock-held.chunk.At.Clock < suspectWindow*proofDatagrams {
						all = append(all, held)
					}
				}
				a.releaseSuspect(s)
				a.matches.suspects.remove(endpoint)
			}
		}
	}
	slices.SortFunc(all, func(a, b heldDatagram) int { return cmp.Compare(a.chunk.Packet, b.chunk.Packet) })
	all = slices.CompactFunc(all, func(a, b heldDatagram) bool { return a.chunk.Packet == b.chunk.Packet })
	m.Touch(&all[0].chunk.At)
	drops := a.env.Drops
	for i := range all {
		a.env.Drops = all[i].drops
		a.passPeer(m, &all[i])
	}
	a.env.Drops = drops
}

func (a *Analyzer) passPeer(m *match, d *heldDatagram) {
	link := m.Link(int(d.header.Sender), int(d.flow.Dst.Port-postal.PeerPortOffset-m.Base), d.flow)
	a.addAddress(m, d.flow.Dst)
	if base, portsFit := baseOf(&d.header, d.flow); portsFit && base == m.Base {
		a.addAddress(m, d.flow.Src)
	}
	if len(m.routes) == maxPerMatch {
		a.dropRoutes(m)
	}
	a.setRoute(d.flow, route{link: link})
	m.routes = append(m.routes, d.flow)
	result := link.Datagram(&d.header, d.chunk.Data, len(d.chunk.Data)+int(d.chunk.Sliced), &d.chunk.At)
	if a.options.OnMessage != nil {
		a.emitPeer(link, &d.header, result, d.flow, &d.chunk)
	}
	a.claimAll(m.ID, d.packets)
}

func (a *Analyzer) emitPeer(link *postaltrack.Link, header *postal.PeerHeader, result postaltrack.Datagram, flow capture.Flow, chunk *capture.Chunk) {
	message := a.composeDatagram(&link.Match.Session, flow, header.Layout(result.Width), chunk)
	message.From, message.To, message.Frame, message.Skipped = link.From(), link.To(), result.Frame, result.Skipped
	a.options.OnMessage(message)
}

// finishSuspects counts datagrams whose sender was never heard again after its
// match was recognised.
func (a *Analyzer) finishSuspects() {
	held := slices.DeleteFunc(a.matches.suspects.values(), func(s *suspect) bool { return len(s.datagrams) == 0 })
	slices.SortFunc(held, func(a, b *suspect) int { return cmp.Compare(a.datagrams[0].chunk.Packet, b.datagrams[0].chunk.Packet) })
	for _, s := range held {
		if len(s.datagrams) == 0 {
			continue
		}
		if m := a.matchOfPeer(&s.datagrams[0]); m != nil {
			a.replaySuspects(m, s.datagrams[0])
		}
	}
}
