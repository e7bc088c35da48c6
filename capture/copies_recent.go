package capture

import (
	"slices"

	"playtap/internal/fingerprint"
)

const (
	minRecent   = 1 << 8
	maxRecent   = 1 << 16
	recentSlots = 1 << 15
)

// The two ways to look a packet up.
const (
	sameFlow = iota
	anyFlow
)

// maxProbes bounds a search, however many packets are alike. A NAT passes a packet on
// at once, so few come between.
var maxProbes = [...]int{sameFlow: 32, anyFlow: 8}

// sighting is what is remembered of a packet to know its copies.
type sighting struct {
	keys    [2]uint64
	earlier [2]uint32 // the serial of the last sighting in each key's slot
	time    int64
	packet  int64
	place   uint64
	tap     tap
	flow    Flow
	body    uint32 // or 0 if it is sliced
	ordinal uint32 // among the packets from its host to the other
	repeats uint16 // at the same place
	id      uint16
	kind    Kind
	again   bool // it repeats an earlier one, and is no copy
	renamed bool // it was captured with another flow
}

func sightingOf(p *Packet, s *Segment, at *tap) sighting {
	out := sighting{time: p.Time, packet: p.Number, place: at.place(p), tap: *at, flow: s.Flow, id: s.ID, kind: s.Kind}
	size := len(s.Payload) + int(s.Missing)
	var content uint64
	if s.Kind == TCP {
		content = fingerprint.Segment(s.Seq, s.Ack, uint8(s.Flags), size)
	} else {
		content = fingerprint.Datagram(s.Payload, size)
		if body := fingerprint.Body(s.Payload); s.ID == 0 {
			content ^= uint64(body) // nothing else tells such datagrams apart
		} else if s.Missing == 0 {
			out.body = body
		}
	}
	out.keys[anyFlow] = fingerprint.Mix(content, uint64(s.ID))
	out.keys[sameFlow] = fingerprint.Mix(out.keys[anyFlow]^hostsOf(&s.Flow), uint64(s.Flow.Src.Port)<<16|uint64(s.Flow.Dst.Port))
	return out
}

// recentPackets is a ring of sightings, chained by their keys from new to old. It
// grows until it holds a copyWindow of them, since a merge has one for each capture.
type recentPackets struct {
	ring   []sighting
	newest *[2][recentSlots]uint32
	serial uint32 // of the last sighting, from 1
	spare  int    // places that growing has added, and no sighting has taken yet
}

func (r *recentPackets) add(s *sighting) {
	if r.newest == nil {
		r.newest = new([2][recentSlots]uint32)
		r.ring = make([]sighting, minRecent)
	}
	if r.spare > 0 {
		r.spare--
	} else if oldest := r.at(r.serial + 1); oldest.kind != NotIP && len(r.ring) < maxRecent && within(oldest.time, s.time, copyWindow) {
		// Each sighting then stands at both of the places that its serial can lead to.
		r.spare = len(r.ring) - 1
		r.ring = slices.Concat(r.ring, r.ring)
	}
	r.serial++
	for way, key := range s.keys {
		slot := &r.newest[way][key%recentSlots]
		s.earlier[way], *slot = *slot, r.serial
	}
	*r.at(r.serial) = *s
}

// at relies on the ring's length being a power of two.
func (r *recentPackets) at(serial uint32) *sighting { return &r.ring[int(serial-1)&(len(r.ring)-1)] }

// find returns the newest sighting that is like now, and that fits if that is set.
func (r *recentPackets) find(now *sighting, way int, fits func(first, now *sighting) bool) *sighting {
	if r.newest == nil {
		return nil
	}
	serial := r.newest[way][now.keys[way]%recentSlots]
	for range maxProbes[way] {
		if serial == 0 || r.serial-serial >= uint32(len(r.ring)) {
			break
		}
		first := r.at(serial)
		if !within(first.time, now.time, copyWindow) {
			break
		}
		alike := first.keys[way] == now.keys[way] && (first.body == now.body || first.body == 0 || now.body == 0)
		if alike && (fits == nil || fits(first, now)) {
			return first
		}
		serial = first.earlier[way]
	}
	return nil
}
