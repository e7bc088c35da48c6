package capture

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"math/bits"
)

const (
	blockSection    = 0x0a0d0d0a
	blockInterface  = 1
	blockOldPacket  = 2
	blockSimple     = 3
	blockStatistics = 5
	blockPacket     = 6

	byteOrderMagic = 0x1a2b3c4d
	blockOverhead  = 12 // type, and the length twice

	optionComment        = 1
	optionName           = 2
	optionDescription    = 3
	optionDropCount      = 4
	optionInterfaceDrops = 5
	optionSystemDrops    = 7
	optionResolution     = 9
	optionTimeOffset     = 14

	maxInterfaces = 1 << 16
)

type pcapngInterface struct {
	link           LinkType
	snapLength     uint32
	ticksPerSecond uint64 // 0 when the resolution is too fine to use
	tick           uint64 // nanoseconds per tick, or 0 when that is no whole number
	offsetSeconds  int64
	dropsReported  uint64
	part           int // an index of the stored merge's parts
}

type pcapngFile struct {
	order      byteOrder
	interfaces []pcapngInterface
	merge      *storedMerge // nil in an ordinary file
	described  bool         // an interface has been, in any section
	follows    bool         // other packets come before this section's
}

func (f *pcapngFile) parse(data []byte, offset int64, b *Batch) (used int, damage string) {
	for len(data)-used >= blockOverhead {
		block := data[used:]
		kind := f.order.u32(block)
		if kind == blockSection {
			f.order = be.Uint32(block[8:]) == byteOrderMagic
			if f.order.u32(block[8:]) != byteOrderMagic {
				return used, "a section header has no byte-order mark"
			}
		}
		size := f.order.u32(block[4:])
		if size < blockOverhead || size%4 != 0 || size > math.MaxInt32 {
			return used, fmt.Sprintf("a block claims a length of %d", size)
		}
		if int(size) > len(block) {
			switch {
			case size <= MaxRecord:
				return used, ""
			case kind <= blockPacket || kind == blockSection:
				return used, oversized(size)
			case used > 0:
				return used, ""
			}
			f.noteBlock(b, kind, 0, nil)
			return int(size), ""
		}
		if f.order.u32(block[size-4:]) != size {
			return used, "the two lengths of a block differ"
		}
		if damage := f.block(kind, block[8:size-4], offset+int64(used)+8, b); damage != "" {
			return used, damage
		}
		used += int(size)
	}
	return used, ""
}

const blockTooShort = "a block is too short for its contents"

func (f *pcapngFile) block(kind uint32, body []byte, offset int64, b *Batch) (damage string) {
	switch kind {
	case blockPacket, blockOldPacket:
		return f.packet(kind, body, offset, b)
	case blockSimple:
		return f.simplePacket(body, offset, b)
	case blockInterface:
		return f.addInterface(body, b)
	case blockStatistics:
		f.statistics(body, b)
		f.endMark(body, b)
		f.noteBlock(b, kind, 0, body[min(12, len(body)):])
	case blockSection:
		if len(body) < 16 {
			return blockTooShort
		}
		if major := f.order.u16(body[4:]); major != 1 {
			return fmt.Sprintf("pcapng version %d is unknown", major)
		}
		f.follows = f.follows || f.described
		f.interfaces = f.interfaces[:0]
		f.noteBlock(b, kind, 0, body[16:])
		return f.beginSection(body[16:])
	default:
		f.noteBlock(b, kind, 0, nil)
	}
	return ""
}

func (f *pcapngFile) packet(kind uint32, body []byte, offset int64, b *Batch) (damage string) {
	const header = 20
	if len(body) < header || uint64(f.order.u32(body[12:])) > uint64(len(body)-header) {
		return blockTooShort
	}
	index := f.order.u32(body)
	if kind == blockOldPacket {
		index = uint32(f.order.u16(body))
	}
	if index >= uint32(len(f.interfaces)) {
		return fmt.Sprintf("a packet names interface %d, which the file does not describe", index)
	}
	from := &f.interfaces[index]
	end := header + int(f.order.u32(body[12:]))
	b.Idle = 0
	p := b.next()
	p.Data = body[header:end:end]
	p.Time = from.time(uint64(f.order.u32(body[4:]))<<32 | uint64(f.order.u32(body[8:])))
	p.Offset = offset + header
	p.Length = f.order.u32(body[16:])
	p.Link = from.link
	p.Journey = nil
	p.Dropped, p.Interface, p.ManyInterfaces = 0, index, len(f.interfaces) > 1
	var journey []byte
	if options := body[padded(end):]; len(options) > 0 {
		b.notes = append(b.notes, note{block: blockPacket, place: len(b.Packets) - 1, order: f.order, options: options})
		for code, value := range f.options(options) {
			if code == optionDropCount && len(value) == 8 {
				p.Dropped = uint32(min(f.order.u64(value), math.MaxUint32))
				from.dropsReported += uint64(p.Dropped)
			} else if code == optionJourney {
				journey = value
			}
		}
	}
	if f.merge != nil {
		return f.merge.place(b, from, body[:padded(end)], journey)
	}
	return ""
}

