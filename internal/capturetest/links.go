package capturetest

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"playtap/capture"
)

// Link is a way to carry IP packets: a link type, perhaps with a tunnel on it.
type Link struct {
	Name string
	Type capture.LinkType
	// Wrap frames an IPv4 or IPv6 packet.
	Wrap func(ip []byte) []byte

	// wrapOther frames it as seen on a second device, if the header names one.
	wrapOther func(ip []byte) []byte
	// trailers says that bytes may follow the packet, as padding does.
	trailers bool
}

// Links lists every form that Rewrap chooses from.
var Links = append([]Link{
	{Name: "Ethernet", Type: 1, Wrap: ethernetIP, trailers: true},
	{Name: "VLAN", Type: 1, Wrap: vlans(0x8100), trailers: true},
	{Name: "stacked VLANs", Type: 1, Wrap: vlans(0x88a8, 0x9100, 0x8100), trailers: true},
	{Name: "MPLS", Type: 1, Wrap: mpls, trailers: true},
	{Name: "raw IP", Type: 101, Wrap: prefix()},
	{Name: "raw IP as type 12", Type: 12, Wrap: prefix()},
	{Name: "Windows loopback", Type: 0, Wrap: loopback(le, 24)},
	{Name: "macOS loopback", Type: 0, Wrap: loopback(le, 30)},
	{Name: "big-endian FreeBSD loopback", Type: 0, Wrap: loopback(be, 28)},
	{Name: "OpenBSD loopback", Type: 108, Wrap: loopback(be, 24)},
	{Name: "SLL", Type: 113, Wrap: sll(0), wrapOther: sll(4), trailers: true},
	{Name: "SLL2", Type: 276, Wrap: sll2(2), wrapOther: sll2(3), trailers: true},
	{Name: "PPP", Type: 9, Wrap: ppp},
	{Name: "PPP with a short protocol field", Type: 9, Wrap: func(ip []byte) []byte { return ppp(ip)[1:] }},
	{Name: "PPP in HDLC", Type: 50, Wrap: chain(ppp, prefix(0xff, 3))},
	{Name: "PPP with direction", Type: 204, Wrap: chain(ppp, prefix(1, 0xff, 3))},
	{Name: "bare PPPoE", Type: 51, Wrap: pppoe},
	{Name: "PPPoE", Type: 1, Wrap: func(ip []byte) []byte { return ethernet(0x8864, pppoe(ip)) }, trailers: true},
	{Name: "802.11", Type: 105, Wrap: wifi(0x08, 0x01, 24)},
	{Name: "802.11 QoS with four addresses and HT control", Type: 105, Wrap: wifi(0x88, 0x83, 36)},
	{Name: "radiotap", Type: 127, Wrap: chain(wifi(0x88, 0x02, 26), prefix(0, 0, 8, 0, 0, 0, 0, 0))},
	{Name: "radiotap with FCS", Type: 127, Wrap: chain(wifi(0x08, 0x01, 24), withFCS, radiotap(0x10))},
	{Name: "radiotap with padding", Type: 127, Wrap: chain(wifi(0x88, 0x01, 26+2), radiotap(0x20))},
	{Name: "NFLOG", Type: 239, Wrap: nflog(2), wrapOther: nflog(3)},
	{Name: "PKTAP", Type: 258, Wrap: chain(ethernetIP, pktap(1, "en0")), wrapOther: chain(ethernetIP, pktap(1, "bridge0"))},
	{Name: "PKTAP of loopback", Type: 258, Wrap: chain(loopback(le, 30), pktap(0, "lo0"))},
	{Name: "IP in IP", Type: 1, Wrap: ipInIP, trailers: true},
	{Name: "GRE", Type: 1, Wrap: func(ip []byte) []byte { return gre(0, etherType(ip), ip) }, trailers: true},
	{Name: "GRE bridge with checksum, key and sequence", Type: 1, Wrap: greEthernet(0xb000, 0x6558)},
	{Name: "ERSPAN I", Type: 1, Wrap: greEthernet(0, 0x88be)},
	{Name: "ERSPAN II", Type: 1, Wrap: greEthernet(0x1000, 0x88be, 0x10, 0, 0, 1, 0, 0, 0, 0)},
	{Name: "ERSPAN III", Type: 1, Wrap: greEthernet(0x1000, 0x22eb, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0)},
	{Name: "VXLAN", Type: 1, Wrap: chain(ethernetIP, vxlan), trailers: true},
	{Name: "VXLAN of a VLAN", Type: 1, Wrap: chain(vlans(0x8100), vxlan)},
}, rarerLinks...)

type wrapper = func([]byte) []byte

// chain applies wrappers from the inside out.
func chain(wrappers ...wrapper) wrapper {
	return func(data []byte) []byte {
		for _, wrap := range wrappers {
			data = wrap(data)
		}
		return data
	}
}

func prefix(header ...byte) wrapper {
	return func(data []byte) []byte { return slices.Concat(header, data) }
}

func byVersion(ip []byte, four, six int) int {
	if ip[0]>>4 == 6 {
		return six
	}
	return four
}

