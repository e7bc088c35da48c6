package engine

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"playtap/capture"
)

// flowTable maps flows to values. Its lookup is the largest cost per packet, and
// takes a third of the time of Go's map: the index is small enough to stay in
// the processor's cache, and answers for foreign flows by itself.
type flowTable[V any] struct {
	index   []indexSlot // open addressing, at most half full
	entries []flowEntry[V]
}

type indexSlot struct {
	hash  uint32
	entry uint32 // from 1; 0 when the slot is free
}

type flowEntry[V any] struct {
	flow  capture.Flow
	value V
}

// hashKeys are random, so that no capture can be built to collide.
var hashKeys = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}

func hashOf(flow *capture.Flow) uint64 {
	le := binary.LittleEndian
	high1, low1 := bits.Mul64(le.Uint64(flow.Src.IP[:])^hashKeys[0], le.Uint64(flow.Src.IP[8:])^hashKeys[1])
	high2, low2 := bits.Mul64(le.Uint64(flow.Dst.IP[:])^hashKeys[2], le.Uint64(flow.Dst.IP[8:])^hashKeys[3])
	high, low := bits.Mul64(high1^low1^uint64(flow.Src.Port), high2^low2^uint64(flow.Dst.Port))
	return high ^ low
}

// sameFlow is == without the call that the compiler makes for so large a value.
func sameFlow(a, b *capture.Flow) bool {
	return a.Src.Port == b.Src.Port && a.Dst.Port == b.Dst.Port && a.Src.IP == b.Src.IP && a.Dst.IP == b.Dst.IP
}

// find returns the flow's slot, or the free one where it belongs.
func (t *flowTable[V]) find(flow *capture.Flow) (position, hash uint32) {
	hash = uint32(hashOf(flow))
	return t.probe(flow, hash), hash
}

func (t *flowTable[V]) probe(flow *capture.Flow, hash uint32) (position uint32) {
	mask := uint32(len(t.index) - 1)
	for position = hash & mask; ; position = (position + 1) & mask {
		if slot := t.index[position]; slot.entry == 0 || slot.hash == hash && sameFlow(&t.entries[slot.entry-1].flow, flow) {
			return position
		}
	}
}

// get returns the zero value for a flow that is absent.
func (t *flowTable[V]) get(flow *capture.Flow) V { return t.getHashed(flow, hashOf(flow)) }

func (t *flowTable[V]) getHashed(flow *capture.Flow, hash uint64) (value V) {
	if len(t.entries) > 0 {
		if position := t.probe(flow, uint32(hash)); t.index[position].entry != 0 {
			return t.entries[t.index[position].entry-1].value
		}
	}
	return value
}

func (t *flowTable[V]) set(flow capture.Flow, value V) {
	if 2*len(t.entries) >= len(t.index) {
		t.index = make([]indexSlot, max(2*len(t.index), 64))
		for i := range t.entries {
			position, hash := t.find(&t.entries[i].flow)
			t.index[position] = indexSlot{hash, uint32(i + 1)}
		}
	}
	position, hash := t.find(&flow)
	if t.index[position].entry == 0 {
		t.entries = append(t.entries, flowEntry[V]{flow: flow})
		t.index[position] = indexSlot{hash, uint32(len(t.entries))}
	}
	t.entries[t.index[position].entry-1].value = value
}

func (t *flowTable[V]) remove(flow capture.Flow) {
	if len(t.entries) == 0 {
		return
	}
	hole, _ := t.find(&flow)
	entry, last := t.index[hole].entry, len(t.entries)-1
	if entry == 0 {
		return
	}
	moved, _ := t.find(&t.entries[last].flow)
	t.index[moved].entry, t.entries[entry-1] = entry, t.entries[last]
	t.entries[last], t.entries = flowEntry[V]{}, t.entries[:last]

	// Close the gap, so that no search stops short of a later slot.
	mask := uint32(len(t.index) - 1)
	for next := (hole + 1) & mask; t.index[next].entry != 0; next = (next + 1) & mask {
		if (next-t.index[next].hash)&mask >= (next-hole)&mask {
			t.index[hole], hole = t.index[next], next
		}
	}
	t.index[hole] = indexSlot{}
}
