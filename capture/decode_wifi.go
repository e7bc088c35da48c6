package capture

import "bytes"

func (d *Decoder) radiotap(data []byte) Kind {
	const hasTimer, hasFlags, morePresent = 1 << 0, 1 << 1, 1 << 31
	const flagPadded, flagBadChecksum = 0x20, 0x40
	if len(data) < 8 || le.Uint16(data[2:]) < 8 || int(le.Uint16(data[2:])) > len(data) {
		return Unreadable
	}
	header := data[:le.Uint16(data[2:])]
	present, at := le.Uint32(header[4:]), 8
	for at+4 <= len(header) && le.Uint32(header[at-4:])&morePresent != 0 {
		at += 4
	}
	if present&hasTimer != 0 {
		at = (at+7)&^7 + 8
	}
	var flags byte
	if present&hasFlags != 0 && at < len(header) {
		flags = header[at]
	}
	if flags&flagBadChecksum != 0 {
		return Unreadable
	}
	return d.wifi(data[len(header):], flags&flagPadded != 0)
}

var snapHeader = []byte{0xaa, 0xaa, 0x03, 0, 0}

func (d *Decoder) wifi(data []byte, aligned bool) Kind {
	const typeMask, typeData, noBody, hasQoS = 0x0c, 0x08, 0x40, 0x80
	const direction, retry, protected, hasHT = 0x03, 0x08, 0x40, 0x80
	if len(data) < 2 {
		return Unreadable
	}
	kind, flags := data[0], data[1]
	if kind&typeMask != typeData || kind&noBody != 0 {
		return NotIP
	}
	size := 24
	if flags&direction == direction {
		size += 6 // a fourth address
	}
	if kind&hasQoS != 0 {
		size += 2
		if flags&hasHT != 0 {
			size += 4
		}
	}
	if aligned {
		size = padded(size)
	}
	body := after(data, size)
	if !bytes.HasPrefix(body, snapHeader) || len(body) < 8 {
		if flags&protected != 0 {
			return Encrypted
		}
		return NotIP
	}
	// The air carries one datagram to and from the access point, and again on
	// each retry. None of those is a duplicate to the receiver.
	d.tap.add([]byte{flags & (direction | retry)})
	return d.etherType(be.Uint16(body[6:]), body[8:])
}
