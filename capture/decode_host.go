package capture

// This file reads the headers that an operating system puts in front of packets
// when it captures on several interfaces at once.

func (d *Decoder) cooked(data []byte) Kind {
	if len(data) < 16 {
		return Unreadable
	}
	d.tap.add(data[:14])
	d.tap.vague, d.tap.heading = true, cookedHeading(data[1])
	return d.etherType(be.Uint16(data[14:]), data[16:])
}

func (d *Decoder) cooked2(data []byte) Kind {
	if len(data) < 20 {
		return Unreadable
	}
	d.tap.add(data[4:11]) // interface, hardware type, direction
	d.tap.heading = cookedHeading(data[10])
	return d.etherType(be.Uint16(data), data[20:])
}

func (d *Decoder) nflog(data []byte) Kind {
	const packetHeader, inputDevice, outputDevice, payload = 1, 4, 5, 9
	for rest := after(data, 4); len(rest) >= 4; {
		// Attributes are in the capturing machine's order, and every type is small.
		order := byteOrder(rest[2]&0x7f == 0 && rest[3]&0x7f != 0)
		size := int(order.u16(rest))
		if size < 4 {
			break
		}
		value := rest[4:min(size, len(rest))]
		switch order.u16(rest[2:]) {
		case packetHeader, inputDevice, outputDevice:
			d.tap.add(value)
		case payload:
			return d.ip(value)
		}
		rest = after(rest, padded(size))
	}
	return Unreadable
}

func (d *Decoder) pktap(data []byte) Kind {
	const nameEnd, direction = 36, 0x03 // the flags follow the name
	if len(data) <= nameEnd || le.Uint32(data) <= nameEnd || uint64(le.Uint32(data)) > uint64(len(data)) || d.tooDeep() {
		return Unreadable
	}
	d.tap.add(data[12:nameEnd])
	d.tap.add([]byte{data[nameEnd] & direction})
	return d.link(LinkType(le.Uint32(data[8:])), data[le.Uint32(data):])
}

// pflog reads the header of BSD's packet filter, which starts with its size.
func (d *Decoder) pflog(data []byte) Kind {
	const name, nameEnd = 4, 20
	if len(data) < nameEnd {
		return Unreadable
	}
	d.tap.add(data[name:nameEnd])
	return d.ip(after(data, padded(int(data[0]))))
}
