package capture

import "playtap/internal/fingerprint"

const (
	minRecent = 1 << 8
	maxRecent = 1 << 16
	// slotsPerSighting leaves most slots free. Most packets are no copy, and their
	// search then ends without a look into the ring, which no cache holds.
	slotsPerSighting = 4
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
	newest [2][]uint32 // a serial for each slot
	serial uint32      // of the last sighting, from 1
}

func (r *recentPackets) add(s *sighting) {
	if r.ring == nil {
		r.resize(minRecent)
	}
	if oldest := r.at(r.serial + 1); oldest.kind != NotIP && len(r.ring) < maxRecent && within(oldest.time, s.time, copyWindow) {
		r.resize(2 * len(r.ring))
	}
	r.push(s)
}

// resize moves the sightings of a full ring into a larger one.
func (r *recentPackets) resize(length int) {
	old := *r
	r.ring = make([]sighting, length)
	for way := range r.newest {
		r.newest[way] = make([]uint32, length*slotsPerSighting)
	}
	r.serial -= uint32(len(old.ring))
	for range old.ring {
		r.push(old.at(r.serial + 1))
	}
}

func (r *recentPackets) push(s *sighting) {
	r.serial++
	kept := r.at(r.serial)
	*kept = *s
	for way, key := range s.keys {
		slot := r.slot(way, key)
		kept.earlier[way], *slot = *slot, r.serial
	}
}

// at and slot rely on the ring's length being a power of two.
func (r *recentPackets) at(serial uint32) *sighting { return &r.ring[int(serial-1)&(len(r.ring)-1)] }

func (r *recentPackets) slot(way int, key uint64) *uint32 {
	return &r.newest[way][key&uint64(len(r.newest[way])-1)]
}

// find returns the newest sighting that is like now, and that fits if that is set.
func (r *recentPackets) find(now *sighting, way int, fits func(first, now *sighting) bool) *sighting {
	if r.ring == nil {
		return nil
	}
	serial := *r.slot(way, now.keys[way])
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