func etherType(ip []byte) int { return byVersion(ip, 0x0800, 0x86dd) }

var sourceMAC, destinationMAC = []byte{2, 0, 0, 0, 0, 1}, []byte{2, 0, 0, 0, 0, 2}

func ethernet(kind int, payload []byte) []byte {
	return slices.Concat(destinationMAC, sourceMAC, be16(kind), payload)
}

func ethernetIP(ip []byte) []byte { return ethernet(etherType(ip), ip) }

func vlans(outermostFirst ...int) wrapper {
	return func(data []byte) []byte {
		kind := etherType(data)
		for i, tag := range slices.Backward(outermostFirst) {
			kind, data = tag, slices.Concat(be16(100+i), be16(kind), data)
		}
		return ethernet(kind, data)
	}
}

func mpls(ip []byte) []byte {
	const bottom, ttl = 1 << 8, 64
	return ethernet(0x8847, slices.Concat(be32(1000<<12|ttl), be32(1001<<12|bottom|ttl), ip))
}

func loopback(order binary.AppendByteOrder, ipv6Family int) wrapper {
	return func(ip []byte) []byte {
		return append(order.AppendUint32(nil, uint32(byVersion(ip, 2, ipv6Family))), ip...)
	}
}

func sll(packetType int) wrapper {
	return func(ip []byte) []byte {
		return slices.Concat(be16(packetType), be16(1), be16(6), sourceMAC, be16(0), be16(etherType(ip)), ip)
	}
}

func sll2(device uint32) wrapper {
	return func(ip []byte) []byte {
		return slices.Concat(be16(etherType(ip)), be16(0), be32(device), be16(1), []byte{0, 6}, sourceMAC, be16(0), ip)
	}
}

func ppp(ip []byte) []byte { return append(be16(byVersion(ip, 0x21, 0x57)), ip...) }

func pppoe(ip []byte) []byte {
	return slices.Concat([]byte{0x11, 0}, be16(7), be16(2+len(ip)), ppp(ip))
}

func wifi(kind, flags byte, headerSize int) wrapper {
	return func(ip []byte) []byte {
		header := make([]byte, headerSize)
		copy(header, slices.Concat([]byte{kind, flags, 0, 0}, destinationMAC, sourceMAC, destinationMAC))
		return slices.Concat(header, []byte{0xaa, 0xaa, 3, 0, 0, 0}, be16(etherType(ip)), ip)
	}
}

func withFCS(frame []byte) []byte { return le.AppendUint32(frame, crc32.ChecksumIEEE(frame)) }

// radiotap has two presence words, so that its timer needs aligning.
func radiotap(flags byte) wrapper {
	const timer, hasFlags, rate, extended = 1 << 0, 1 << 1, 1 << 2, 1 << 31
	header := le.AppendUint32([]byte{0, 0, 26, 0}, timer|hasFlags|rate|extended)
	header = le.AppendUint64(append(header, make([]byte, 4+4)...), 0x4040404040404040)
	return prefix(append(header, flags, 108)...)
}

func nflog(device uint32) wrapper {
	attribute := func(kind uint16, value []byte) []byte {
		return padTo4(append(le.AppendUint16(le.AppendUint16(nil, uint16(4+len(value))), kind), value...))
	}
	return func(ip []byte) []byte {
		return slices.Concat([]byte{byte(byVersion(ip, 2, 10)), 0, 0, 5}, attribute(1, append(be16(etherType(ip)), 1, 0)),
			attribute(10, []byte("game\x00")), attribute(4, be32(device)), attribute(9, ip))
	}
}

func pktap(link uint32, device string) wrapper {
	header := make([]byte, 108)
	le.PutUint32(header, 108)
	le.PutUint32(header[4:], 1) // a packet follows
	le.PutUint32(header[8:], link)
	copy(header[12:], device)
	return prefix(header...)
}

func tunnel(protocol byte, payload []byte) []byte {
	outer := ipPacket{src: []byte{203, 0, 113, 1}, dst: []byte{203, 0, 113, 2}, protocol: protocol, payload: payload}
	return ethernetIP(outer.ipv4(0, nil))
}

func ipInIP(ip []byte) []byte { return tunnel(byte(byVersion(ip, 4, 41)), ip) }

func gre(flags, protocol int, payload []byte) []byte {
	const hasChecksum, hasKey, hasSequence = 0x8000, 0x2000, 0x1000
	packet := slices.Concat(be16(flags), be16(protocol))
	for _, field := range []int{hasChecksum, hasKey, hasSequence} {
		if flags&field != 0 {
			packet = append(packet, 0, 0, 0, 0)
		}
	}
	packet = append(packet, payload...)
	if flags&hasChecksum != 0 {
		be.PutUint16(packet[4:], checksum(packet))
	}
	return tunnel(protocolGRE, packet)
}

func greEthernet(flags, protocol int, header ...byte) wrapper {
	return func(ip []byte) []byte { return gre(flags, protocol, slices.Concat(header, ethernetIP(ip))) }
}

func vxlan(frame []byte) []byte { return overUDP(4789, 0x08, 0, 0, 0, 0, 0, 42, 0)(frame) }
