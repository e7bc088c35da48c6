package capturetest

import "slices"

var rarerLinks = []Link{
	{Name: "LLC/SNAP", Type: 1, Wrap: snapFrame},
	{Name: "VN-Tag", Type: 1, Wrap: tag(0x8926, 0x80, 1, 0, 2), trailers: true},
	{Name: "E-Tag", Type: 1, Wrap: tag(0x893f, 0, 0, 0, 1, 0, 0)},
	{Name: "Cisco metadata", Type: 1, Wrap: tag(0x8909, 1, 1, 0, 1, 0, 5)},
	{Name: "MACsec in the clear", Type: 1, Wrap: chain(tag(0x88e5, 0x20, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 1, 0, 1), suffix(16))},
	{Name: "PBB", Type: 1, Wrap: chain(ethernetIP, under(0x88e7, 0, 0, 1, 0))},
	{Name: "NSH", Type: 1, Wrap: chain(ethernetIP, under(0x894f, 0x0f, 0xc2, 2, 3, 0, 0, 1, 255))},
	{Name: "multicast MPLS", Type: 1, Wrap: under(0x8848, bottomLabel...)},
	{Name: "pseudowire", Type: 1, Wrap: chain(ethernetIP, prefix(0, 0, 0, 0), under(0x8847, label(2000)...))},
	{Name: "pseudowire without a control word", Type: 1, Wrap: chain(ethernetIP, toAddress(0x44), under(0x8847, label(2001)...))},
	{Name: "EtherIP", Type: 1, Wrap: chain(ethernetIP, overIP(97, 0x30, 0))},
	{Name: "MPLS in IP", Type: 1, Wrap: overIP(137, bottomLabel...)},
	{Name: "VXLAN with a group policy", Type: 1, Wrap: chain(ethernetIP, overUDP(4789, 0x88, 0, 0x12, 0x34, 0, 0, 7, 0))},
	{Name: "VXLAN-GPE", Type: 1, Wrap: func(ip []byte) []byte {
		return overUDP(4790, 0x0c, 0, 0, byte(byVersion(ip, 1, 2)), 0, 0, 7, 0)(ip)
	}},
	{Name: "Geneve with an option", Type: 1, Wrap: chain(ethernetIP, overUDP(6081, 2, 0, 0x65, 0x58, 0, 0, 7, 0, 0xff, 1, 1, 1, 1, 2, 3, 4))},
	{Name: "GTP-U", Type: 1, Wrap: gtp(0x30)},
	{Name: "GTP-U of 5G", Type: 1, Wrap: gtp(0x34, 0, 0, 0, 0x85, 1, 0x10, 9, 0)},
	{Name: "TZSP", Type: 1, Wrap: chain(ethernetIP, overUDP(37008, 1, 0, 0, 1, 0, 10, 1, 200, 1))},
	{Name: "TZSP of 802.11", Type: 1, Wrap: chain(wifi(0x08, 0x01, 24), withFCS, overUDP(37008, 1, 0, 0, 18, 1))},
	{Name: "CAPWAP", Type: 1, Wrap: chain(ethernetIP, overUDP(5247, 0, 0x10, 0x42, 0, 0, 0, 0, 0))},
	{Name: "CAPWAP of Cisco's 802.11", Type: 1, Wrap: chain(wifi(0x01, 0x08, 24), overUDP(5247, 0, 0x10, 0x43, 0, 0, 0, 0, 0))},
	{Name: "L2TP", Type: 1, Wrap: chain(ppp, overUDP(1701, 0x02, 2, 0, 1, 0, 1, 0, 0, 0xff, 3))},
	{Name: "GRE in UDP", Type: 1, Wrap: chain(ethernetIP, overUDP(4754, 0, 0, 0x65, 0x58))},
	{Name: "MPLS in UDP", Type: 1, Wrap: overUDP(6635, bottomLabel...)},
	{Name: "802.11 mesh", Type: 105, Wrap: mesh},
	{Name: "A-MSDU", Type: 105, Wrap: func(ip []byte) []byte { return Aggregate(ip) }},
	{Name: "Prism", Type: 119, Wrap: chain(wifi(0x08, 0x01, 24), prefix(append([]byte{0x44, 0, 0, 0, 144}, make([]byte, 139)...)...))},
	{Name: "AVS", Type: 163, Wrap: chain(wifi(0x08, 0x01, 24), prefix(append([]byte{0x80, 0x21, 0x10, 1, 0, 0, 0, 64}, make([]byte, 56)...)...))},
	{Name: "PPI", Type: 192, Wrap: chain(wifi(0x08, 0x01, 24), prefix(0, 0, 8, 0, 105, 0, 0, 0))},
	{Name: "Cisco HDLC", Type: 104, Wrap: func(ip []byte) []byte { return slices.Concat([]byte{0x0f, 0}, be16(etherType(ip)), ip) }},
	{Name: "pflog", Type: 117, Wrap: func(ip []byte) []byte {
		return slices.Concat([]byte{61, byte(byVersion(ip, 2, 24))}, make([]byte, 62), ip)
	}},
	{Name: "enc", Type: 109, Wrap: func(ip []byte) []byte {
		return slices.Concat([]byte{byte(byVersion(ip, 2, 24))}, make([]byte, 11), ip)
	}},
}

