package cut

import (
	"playtap/capture"
)

// sightings ties each copy, and each repeat in merged captures, to its first sighting,
// so that they are kept and redacted alike. The zero value is ready to use.
type sightings struct {
	// ahead is, by packet number, how far a packet comes after its first sighting.
	// It is empty unless a packet is seen twice.
	ahead []int32
	// awaited lists the first sightings whose repeats are still to come.
	awaited map[sighting][]int64
}

// sighting is what a packet's first sighting and its repeat both say of the repeat.
// Those that are equal come in the same order.
type sighting struct {
	capture.Sighting
	flow capture.Flow
	size int // of a datagram; machines cut and join TCP segments
}

func sightingOf(at capture.Sighting, s *capture.Segment) sighting {
	key := sighting{Sighting: at, flow: s.Flow}
	if s.Kind != capture.TCP {
		key.size = len(s.Payload) + int(s.Missing)
	}
	return key
}

// add takes each packet in turn.
func (all *sightings) add(p *capture.Packet, s *capture.Segment) {
	if s.Kind == capture.Copy && s.Behind > 0 {
		all.tie(p, s, p.Number-int64(s.Behind))
	}
	j := p.Journey
	if j == nil || len(j.Sightings) == 0 {
		return
	}
	if !j.Repeat {
		if all.awaited == nil {
			all.awaited = map[sighting][]int64{}
		}
		for _, later := range j.Sightings[1:] {
			key := sightingOf(later, s)
			all.awaited[key] = append(all.awaited[key], p.Number)
		}
		return
	}
	key := sightingOf(j.Sightings[0], s)
	firsts := all.awaited[key]
	if len(firsts) == 0 {
		return
	}
	if all.awaited[key] = firsts[1:]; len(firsts) == 1 {
		delete(all.awaited, key)
	}
	all.tie(p, s, firsts[0])
}

func (all *sightings) tie(p *capture.Packet, s *capture.Segment, first int64) {
	all.ahead = append(all.ahead, make([]int32, int(p.Number)+1-len(all.ahead))...)
	all.ahead[p.Number] = int32(p.Number - first)
	if s.Fragments != nil {
		for _, fragment := range s.Fragments.Packets {
			all.ahead[fragment] = int32(fragment - first)
		}
	}
}

// first is the number of a packet's first sighting, which may be its own.
func (all *sightings) first(packet int64) int64 {
	if packet >= int64(len(all.ahead)) {
		return packet
	}
	return packet - int64(all.ahead[packet])
}

// drops carries the drop counts of packets that are left out over to the next kept
// packet of the same capture.
type drops struct {
	merged  bool
	pending [capture.MaxVantages]uint32
}

func (d *drops) of(p *capture.Packet) *uint32 {
	if d.merged {
		return &d.pending[p.Interface]
	}
	return &d.pending[0]
}

func (d *drops) leave(p *capture.Packet) { *d.of(p) += p.Dropped }

func (d *drops) keep(p *capture.Packet) {
	pending := d.of(p)
	p.Dropped, *pending = p.Dropped+*pending, 0
}
