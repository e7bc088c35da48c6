package engine

import (
	"math"
	"time"

	"playtap/capture"
	"playtap/dissector/field"
)

// NoDelta stands in a Message for a Delta that is unknown.
const NoDelta = time.Duration(math.MinInt64)

// recent keeps a note of each of the latest packets, since a message or a finding may
// come after its packet has gone.
type recent struct {
	notes    []packetNote
	previous packetNote
}

type packetNote struct {
	packet int64
	time   int64 // Unix nanoseconds, or capture.NoTime
	delta  time.Duration

	// The rest is kept only for OnSignal.
	layout                *field.Layout
	flow                  capture.Flow
	tcp                   bool
	hasMessage, hasSignal bool
}

// add takes a batch in the file's order, which is not always that of the analysis.
func (r *recent) add(batch *capture.Batch, forSignals bool) {
	for i := range batch.Packets {
		packet := &batch.Packets[i]
		place := int(uint64(packet.Number) % recalledPackets)
		if place >= len(r.notes) {
			r.notes = append(r.notes, make([]packetNote, min(2*place+1, recalledPackets)-len(r.notes))...)
		}
		note := &r.notes[place]
		*note = packetNote{packet: packet.Number, time: packet.Time, delta: r.deltaOf(packet)}
		if forSignals {
			note.describe(&batch.Segments[i])
		}
		r.previous.packet, r.previous.time = packet.Number, packet.Time
	}
}

func (r *recent) deltaOf(packet *capture.Packet) time.Duration {
	switch {
	case packet.Time == capture.NoTime || r.previous.time == capture.NoTime:
		return NoDelta
	case r.previous.packet == 0:
		return 0
	}
	return time.Duration(packet.Time - r.previous.time)
}

// find is nil for a packet that is too old.
func (r *recent) find(packet int64) *packetNote {
	place := int(uint64(packet) % recalledPackets)
	if packet == 0 || place >= len(r.notes) || r.notes[place].packet != packet {
		return nil
	}
	return &r.notes[place]
}

// complete adds what only the engine knows of a message's packet, and returns the
// packet's note, or nil.
func (e *Engine) complete(m *Message) *packetNote {
	m.Journey = e.merge.recall.journey(m.At.Packet)
	m.Start, m.Delta = e.clock.Start, NoDelta
	note := e.recent.find(m.At.Packet)
	if note != nil {
		m.Delta = note.delta
	}
	return note
}