var bottomLabel = label(1000)

func label(number uint32) []byte {
	const bottom, ttl = 1 << 8, 64
	return be32(number<<12 | bottom | ttl)
}

func suffix(zeros int) wrapper {
	return func(data []byte) []byte { return append(data, make([]byte, zeros)...) }
}

// toAddress sets the first byte of a frame's destination.
func toAddress(first byte) wrapper {
	return func(frame []byte) []byte { return slices.Concat([]byte{first}, frame[1:]) }
}

func under(kind int, header ...byte) wrapper {
	return func(data []byte) []byte { return ethernet(kind, slices.Concat(header, data)) }
}

func tag(kind int, fields ...byte) wrapper {
	return func(ip []byte) []byte { return ethernet(kind, slices.Concat(fields, be16(etherType(ip)), ip)) }
}

func overIP(protocol byte, header ...byte) wrapper {
	return func(data []byte) []byte { return tunnel(protocol, slices.Concat(header, data)) }
}

func overUDP(port int, header ...byte) wrapper {
	return func(data []byte) []byte {
		return tunnel(protocolUDP, slices.Concat(be16(50000), be16(port), be16(8+len(header)+len(data)), be16(0), header, data))
	}
}

func gtp(flags byte, options ...byte) wrapper {
	return func(ip []byte) []byte {
		return overUDP(2152, slices.Concat([]byte{flags, 0xff}, be16(len(options)+len(ip)), be32(7), options)...)(ip)
	}
}

func snap(ip []byte) []byte {
	return slices.Concat([]byte{0xaa, 0xaa, 3, 0, 0, 0}, be16(etherType(ip)), ip)
}

func snapFrame(ip []byte) []byte {
	const longest, jumbo = 1500, 0x8870
	if len(snap(ip)) > longest {
		return ethernet(jumbo, snap(ip))
	}
	return ethernet(len(snap(ip)), snap(ip))
}

func mesh(ip []byte) []byte {
	return slices.Concat([]byte{0x88, 0x03, 0, 0}, destinationMAC, sourceMAC, destinationMAC, be16(0), sourceMAC,
		[]byte{0, 1}, []byte{0, 31, 1, 0, 0, 0}, snap(ip))
}

// Aggregate puts IP packets into one 802.11 frame, as an A-MSDU.
func Aggregate(ips ...[]byte) []byte {
	var body []byte
	for _, ip := range ips {
		body = append(padTo4(body), ethernet(len(snap(ip)), snap(ip))...)
	}
	return slices.Concat([]byte{0x88, 0x02, 0, 0}, destinationMAC, sourceMAC, destinationMAC, be16(0), []byte{0x80, 0}, body)
}
