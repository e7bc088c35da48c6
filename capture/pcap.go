package capture

import "math/bits"

const pcapHeaderSize = 24

// pcapFlavour is what a pcap's magic number says about its records.
type pcapFlavour struct {
	order      byteOrder
	tick       int64 // nanoseconds per unit of the fraction
	recordSize int
}

func pcapFlavourOf(head []byte) (pcapFlavour, bool) {
	if len(head) < 4 {
		return pcapFlavour{}, false
	}
	for _, order := range []byteOrder{littleEndian, bigEndian} {
		switch order.u32(head) {
		case 0xa1b2c3d4:
			return pcapFlavour{order, 1000, 16}, true
		case 0xa1b23c4d:
			return pcapFlavour{order, 1, 16}, true
		case 0xa1b2cd34: // Kuznetzov's patched tcpdump
			return pcapFlavour{order, 1000, 24}, true
		}
	}
	return pcapFlavour{}, false
}

// pcapFile ignores the header's snap length: real files get it wrong.
type pcapFile struct {
	pcapFlavour
	link LinkType
}

func (f *pcapFile) parse(data []byte, offset int64, b *Batch) (used int, damage string) {
	for {
		used += f.parseRecords(data[used:], offset+int64(used), b)
		record := data[used:]
		if len(record) < 16 {
			return used, ""
		}
		// A header may come again where files were joined with cat.
		flavour, isHeader := f.headerAt(record)
		if captured := f.order.u32(record[8:]); !isHeader && captured > MaxRecord {
			return used, oversized(captured)
		} else if !isHeader || len(record) < pcapHeaderSize {
			return used, ""
		}
		f.pcapFlavour = flavour
		f.link = LinkType(f.order.u32(record[20:])) // the upper bits describe an FCS
		used += pcapHeaderSize
	}
}

// parseRecords stops at anything but a whole record of a possible size.
func (f *pcapFile) parseRecords(data []byte, offset int64, b *Batch) (used int) {
	for len(data)-used >= 16 {
		record := data[used:]
		times, sizes := le.Uint64(record), le.Uint64(record[8:])
		if byte(times) == 0xa1 || byte(times>>24) == 0xa1 {
			if _, isHeader := f.headerAt(record); isHeader {
				break
			}
		}
		if f.order == bigEndian {
			times, sizes = swapHalves(times), swapHalves(sizes)
		}
		captured := int(uint32(sizes))
		start, end := f.recordSize, f.recordSize+captured
		if uint(captured) > MaxRecord || end > len(record) {
			break
		}
		p := b.next()
		p.Data = record[start:end:end]
		p.Time = int64(uint32(times))*1e9 + int64(times>>32)*f.tick
		p.Offset = offset + int64(used+start)
		p.Length, p.Link = uint32(sizes>>32), f.link
		p.Dropped, p.Interface, p.ManyInterfaces = 0, 0, false
		p.Journey = nil
		if captured == 0 && times == 0 {
			p.Time = NoTime // zeros left by a crash
		}
		used += end
	}
	return used
}

// swapHalves changes the byte order of both 32-bit numbers in pair.
func swapHalves(pair uint64) uint64 { return bits.RotateLeft64(bits.ReverseBytes64(pair), 32) }

func (f *pcapFile) headerAt(record []byte) (pcapFlavour, bool) {
	flavour, ok := pcapFlavourOf(record)
	first := f.recordSize == 0
	return flavour, ok && (first || flavour.order.u16(record[4:]) == 2 && flavour.order.u16(record[6:]) == 4)
}
