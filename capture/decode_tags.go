package capture

import "bytes"

// This file reads what stands between an Ethernet header and the packet.

// llc reads an 802.2 header. Only SNAP with an EtherType leads to IP.
func (d *Decoder) llc(data []byte) Kind {
	if !isSNAP(data) {
		d.out.Protocol = 0
		return NotIP
	}
	return d.etherType(be.Uint16(data[6:]), data[8:])
}

func isSNAP(data []byte) bool {
	return len(data) >= 8 && bytes.HasPrefix(data, []byte{0xaa, 0xaa, 0x03, 0, 0})
}

// tagged skips a tag that an EtherType follows.
func (d *Decoder) tagged(data []byte, size int) Kind {
	if len(data) < size+2 {
		return Unreadable
	}
	return d.etherType(be.Uint16(data[size:]), data[size+2:])
}

func (d *Decoder) macsec(data []byte) Kind {
	const hasChannel, encrypted = 0x20, 0x08
	switch {
	case len(data) == 0:
		return Unreadable
	case data[0]&encrypted != 0:
		return NotIP
	case data[0]&hasChannel != 0:
		return d.tagged(data, 14)
	}
	return d.tagged(data, 6)
}

// mpls has to guess what follows the labels, since only the routers know.
func (d *Decoder) mpls(data []byte) Kind {
	const label, controlWord = 4, 4
	for len(data) >= label && data[2]&1 == 0 { // not the bottom label
		if d.tooDeep() {
			return Unreadable
		}
		data = data[label:]
	}
	data = after(data, label)
	switch {
	case len(data) == 0:
		return Unreadable
	case isIPv4Header(data):
		return d.ip(data)
	case data[0] == 0 && isFrame(after(data, controlWord)):
		return d.ethernetFrame(data[controlWord:])
	case isFrame(data) && !d.isIP(data): // an address may start with 4 or 6
		return d.ethernetFrame(data)
	case data[0] == 0:
		return d.ip(after(data, controlWord))
	}
	return d.ip(data)
}

// networkService reads an NSH header (RFC 8300).
func (d *Decoder) networkService(data []byte) Kind {
	if len(data) < 8 || d.tooDeep() {
		return Unreadable
	}
	return d.nextProtocol(data[3], after(data, int(data[1]&0x3f)*4))
}

// nextProtocol follows the numbers that NSH and VXLAN-GPE share.
func (d *Decoder) nextProtocol(next byte, data []byte) Kind {
	kinds := [...]uint16{1: etherIPv4, 2: etherIPv6, 3: etherBridged, 4: etherNSH, 5: etherMPLS}
	if next == 0 || int(next) >= len(kinds) {
		return NotIP
	}
	return d.etherType(kinds[next], data)
}

// isFrame reports whether data starts like an Ethernet frame that leads to IP.
func isFrame(data []byte) bool {
	const addresses, tag = 12, 4
	for rest := after(data, addresses); len(rest) > 2; rest = after(rest, tag) {
		switch be.Uint16(rest) {
		case etherIPv4:
			return rest[2]>>4 == 4
		case etherIPv6:
			return rest[2]>>4 == 6
		case etherPPPoE:
			return rest[2] == 0x11 // version and type
		case etherVLAN, etherQinQ, etherOldQinQ:
		default:
			return false
		}
	}
	return false
}
