package dissector

import (
	"encoding/binary"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack"
)

const (
	linkCacheBits = 14
	// lookahead is how many packets have their links looked up together.
	lookahead = 32
)

// linkCache stands before the table of routes, for the flows that make up nearly
// all game traffic. It has one slot for each hash, and checks a hit against the
// link itself, whose memory the datagram needs anyway. A miss only costs time.
type linkCache struct {
	slots  *[1 << linkCacheBits]*postaltrack.Link
	ahead  [lookahead]*postaltrack.Link
	warmth time.Duration // keeps the loads of lookAhead from being optimised away
}

func linkSlot(flow *capture.Flow) uint64 {
	le := binary.LittleEndian
	ends := le.Uint64(flow.Src.IP[8:]) + le.Uint64(flow.Dst.IP[8:])>>32 + uint64(flow.Src.Port)<<24 + uint64(flow.Dst.Port)<<44
	return ends * 0x9e3779b97f4a7c15 >> (64 - linkCacheBits)
}

func (c *linkCache) put(flow *capture.Flow, link *postaltrack.Link) {
	if c.slots == nil {
		c.slots = new([1 << linkCacheBits]*postaltrack.Link)
	}
	link.Flow, c.slots[linkSlot(flow)] = *flow, link
}

// forget must be called whenever a flow's route changes.
func (c *linkCache) forget(flow *capture.Flow) {
	if c.slots != nil {
		c.slots[linkSlot(flow)] = nil
		clear(c.ahead[:])
	}
}

// lookAhead finds the likely links of the next segments, and loads what they will
// touch. With many matches at once that misses the processor's cache; in tight
// loops, the misses overlap.
func (c *linkCache) lookAhead(segments []capture.Segment, crowded bool) {
	slots := c.slots
	if slots == nil {
		return
	}
	for i := range min(len(segments), lookahead) {
		var link *postaltrack.Link
		if segment := &segments[i]; segment.Kind == capture.UDP {
			link = slots[linkSlot(&segment.Flow)]
		}
		c.ahead[i] = link
	}
	if crowded {
		sum := c.warmth
		for _, link := range &c.ahead {
			if link != nil {
				sum += link.Warm()
			}
		}
		c.warmth = sum
	}
}

// get returns the link of one of those segments, or nil if it is not at hand.
func (c *linkCache) get(i int, flow *capture.Flow) *postaltrack.Link {
	if link := c.ahead[i&(lookahead-1)]; link != nil && sameFlow(&link.Flow, flow) {
		return link
	}
	return nil
}
