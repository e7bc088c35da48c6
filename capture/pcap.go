package capture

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
	for len(data)-used >= 16 {
		record := data[used:]
		// A header may come again where files were joined with cat.
		if flavour, ok := f.headerAt(record); ok {
			if len(record) < pcapHeaderSize {
				break
			}
			f.pcapFlavour = flavour
			f.link = LinkType(f.order.u32(record[20:])) // the upper bits describe an FCS
			used += pcapHeaderSize
			continue
		}
		captured := f.order.u32(record[8:])
		if captured > MaxRecord {
			return used, oversized(captured)
		}
		end := f.recordSize + int(captured)
		if end > len(record) {
			break
		}
		p := b.next()
		p.Data = record[f.recordSize:end:end]
		p.Time = int64(f.order.u32(record))*1e9 + int64(f.order.u32(record[4:]))*f.tick
		p.Offset = offset + int64(used+f.recordSize)
		p.Length = f.order.u32(record[12:])
		p.Link = f.link
		p.Dropped, p.Interface, p.ManyInterfaces = 0, 0, false
		if captured == 0 && p.Time == 0 {
			p.Time = NoTime // zeros left by a crash
		}
		used += end
	}
	return used, ""
}

func (f *pcapFile) headerAt(record []byte) (pcapFlavour, bool) {
	if record[0] != 0xa1 && record[3] != 0xa1 {
		return pcapFlavour{}, false
	}
	flavour, ok := pcapFlavourOf(record)
	first := f.recordSize == 0
	return flavour, ok && (first || flavour.order.u16(record[4:]) == 2 && flavour.order.u16(record[6:]) == 4)
}
