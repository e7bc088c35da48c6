package capture

import (
	"time"

	"playtap/internal/fingerprint"
)

const (
	copyWindow = time.Second
	// doublingWindow applies at one place. It is short of the second after which a
	// sender that never changes its IP id would try again.
	doublingWindow = 900 * time.Millisecond
	// namelessCopyWindow applies there to packets with no IP id, whose resends
	// are identical too. No game resends that soon.
	namelessCopyWindow = 50 * time.Millisecond
	// vagueCopyWindow is how long a packet takes to cross a bridge.
	vagueCopyWindow = 200 * time.Microsecond

	// After calmPackets without a copy, a capture of one interface has only one IP id
	// in calmSample looked at, until that finds a copy. A copy has its original's id.
	calmPackets = 1 << 16
	calmSample  = 256
)

// Fold says why a packet is taken for another sighting of an earlier one.
type Fold uint8

// The ways in which a capture comes to hold a packet twice.
const (
	NotFolded  Fold = iota
	OtherPlace      // at another interface, or before and after a router
	Translated      // on the other side of a NAT
	Retried         // an 802.11 retry
	Doubled         // at the same place, like nearly all between its two hosts
)

// tap identifies the interface or tunnel at which a packet was captured.
type tap struct {
	id      uint64
	shared  bool // the capture has other taps
	vague   bool // two taps may share an id: Linux cooked v1 names no interface
	heading heading
	hops    uint8 // IP's TTL
	// frame is the 802.11 sequence control, which a retry repeats.
	frame uint16
	retry bool
}

// heading is a packet's direction as the capturing machine saw it.
type heading uint8

const (
	unknownHeading heading = iota
	inbound
	outbound
)

// cookedHeading reads the packet type of a Linux cooked header.
func cookedHeading(packetType byte) heading {
	const outgoing = 4
	if packetType == outgoing {
		return outbound
	}
	return inbound
}

func (t *tap) add(detail []byte) {
	t.id = fingerprint.Mix(t.id, uint64(fingerprint.Body(detail)))
	t.shared = true
}

// place differs between two sightings that a bridge or a router stands between.
func (t *tap) place(p *Packet) uint64 {
	const addresses, tagged = 12, 16
	place := fingerprint.Mix(t.id, uint64(t.hops))
	if p.Link != LinkEthernet || len(p.Data) < tagged {
		return place
	}
	if kind := be.Uint16(p.Data[addresses:]); kind == etherVLAN || kind == etherQinQ {
		return place ^ fingerprint.Head(p.Data[:tagged])
	}
	return place ^ fingerprint.Head(p.Data[:addresses])
}

// copyFilter tells a packet that was captured twice from one that the network or the
// sender repeated. The sender's has another IP id. The network's comes past the first
// place again, and is the exception between its two hosts.
type copyFilter struct {
	recent recentPackets
	habits habits
	nat    translations
	inHand sighting
	calm   int // packets since the last copy
}

// resting reports whether a packet can go unexamined.
func (f *copyFilter) resting(s *Segment) bool {
	return f.calm >= calmPackets && s.ID%calmSample != 0 && f.nat.flows == nil
}

// fold gives a packet the flow that it had when first seen, and marks it if it is a
// copy. A TCP segment stays one, since a stream uses each byte once.
func (f *copyFilter) fold(p *Packet, s *Segment, at *tap) {
	captured := s.Flow
	s.Flow = f.nat.original(captured, s.Kind, &f.habits)
	now := &f.inHand
	*now = sightingOf(p, s, at)
	now.renamed = s.Flow != captured
	var first *sighting
	if at.retry {
		first = f.recent.find(now, sameFlow, sameFrame)
	}
	if first != nil {
		s.Fold = Retried
	} else if first = f.recent.find(now, sameFlow, nil); first != nil {
		s.Fold = f.judge(first, now)
	} else if first = f.recent.find(now, anyFlow, f.translated); first != nil {
		f.nat.learn(captured, first.flow, s.Kind)
		s.Flow, s.Fold = first.flow, Translated
	}
	s.Renamed = s.Flow != captured
	if s.Fold == NotFolded {
		if now.again = first != nil && within(first.time, now.time, doublingWindow); now.again {
			now.ordinal = first.ordinal
		} else {
			now.ordinal = f.habits.count(&s.Flow)
		}
		f.recent.add(now)
		if f.calm = min(f.calm+1, calmPackets); now.again && s.ID != 0 {
			f.calm = 0 // doubling may have begun
		}
		return
	}
	if s.Fold == OtherPlace && (s.Renamed || first.renamed) {
		s.Fold = Translated
	}
	f.calm, s.Behind = 0, int32(p.Number-first.packet)
	if s.Kind == UDP {
		s.Kind = Copy
	}
}

func sameFrame(first, now *sighting) bool {
	return first.place == now.place && first.tap.frame == now.tap.frame
}

// judge compares two sightings that agree in flow, IP id and content.
func (f *copyFilter) judge(first, now *sighting) Fold {
	switch {
	case first.place != now.place:
		return OtherPlace
	case now.tap.vague && now.id != 0 && now.time != NoTime && within(first.time, now.time, vagueCopyWindow):
		return OtherPlace
	case now.time == NoTime || !within(first.time, now.time, doublingWindow):
		return NotFolded
	case now.id == 0 && !within(first.time, now.time, namelessCopyWindow):
		return NotFolded
	case f.habits.doubles(first, now):
		first.repeats++
		return Doubled
	}
	return NotFolded
}

// translated reports whether like packets of two flows are one, before and after a
// NAT. They might also be one message sent to two players, or by two.
func (f *copyFilter) translated(first, now *sighting) bool {
	sharesAnEnd := first.flow.Src == now.flow.Src || first.flow.Dst == now.flow.Dst
	a, b := &first.tap, &now.tap
	switch {
	case a.heading == inbound && b.heading == outbound:
		// With neither, it may be a server that passes a message on.
		return sharesAnEnd || now.id != 0 && a.hops == b.hops+1
	case !sharesAnEnd || first.place == now.place:
		return false
	case now.kind == TCP:
		return a.hops != b.hops || a.id != b.id
	case f.habits.knows(&now.flow):
		return false
	case now.id == 0:
		return a.hops == b.hops+1 && a.id != b.id && b.heading != inbound
	}
	return a.hops != b.hops || a.id != b.id && (a.heading == unknownHeading || a.heading != b.heading)
}
