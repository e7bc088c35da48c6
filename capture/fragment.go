package capture

import (
	"bytes"
	"cmp"
	"container/list"
	"slices"
	"time"
)

const (
	// MaxFragmentBytes bounds the memory held by incomplete IP datagrams.
	MaxFragmentBytes = 16 << 20

	fragmentLifetime = 30 * time.Second
	maxDatagram      = 1 << 16
	pieceOverhead    = 64
	partialOverhead  = 1300 // mostly its coverage bitmap
)

type fragmentKey struct {
	src, dst [16]byte
	tap      uint64 // so that each interface's copy is assembled apart
	id       uint32
	protocol uint8
}

type piece struct {
	offset  int
	data    []byte
	missing int
}

// partial is a datagram of which some fragments have come.
type partial struct {
	key     fragmentKey
	began   int64
	pieces  []piece
	packets []int64
	opened  []Flow
	covered [maxDatagram / 8 / 64]uint64 // one bit per 8 bytes
	size    int                          // 0 until the last fragment is seen
	prefix  int                          // how many bits at the start of covered are set
	memory  int
}

type fragmentTable struct {
	byKey  map[fragmentKey]*list.Element
	byAge  list.List
	memory int
}

func (d *Decoder) fragment(id uint32, protocol uint8, p piece, more bool) Kind {
	end := p.offset + len(p.data) + p.missing
	if end > maxDatagram || end == p.offset || more && end%8 != 0 || d.tooDeep() {
		return Unreadable
	}
	table := &d.fragments
	key := fragmentKey{d.out.Flow.Src.IP, d.out.Flow.Dst.IP, d.tap.id, id, protocol}
	d.out.Evicted = table.expire(d.packet.Time) || d.out.Evicted
	entry := table.find(key, d.packet.Time)
	datagram := entry.Value.(*partial)
	if !more {
		datagram.size = end
	}
	isNew := datagram.cover(p.offset, end)
	if isNew {
		p.data = bytes.Clone(p.data)
		datagram.pieces = append(datagram.pieces, p)
		datagram.packets = append(datagram.packets, d.packet.Number)
		datagram.memory += len(p.data) + pieceOverhead
		table.memory += len(p.data) + pieceOverhead
	}
	if !datagram.complete() {
		if isNew && p.offset == 0 && protocol == ipUDP && len(p.data) >= 4 {
			d.open(datagram, be.Uint16(p.data), be.Uint16(p.data[2:]))
		}
		return Fragment
	}
	table.remove(entry)
	earlier := slices.DeleteFunc(datagram.packets, func(n int64) bool { return n == d.packet.Number })
	if outer := d.out.Fragments; outer != nil { // a tunnel's packet was fragmented too
		earlier, datagram.opened = append(earlier, outer.Packets...), append(datagram.opened, outer.Opened...)
	}
	d.out.Fragments = &Fragments{Packets: earlier, Opened: datagram.opened}
	payload := datagram.assemble()
	return d.transport(protocol, payload, datagram.size-len(payload))
}

// open marks the segment in hand as the start of a datagram between two ports.
func (d *Decoder) open(datagram *partial, from, to uint16) {
	d.out.Opens, d.out.Flow.Src.Port, d.out.Flow.Dst.Port = true, from, to
	if isTunnelPort[from] || isTunnelPort[to] {
		d.out.Flow = Flow{}
	}
	datagram.opened = append(datagram.opened, d.out.Flow)
}

// cover marks a range as received and reports whether any of it is new.
func (p *partial) cover(from, to int) (added bool) {
	for unit := from / 8; unit < (to+7)/8; unit++ {
		if word, bit := &p.covered[unit/64], uint64(1)<<(unit%64); *word&bit == 0 {
			*word |= bit
			added = true
		}
	}
	for p.prefix < maxDatagram/8 && p.covered[p.prefix/64]>>(p.prefix%64)&1 == 1 {
		p.prefix++
	}
	return added
}

func (p *partial) complete() bool { return p.size != 0 && p.prefix*8 >= p.size }

// assemble joins the pieces up to the first byte that was sliced off.
func (p *partial) assemble() []byte {
	slices.SortStableFunc(p.pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	var payload []byte
	for _, next := range p.pieces {
		if next.offset > len(payload) {
			break
		}
		payload = append(payload, after(next.data, len(payload)-next.offset)...)
	}
	return payload[:min(len(payload), p.size)]
}

func (t *fragmentTable) find(key fragmentKey, now int64) *list.Element {
	entry := t.byKey[key]
	if entry == nil {
		if t.byKey == nil {
			t.byKey = map[fragmentKey]*list.Element{}
		}
		entry = t.byAge.PushBack(&partial{key: key, began: now, memory: partialOverhead})
		t.byKey[key] = entry
		t.memory += partialOverhead
	}
	return entry
}

// expire forgets old datagrams, and reports whether a young one had to go too.
func (t *fragmentTable) expire(now int64) (evicted bool) {
	for oldest := t.byAge.Front(); oldest != nil; oldest = t.byAge.Front() {
		if within(oldest.Value.(*partial).began, now, fragmentLifetime) {
			if t.memory <= MaxFragmentBytes {
				break
			}
			evicted = true
		}
		t.remove(oldest)
	}
	return evicted
}

func (t *fragmentTable) remove(entry *list.Element) {
	datagram := t.byAge.Remove(entry).(*partial)
	delete(t.byKey, datagram.key)
	t.memory -= datagram.memory
}

// within reports whether two packet times are close, or cannot be compared.
func within(a, b int64, span time.Duration) bool {
	return a == NoTime || b == NoTime || time.Duration(a-b).Abs() <= span
}
