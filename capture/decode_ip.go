package capture

import (
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	ipHopByHop    = 0
	ipICMP        = 1
	ipIPv4        = 4
	ipTCP         = 6
	ipUDP         = 17
	ipIPv6        = 41
	ipRouting     = 43
	ipFragment    = 44
	ipGRE         = 47
	ipAuth        = 51
	ipICMPv6      = 58
	ipDestination = 60
	ipEtherIP     = 97
	ipL2TP        = 115
	ipMPLS        = 137
	ipEthernet    = 143 // as SRv6 carries it
)

func (d *Decoder) ip(data []byte) Kind {
	if len(data) == 0 || d.tooDeep() {
		return Unreadable
	}
	switch data[0] >> 4 {
	case 4:
		return d.ipv4(data)
	case 6:
		return d.ipv6(data)
	}
	return NotIP
}

// bound trims a link trailer from data, or says how much of size is missing.
func (d *Decoder) bound(data []byte, size int) (captured []byte, missing int) {
	if size <= len(data) || d.whole {
		return data[:min(size, len(data))], 0
	}
	return data, size - len(data)
}

// offloadedSize is the size of a packet whose IP length is 0, as the sender
// leaves it for a network card that will cut it into segments.
func (d *Decoder) offloadedSize(data []byte) int {
	return len(data) + min(max(int(d.packet.Length)-len(d.packet.Data), 0), MaxRecord)
}

func (d *Decoder) ipv4(data []byte) Kind {
	if len(data) < 20 || data[0]>>4 != 4 || d.refutes(data) {
		return Unreadable
	}
	// An error can only be about options or lengths. The fixed fields are set
	// by then, and the lengths are checked here because gopacket wraps large ones.
	_ = d.ip4.DecodeFromBytes(data, gopacket.NilDecodeFeedback)
	header, size := int(d.ip4.IHL)*4, int(be.Uint16(data[2:]))
	if size == 0 {
		size = d.offloadedSize(data)
	}
	if header < 20 || header > size || header > len(data) {
		return Unreadable
	}
	setIPv4(&d.out.Flow.Src.IP, d.ip4.SrcIP)
	setIPv4(&d.out.Flow.Dst.IP, d.ip4.DstIP)
	d.out.ID, d.tap.hops = d.ip4.Id, d.ip4.TTL
	payload, missing := d.bound(data[header:], size-header)
	protocol := uint8(d.ip4.Protocol)
	if more := d.ip4.Flags&layers.IPv4MoreFragments != 0; more || d.ip4.FragOffset != 0 {
		return d.fragment(uint32(d.ip4.Id), protocol, piece{int(d.ip4.FragOffset) * 8, payload, missing}, more)
	}
	return d.transport(protocol, payload, missing)
}

func setIPv4(to *[16]byte, address []byte) {
	le.PutUint64(to[:], 0)
	le.PutUint64(to[8:], 0xffff0000|uint64(le.Uint32(address))<<32)
}

func (d *Decoder) ipv6(data []byte) Kind {
	const header = 40
	if len(data) < header || data[0]>>4 != 6 || d.refutes(data) {
		return Unreadable
	}
	d.out.Flow.Src.IP, d.out.Flow.Dst.IP = [16]byte(data[8:]), [16]byte(data[24:])
	d.out.ID, d.tap.hops = 0, data[7]
	size := int(be.Uint16(data[4:]))
	if size == 0 {
		size = d.offloadedSize(data) - header
	}
	payload, missing := d.bound(data[header:], size)
	return d.transport(data[6], payload, missing)
}

func (d *Decoder) transport(protocol uint8, data []byte, missing int) Kind {
	d.out.Protocol = uint16(protocol)
	switch protocol {
	case ipUDP:
		return d.datagram(data, missing)
	case ipTCP:
		return d.segment(data, missing)
	case ipICMP, ipICMPv6:
		return d.icmp(protocol, data)
	case ipIPv4, ipIPv6:
		return d.ip(data)
	case ipGRE:
		return d.gre(data)
	case ipEtherIP:
		d.tap.add(d.out.Flow.Src.IP[:])
		return d.ethernetFrame(after(data, 2))
	case ipEthernet:
		return d.ethernetFrame(data)
	case ipL2TP:
		return d.l2tpSession(data)
	case ipMPLS:
		return d.etherType(etherMPLS, data)
	case ipHopByHop, ipRouting, ipDestination, ipAuth, ipFragment:
		return d.extension(protocol, data, missing)
	}
	return OtherIP
}

