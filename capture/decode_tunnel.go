package capture

import (
	"github.com/google/gopacket"
)

// This file reads the tunnels that run on UDP, and L2TPv3.

const (
	portL2TP       = 1701
	portGTPU       = 2152
	portTeredo     = 3544
	portGRE        = 4754
	portVXLAN      = 4789
	portVXLANGPE   = 4790
	portCAPWAP     = 5247
	portGeneve     = 6081
	portMPLS       = 6635
	portLinuxVXLAN = 8472
	portTZSP       = 37008
)

var tunnelPorts = []uint32{
	portL2TP, portGTPU, portTeredo, portGRE, portVXLAN, portVXLANGPE, portCAPWAP, portGeneve, portMPLS, portLinuxVXLAN, portTZSP,
}

// isTunnelPort is a table because every datagram asks.
var isTunnelPort = func() (table [1 << 16]bool) {
	for _, port := range tunnelPorts {
		table[port] = true
	}
	return table
}()

// tryTunnel decodes a datagram as the tunnel that a port suggests. A game may use
// the same port, so it fails, and changes nothing, unless a sound packet is inside.
func (d *Decoder) tryTunnel(port uint16, data []byte, missing int) (kind Kind, ok bool) {
	if !isTunnelPort[port] || d.tooDeep() {
		return 0, false
	}
	outer, tap, guess, whole, subframes := *d.out, d.tap, d.guess, d.whole, d.subframes
	d.guess, d.whole = guessing{active: true, missing: missing}, false
	d.tap.add(d.out.Flow.Src.IP[:])
	kind = d.tunnel(port, data)
	ok = d.guess.confirmed && kind != Unreadable || kind == Encrypted || kind == NotIP && d.out.Protocol == etherARP
	if !ok {
		*d.out, d.tap, d.guess, d.whole, d.subframes = outer, tap, guess, whole, subframes
	}
	return kind, ok
}

// guessing is set while only a port number says that the bytes are a packet.
type guessing struct {
	active    bool
	confirmed bool // an IP header has passed isIP
	missing   int  // bytes that were cut off the datagram
}

// refutes reports whether an IP header shows the guess to be wrong.
func (d *Decoder) refutes(header []byte) bool {
	if d.guess.active && !d.guess.confirmed {
		d.guess.confirmed = d.isIP(header)
		return !d.guess.confirmed
	}
	return false
}

// isIP asks for more than a version: a right checksum, or a length that fits.
func (d *Decoder) isIP(data []byte) bool {
	const maxTrailer = 64 // padding, a frame check sequence and MACsec's
	fits := func(size int) bool { return uint(len(data)+d.guess.missing-size) <= maxTrailer }
	switch {
	case len(data) >= 20 && data[0]>>4 == 4:
		return isIPv4Header(data) || data[0] == 0x45 && fits(int(be.Uint16(data[2:]))) && (data[9] == ipUDP || data[9] == ipTCP)
	case len(data) >= 40 && data[0]>>4 == 6:
		// A mirror may shorten what it wraps. UDP repeats the length, and so vouches for it.
		size := be.Uint16(data[4:])
		return size > 0 && (fits(40+int(size)) || data[6] == ipUDP && len(data) >= 46 && be.Uint16(data[44:]) == size)
	}
	return false
}

// isIPv4Header reports whether data starts with one whose checksum is right.
func isIPv4Header(data []byte) bool {
	if len(data) < 20 || data[0] < 0x45 || data[0] > 0x4f || len(data) < int(data[0]&0x0f)*4 {
		return false
	}
	sum := 0
	for at := 0; at < int(data[0]&0x0f)*4; at += 2 {
		sum += int(be.Uint16(data[at:]))
	}
	return sum%0xffff == 0
}

func (d *Decoder) tunnel(port uint16, data []byte) Kind {
	const shortestHeader = 8
	if len(data) < shortestHeader {
		return Unreadable
	}
	switch port {
	case portVXLAN, portLinuxVXLAN, portVXLANGPE:
		return d.vxlanPacket(data)
	case portGeneve:
		return d.geneve(data)
	case portGTPU:
		return d.gtp(data)
	case portTZSP:
		return d.tzsp(data)
	case portCAPWAP:
		return d.capwap(data)
	case portL2TP:
		return d.l2tp(data)
	case portGRE:
		return d.gre(data)
	case portMPLS:
		return d.mpls(data)
	case portTeredo:
		return d.teredo(data)
	}
	return Unreadable
}

