package capture

import (
	"hash/maphash"
	"time"
)

const (
	copyWindow = time.Second
	// vagueCopyWindow is how long a packet takes to cross a bridge.
	vagueCopyWindow = 200 * time.Microsecond
	copyGeneration  = 1 << 15
)

var copySeed = maphash.MakeSeed()

// tap identifies the place at which a packet was captured.
type tap struct {
	id     uint64
	shared bool // the capture has other taps
	vague  bool // two taps may share an id: Linux cooked v1 names no interface
}

func (t *tap) add(detail []byte) {
	t.id = t.id*31 + maphash.Bytes(copySeed, detail)
	t.shared = true
}

type sighting struct {
	tap  uint64
	time int64
}

// copyFilter tells a datagram that crossed two taps from one that the network
// duplicated: a real duplicate comes past the first tap again.
type copyFilter struct{ recent, older map[uint64]sighting }

func (f *copyFilter) seen(s *Segment, at tap, now int64) bool {
	key := maphash.Bytes(copySeed, s.Payload) ^ maphash.Comparable(copySeed, s.Flow) ^ uint64(s.ID)
	first, ok := f.recent[key]
	if !ok {
		first, ok = f.older[key]
	}
	if ok && first.tap != at.id && within(first.time, now, copyWindow) {
		return true
	}
	if ok && at.vague && s.ID != 0 && now != NoTime && within(first.time, now, vagueCopyWindow) {
		return true
	}
	if f.recent == nil || len(f.recent) >= copyGeneration {
		f.older, f.recent = f.recent, map[uint64]sighting{}
	}
	f.recent[key] = sighting{at.id, now}
	return false
}