func (d *Decoder) extension(protocol uint8, data []byte, missing int) Kind {
	if len(data) < 8 || d.tooDeep() {
		return Unreadable
	}
	size := (int(data[1]) + 1) * 8
	switch protocol {
	case ipAuth:
		size = (int(data[1]) + 2) * 4
	case ipFragment:
		size = 8
		if offset, more := int(be.Uint16(data[2:])&^7), data[3]&1 != 0; more || offset != 0 {
			return d.fragment(be.Uint32(data[4:]), data[0], piece{offset, data[8:], missing}, more)
		}
	}
	if size > len(data) {
		return Unreadable
	}
	return d.transport(data[0], data[size:], missing)
}

func (d *Decoder) datagram(data []byte, missing int) Kind {
	const header = 8
	if d.udp.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return Unreadable
	}
	if d.udp.Length != 0 {
		if int(d.udp.Length) > len(data)+missing {
			return Unreadable
		}
		missing = int(d.udp.Length) - header - len(d.udp.Payload)
	}
	from, to, payload := uint16(d.udp.SrcPort), uint16(d.udp.DstPort), d.udp.Payload
	for _, port := range [...]uint16{to, from} {
		if kind, ok := d.tryTunnel(port, payload, missing); ok {
			return kind
		}
	}
	d.out.Flow.Src.Port, d.out.Flow.Dst.Port = from, to
	d.setPayload(payload, missing)
	return UDP
}

func (d *Decoder) segment(data []byte, missing int) Kind {
	if len(data) < 20 {
		return Unreadable
	}
	// A bad or sliced option is an error that leaves the fixed fields sound.
	_ = d.tcp.DecodeFromBytes(data, gopacket.NilDecodeFeedback)
	header := int(d.tcp.DataOffset) * 4
	if header < 20 || header > len(data)+missing {
		return Unreadable
	}
	d.out.Flow.Src.Port, d.out.Flow.Dst.Port = uint16(d.tcp.SrcPort), uint16(d.tcp.DstPort)
	d.out.Seq, d.out.Ack, d.out.Flags = d.tcp.Seq, d.tcp.Ack, TCPFlags(data[13])
	if d.tcp.RST {
		d.setPayload(data[len(data):], 0) // a diagnostic, not stream data
	} else {
		d.setPayload(after(data, header), missing-max(header-len(data), 0))
	}
	return TCP
}

func (d *Decoder) setPayload(payload []byte, missing int) {
	d.out.Payload, d.out.Missing = payload, int32(missing)
	// Headers are only ever cut from the front, so capacity tells the position.
	d.out.Offset = int32(cap(d.packet.Data) - cap(payload))
}

func (d *Decoder) gre(data []byte) Kind {
	const checksum, routing, key, sequence, acknowledgement = 0x8000, 0x4000, 0x2000, 0x1000, 0x0080
	if len(data) < 4 || d.tooDeep() {
		return Unreadable
	}
	flags, protocol, size := be.Uint16(data), be.Uint16(data[2:]), 4
	if flags&routing != 0 {
		return OtherIP
	}
	for _, optional := range []uint16{checksum, key, sequence, acknowledgement} {
		if flags&optional != 0 {
			size += 4
		}
	}
	d.tap.add(d.out.Flow.Src.IP[:])
	payload := after(data, size)
	switch {
	case protocol == etherERSPAN2 && flags&sequence == 0: // type I has no header
		return d.ethernetFrame(payload)
	case protocol == etherERSPAN2:
		return d.ethernetFrame(after(payload, 8))
	case protocol == etherERSPAN3 && len(payload) >= 12:
		return d.ethernetFrame(after(payload, 12+8*int(payload[11]&1)))
	}
	return d.etherType(protocol, payload)
}