func (d *Decoder) vxlanPacket(data []byte) Kind {
	const namesProtocol = 0x04 // VXLAN-GPE
	if d.vxlan.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil || !d.vxlan.ValidIDFlag {
		return Unreadable
	}
	d.tap.add(data[4:7])
	if data[0]&namesProtocol != 0 {
		return d.nextProtocol(data[3], d.vxlan.Payload)
	}
	return d.ethernetFrame(d.vxlan.Payload)
}

func (d *Decoder) geneve(data []byte) Kind {
	if version := data[0] >> 6; version != 0 {
		return Unreadable
	}
	d.tap.add(data[4:7])
	return d.etherType(be.Uint16(data[2:]), after(data, 8+int(data[0])*4))
}

func (d *Decoder) gtp(data []byte) Kind {
	const version1, userData, anyOption, extended = 0x30, 0xff, 0x07, 0x04
	if data[0]&0xf0 != version1 || data[1] != userData {
		return Unreadable
	}
	d.tap.add(data[4:8])
	size := 8
	if data[0]&anyOption != 0 {
		size = 12
	}
	// Each header's last byte says whether another follows.
	for data[0]&extended != 0 && size < len(data) && data[size-1] != 0 {
		if data[size] == 0 {
			return Unreadable
		}
		size += int(data[size]) * 4
	}
	return d.ip(after(data, size))
}

func (d *Decoder) tzsp(data []byte) Kind {
	const version, transmitted, padding, end = 1, 1, 0, 1
	if data[0] != version || data[1] > transmitted {
		return Unreadable
	}
	tags := data[4:]
	for len(tags) >= 2 && tags[0] != end {
		if tags[0] == padding {
			tags = tags[1:]
		} else {
			tags = after(tags, 2+int(tags[1]))
		}
	}
	const ethernet, wifi, prism, avs = 1, 18, 119, 127
	switch frame := after(tags, 1); be.Uint16(data[2:]) {
	case ethernet:
		return d.ethernetFrame(frame)
	case wifi:
		return d.wifi(frame, false)
	case prism, avs:
		return d.prism(frame)
	}
	return Unreadable
}

func (d *Decoder) capwap(data []byte) Kind {
	const native, fragment, keepalive = 0x0100, 0x80, 0x08
	header := be.Uint32(data)
	size := int(header>>19&0x1f) * 4
	if data[0] != 0 || size < 8 || header&(fragment|keepalive) != 0 {
		return Unreadable
	}
	frame := after(data, size)
	switch {
	case header&native == 0:
		return d.ethernetFrame(frame)
	case isWiFi(frame):
		return d.wifi(frame, false)
	case len(frame) >= 2: // Cisco swaps the two bytes of frame control
		if control := (wifiControl{kind: frame[1], flags: frame[0]}); control.opens(frame) {
			return d.wifiData(control, frame, false)
		}
	}
	return Unreadable
}

func (d *Decoder) l2tp(data []byte) Kind {
	const control, hasLength, hasSequence, hasOffset = 0x80, 0x40, 0x08, 0x02
	switch version := data[1] & 0x0f; {
	case data[0]&control != 0 || version != 2 && version != 3:
		return Unreadable
	case version == 3:
		return d.l2tpSession(data[4:])
	}
	size := 6
	if data[0]&hasLength != 0 {
		size += 2
	}
	if data[0]&hasSequence != 0 {
		size += 4
	}
	if data[0]&hasOffset != 0 && size+2 <= len(data) {
		size += 2 + int(be.Uint16(data[size:]))
	}
	return d.ppp(after(data, size))
}

// l2tpSession finds the frame in L2TPv3. Only the two ends know the sizes of the
// cookie and the sublayer that follow the session's id.
func (d *Decoder) l2tpSession(data []byte) Kind {
	const id, longestExtras = 4, 8 + 4
	for size := id; size <= id+longestExtras; size += 4 {
		if frame := after(data, size); isFrame(frame) {
			d.tap.add(data[:id])
			return d.ethernetFrame(frame)
		}
	}
	return OtherIP
}

func (d *Decoder) teredo(data []byte) Kind {
	if be.Uint16(data) == 0 { // an origin indication
		data = data[8:]
	}
	return d.ipv6(data)
}
