package dissector

import (
	"encoding/binary"

	"playtap/capture"
)

const cacheBits = 13

// flowTable is a map with a direct-mapped cache in front, since the lookup is
// the largest cost per packet. The zero V means absent.
type flowTable[V comparable] struct {
	entries map[capture.Flow]V
	cache   *[1 << cacheBits]cached[V]
	// present has a count for each cache slot of the entries that hash to it,
	// which answers most lookups of foreign flows.
	present *[1 << cacheBits]uint32
}

type cached[V comparable] struct {
	flow  capture.Flow
	value V
}

func slotOf(flow *capture.Flow) uint64 {
	le := binary.LittleEndian
	ports := uint64(flow.Src.Port)<<16 | uint64(flow.Dst.Port)
	hash := (le.Uint64(flow.Src.IP[8:])>>32 | le.Uint64(flow.Dst.IP[8:])&^0xffffffff) * 0x9e3779b97f4a7c15
	return ((hash ^ hash>>32 ^ ports) * 0xd6e8feb86659fd93) >> (64 - cacheBits)
}

func (t *flowTable[V]) get(flow *capture.Flow) (value V) {
	if t.cache == nil {
		return value
	}
	slot := slotOf(flow)
	if t.present[slot] == 0 {
		return value
	}
	entry := &t.cache[slot]
	if entry.flow == *flow {
		return entry.value
	}
	value, found := t.entries[*flow]
	if found {
		*entry = cached[V]{*flow, value}
	}
	return value
}

func (t *flowTable[V]) set(flow capture.Flow, value V) {
	if t.cache == nil {
		t.entries, t.cache, t.present = map[capture.Flow]V{}, new([1 << cacheBits]cached[V]), new([1 << cacheBits]uint32)
	}
	slot := slotOf(&flow)
	if _, replaces := t.entries[flow]; !replaces {
		t.present[slot]++
	}
	t.entries[flow], t.cache[slot] = value, cached[V]{flow, value}
}

func (t *flowTable[V]) remove(flow capture.Flow) {
	if _, found := t.entries[flow]; !found {
		return
	}
	slot := slotOf(&flow)
	delete(t.entries, flow)
	if t.present[slot]--; t.cache[slot].flow == flow {
		t.cache[slot] = cached[V]{}
	}
}

// fading is a map that forgets: once it has taken generation new keys, it drops
// those that were not used during that time.
type fading[K comparable, V any] struct {
	recent, older map[K]V
}

const generation = 1 << 15

func (f *fading[K, V]) get(key K) (V, bool) {
	value, found := f.recent[key]
	if !found && len(f.older) > 0 {
		if value, found = f.older[key]; found {
			delete(f.older, key)
			f.recent[key] = value
		}
	}
	return value, found
}

// set stores a value, and calls forget with each one that is dropped for it.
func (f *fading[K, V]) set(key K, value V, forget func(V)) {
	if f.recent == nil {
		f.recent, f.older = map[K]V{}, map[K]V{}
	}
	if len(f.recent) >= generation {
		for _, old := range f.older {
			forget(old)
		}
		clear(f.older)
		f.recent, f.older = f.older, f.recent
	}
	f.recent[key] = value
}

func (f *fading[K, V]) remove(key K) {
	delete(f.recent, key)
	delete(f.older, key)
}

func (f *fading[K, V]) values() (all []V) {
	for _, entries := range []map[K]V{f.older, f.recent} {
		for _, value := range entries {
			all = append(all, value)
		}
	}
	return all
}
