package engine

import "playtap/capture"

const (
	// recalledPackets is several seconds of the largest match, seen by all its players.
	recalledPackets = 1 << 16
	// usualSightings is a packet's two ends and a router at each.
	usualSightings = 4
)

// recall keeps the journeys of the latest packets. A message may be emitted after its
// packet has gone, if it waited to be recognised or for the TCP bytes before it.
type recall []recalled

type recalled struct {
	packet  int64
	journey capture.Journey
	room    [usualSightings]capture.Sighting
}

func (r *recall) add(packet *capture.Packet) {
	if packet.Journey == nil {
		return
	}
	if *r == nil {
		*r = make(recall, recalledPackets)
	}
	slot := &(*r)[packet.Number%recalledPackets]
	slot.packet = packet.Number
	slot.journey = *packet.Journey
	slot.journey.Sightings = append(slot.room[:0], packet.Journey.Sightings...)
	slot.journey.Flow = nil // a message has its own
}

func (r recall) journey(packet int64) *capture.Journey {
	if r == nil || packet == 0 || r[packet%recalledPackets].packet != packet {
		return nil
	}
	return &r[packet%recalledPackets].journey
}
