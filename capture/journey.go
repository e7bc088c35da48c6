package capture

import "time"

// MaxVantages is the most captures that can be merged: one for each player of the
// largest match, and as many again for their routers.
const MaxVantages = 32

// Vantage is one of the captures that were merged.
type Vantage struct {
	File string
	// LeftOut says why the capture is not part of the merge, or is empty.
	LeftOut string
	// ClockAhead is how far its clock was ahead of the merge's when it began, and
	// Drift what it gained in each second, in seconds.
	ClockAhead time.Duration
	Drift      float64
	// Until is when it ended, in Unix nanoseconds on the merge's clock.
	Until int64
	Link  LinkType // of its first packet
}

// End says where on a packet's way a capture was taken.
type End uint8

// A capture is at the sender or the receiver if no other is nearer to that end.
const (
	Between End = iota // or not known
	Sender
	Receiver
)

// Sighting is one capture's view of a packet.
type Sighting struct {
	Vantage int // an index of [Batch.Vantages]
	End     End
	// After is the time since the packet's first sighting. Clocks are set on the
	// assumption that delay is the same both ways, so only a round trip is measured.
	After time.Duration
}

// Journey is what merged captures show of one packet. The packet stands in the
// merge once for each capture that holds it.
type Journey struct {
	// Sightings starts with this capture's. The first of the packets has the others'
	// too, in order of time. It is empty for what is not TCP or UDP, and for a copy
	// within one capture.
	Sightings []Sighting
	// Flow is the packet's as its two ends know it, if a NAT has made the one in its
	// bytes another. It is the same in every capture.
	Flow *Flow
	// Repeat says that this is not the first of the packets.
	Repeat bool
	// Lost says that the receiver's capture, LostAt, lacks this datagram although it
	// was running and missed nothing. A TCP segment is never called lost, since
	// machines cut and join them.
	Lost   bool
	LostAt int

	aside bool // see [Batch.Unmerged]
}

// At finds the sighting at one end. A nil Journey has none.
func (j *Journey) At(end End) (Sighting, bool) {
	if j == nil {
		return Sighting{}, false
	}
	for _, sighting := range j.Sightings {
		if sighting.End == end {
			return sighting, true
		}
	}
	return Sighting{}, false
}

// apply makes a decoded segment what the merge has found it to be. TCP tells
// repeated bytes by itself.
func (j *Journey) apply(s *Segment) {
	if j.Flow != nil {
		s.Flow = *j.Flow
	}
	if j.Repeat && s.Kind == UDP || j.aside {
		s.Kind = Copy
	}
}