func (f *pcapngFile) simplePacket(body []byte, offset int64, b *Batch) (damage string) {
	if len(body) < 4 {
		return blockTooShort
	}
	if len(f.interfaces) == 0 {
		return "a packet comes before any interface"
	}
	length, from := f.order.u32(body), &f.interfaces[0]
	captured := min(length, uint32(len(body)-4))
	if from.snapLength != 0 {
		captured = min(captured, from.snapLength)
	}
	*b.next() = Packet{Data: body[4 : 4+captured : 4+captured], Time: NoTime, Offset: offset + 4, Length: length, Link: from.link}
	if f.merge != nil {
		return f.merge.place(b, from, nil, nil)
	}
	return ""
}

func (f *pcapngFile) addInterface(body []byte, b *Batch) (damage string) {
	if len(body) < 8 {
		return blockTooShort
	}
	if len(f.interfaces) == maxInterfaces {
		return fmt.Sprintf("a section describes more than the limit of %d interfaces", maxInterfaces)
	}
	added := pcapngInterface{link: LinkType(f.order.u16(body)), snapLength: f.order.u32(body[4:]), ticksPerSecond: 1e6}
	var name, description []byte
	for code, value := range f.options(body[8:]) {
		switch {
		case code == optionName:
			name = value
		case code == optionDescription:
			description = value
		case code == optionResolution && len(value) == 1:
			added.ticksPerSecond = ticksPerSecond(value[0])
		case code == optionTimeOffset && len(value) == 8:
			added.offsetSeconds = int64(f.order.u64(value))
		}
	}
	if added.ticksPerSecond != 0 && 1e9%added.ticksPerSecond == 0 {
		added.tick = 1e9 / added.ticksPerSecond
	}
	added.part, damage = f.partOf(name, description)
	if !bytes.HasPrefix(description, []byte(partPrefix)) { // a Writer names merged captures itself
		f.noteBlock(b, blockInterface, len(f.interfaces), body[8:])
	}
	f.interfaces, f.described = append(f.interfaces, added), true
	return damage
}

// statistics passes on drops. The counters are running totals.
func (f *pcapngFile) statistics(body []byte, b *Batch) {
	if len(body) < 12 || f.order.u32(body) >= uint32(len(f.interfaces)) {
		return
	}
	var total uint64
	lately := false
	for code, value := range f.options(body[12:]) {
		lately = lately || code == optionComment && string(value) == latelyComment
		if (code == optionInterfaceDrops || code == optionSystemDrops) && len(value) == 8 {
			if drops := f.order.u64(value); drops <= math.MaxUint32 { // all ones means unknown
				total += drops
			}
		}
	}
	if from := &f.interfaces[f.order.u32(body)]; total > from.dropsReported {
		b.DroppedLately = lately && (b.Dropped == 0 || b.DroppedLately)
		b.Dropped += int64(total - from.dropsReported)
		from.dropsReported = total
	}
}

func (f *pcapngFile) options(data []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(data) >= 4 {
			code, end := f.order.u16(data), 4+int(f.order.u16(data[2:]))
			if code == 0 || end > len(data) || !yield(code, data[4:end]) {
				return
			}
			data = data[min(padded(end), len(data)):]
		}
	}
}

func padded(size int) int { return (size + 3) &^ 3 }

func ticksPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << (resolution & 0x7f) // 0 from 2^64 on
	}
	if resolution > 19 {
		return 0
	}
	return uint64(math.Pow10(int(resolution)))
}

func (i *pcapngInterface) time(ticks uint64) int64 {
	if overflow, nanos := bits.Mul64(ticks, i.tick); i.tick != 0 && i.offsetSeconds == 0 && overflow == 0 && nanos <= maxSeconds*1e9 {
		return int64(nanos)
	}
	if i.ticksPerSecond == 0 {
		return NoTime
	}
	whole := ticks / i.ticksPerSecond
	seconds := int64(whole) + i.offsetSeconds
	if whole > 1<<62 || seconds < 0 || seconds > maxSeconds {
		return NoTime
	}
	high, low := bits.Mul64(ticks%i.ticksPerSecond, 1e9)
	nanos, _ := bits.Div64(high, low, i.ticksPerSecond)
	return seconds*1e9 + int64(nanos)
}

// maxSeconds is the year 2106, where pcap's own clock ends.
const maxSeconds = math.MaxUint32
