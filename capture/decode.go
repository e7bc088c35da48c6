package capture

import (
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// maxNesting bounds VLAN tags, labels and tunnels in one packet.
const maxNesting = 32

const (
	etherIPv4          = 0x0800
	etherARP           = 0x0806
	etherMPLSMulticast = 0x8848
	etherJumboLLC      = 0x8870
	etherMACsec        = 0x88e5
	etherPBB           = 0x88e7
	etherCiscoMeta     = 0x8909
	etherVNTag         = 0x8926
	etherETag          = 0x893f
	etherNSH           = 0x894f
	etherBridged       = 0x6558
	etherVLAN          = 0x8100
	etherIPv6          = 0x86dd
	etherMPLS          = 0x8847
	etherPPP           = 0x880b
	etherPPPoE         = 0x8864
	etherQinQ          = 0x88a8
	etherERSPAN2       = 0x88be
	etherERSPAN3       = 0x22eb
	etherOldQinQ       = 0x9100
	pppBridged         = 0x31
	pppIPv4            = 0x21
	pppIPv6            = 0x57
	pppMPLS            = 0x281
	pppoeOverhead      = 6
)

// leastEtherType tells a type from the length that 802.3 has in its place.
const leastEtherType = 0x0600

// Decoder finds the TCP or UDP payload of packets. It remembers IP fragments
// and recent datagrams, so use one Decoder per capture, in packet order. The
// zero value is ready to use.
type Decoder struct {
	ethernet layers.Ethernet
	vlan     layers.Dot1Q
	ip4      layers.IPv4
	udp      layers.UDP
	tcp      layers.TCP
	vxlan    layers.VXLAN

	spare     []Segment // for subframes
	fragments fragmentTable
	copies    copyFilter

	// The packet in hand.
	packet    *Packet
	out       *Segment
	nesting   int
	tap       tap
	whole     bool // the link layer vouches that nothing was cut off
	guess     guessing
	subframes subframes
}

// Decode describes p in out. Checksums are ignored, because a capture on the
// sending machine has unfinished ones.
func (d *Decoder) Decode(p *Packet, out *Segment) {
	out.Renamed, out.Fold, out.Behind = false, NotFolded, 0
	if !p.mayBePlain() || !plain(p.Data, out) {
		d.decode(p, out)
	} else if p.Journey == nil && !d.copies.resting(out) {
		const ttl = 22
		d.tap = tap{id: uint64(p.Interface), hops: p.Data[ttl]}
		d.copies.fold(p, out, &d.tap)
	}
	if p.Journey != nil {
		p.Journey.apply(out)
	}
}

func (d *Decoder) decode(p *Packet, out *Segment) {
	d.packet, d.subframes = p, subframes{}
	d.begin(out)
	d.tap = tap{id: uint64(p.Interface), shared: p.ManyInterfaces}
	d.finish(d.link(p.Link, p.Data))
	for len(d.subframes.rest) > 0 {
		next := d.spareSegment()
		d.out.Next = next
		d.begin(next)
		d.finish(d.nextSubframe())
	}
}

// begin and finish surround the decoding of each segment of the packet in hand.
func (d *Decoder) begin(out *Segment) {
	d.out, d.nesting, d.whole, d.guess = out, 0, false, guessing{}
	out.Payload, out.Fragments, out.Missing, out.Evicted = nil, nil, 0, false
	out.Next, out.Protocol, out.Opens = nil, 0, false
}

func (d *Decoder) finish(kind Kind) {
	p, out := d.packet, d.out
	out.Kind = kind
	if kind == UDP || kind == TCP {
		out.Protocol = 0
	}
	if (kind == UDP || kind == TCP) && p.Journey == nil && (d.tap.shared || !d.copies.resting(out)) {
		d.copies.fold(p, out, &d.tap)
	}
}

func (d *Decoder) tooDeep() bool {
	d.nesting++
	return d.nesting > maxNesting
}

func (d *Decoder) link(link LinkType, data []byte) Kind {
	switch link {
	case LinkEthernet:
		return d.labelledEthernet(data)
	case LinkSLL:
		return d.cooked(data)
	case LinkSLL2:
		return d.cooked2(data)
	case LinkRawIP, linkRawBSD, linkRawOpenBSD, linkIPv4, linkIPv6:
		return d.ip(data)
	case linkNull, linkLoop:
		// The family's number and byte order vary by system; the IP version does not.
		return d.ip(after(data, 4))
	case linkCiscoHDLC:
		return d.tagged(data, 2)
	case linkPPP, linkPPPHDLC:
		if len(data) > 1 && data[0]&0x7f == 0x0f && data[1] == 0 { // Cisco's addresses
			return d.tagged(data, 2)
		}
		return d.ppp(data)
	case linkPPPDirection:
		return d.ppp(after(data, 1))
	case linkPPPoE:
		return d.pppoe(data)
	case linkWiFi:
		return d.wifi(data, false)
	case linkRadiotap:
		return d.radiotap(data)
	case linkPrism, linkAVS:
		return d.prism(data)
	case linkPPI:
		return d.ppi(data)
	case linkPFLog:
		return d.pflog(data)
	case linkEnc:
		return d.ip(after(data, 12))
	case linkNFLOG:
		return d.nflog(data)
	case linkPKTAP, linkPKTAPDarwin:
		return d.pktap(data)
	}
	return UnsupportedLink
}

// after skips a header, leaving nothing if it is not all there.
func after(data []byte, header int) []byte { return data[min(header, len(data)):] }

// labelledEthernet allows for Windows's pktmon, which calls every link Ethernet.
func (d *Decoder) labelledEthernet(data []byte) Kind {
	switch {
	case isWiFi(data):
		return d.wifi(data, false)
	case !isFrame(data) && d.isIP(data) && (data[0]>>4 == 4 || data[6] == ipUDP || data[6] == ipTCP):
		return d.ip(data)
	}
	return d.ethernetFrame(data)
}

func (d *Decoder) ethernetFrame(data []byte) Kind {
	if d.ethernet.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return Unreadable
	}
	return d.etherType(uint16(d.ethernet.EthernetType), d.ethernet.Payload)
}

func (d *Decoder) etherType(kind uint16, data []byte) Kind {
	if d.tooDeep() {
		return Unreadable
	}
	d.out.Protocol = kind
	switch kind {
	case etherIPv4:
		return d.ipv4(data)
	case etherIPv6:
		return d.ipv6(data)
	case etherVLAN, etherQinQ, etherOldQinQ:
		if d.vlan.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return Unreadable
		}
		return d.etherType(uint16(d.vlan.Type), d.vlan.Payload)
	case etherPPPoE:
		return d.pppoe(data)
	case etherPPP:
		return d.ppp(data)
	case etherBridged:
		return d.ethernetFrame(data)
	case etherMPLS, etherMPLSMulticast:
		return d.mpls(data)
	case etherVNTag:
		return d.tagged(data, 4)
	case etherETag, etherCiscoMeta:
		return d.tagged(data, 6)
	case etherPBB:
		return d.ethernetFrame(after(data, 4))
	case etherMACsec:
		return d.macsec(data)
	case etherNSH:
		return d.networkService(data)
	}
	if kind < leastEtherType || kind == etherJumboLLC {
		return d.llc(data)
	}
	return NotIP
}

func (d *Decoder) pppoe(data []byte) Kind {
	if len(data) < pppoeOverhead {
		return Unreadable
	}
	end := pppoeOverhead + int(be.Uint16(data[4:]))
	// Some routers count Ethernet padding in the IP length. PPPoE's is right.
	d.whole = end <= len(data)
	return d.ppp(data[pppoeOverhead:min(len(data), end)])
}

func (d *Decoder) ppp(data []byte) Kind {
	if len(data) >= 2 && data[0] == 0xff && data[1] == 0x03 {
		data = data[2:]
	}
	if len(data) < 2 {
		return Unreadable
	}
	protocol, payload := be.Uint16(data), data[2:]
	if data[0]&1 == 1 { // compressed to one byte
		protocol, payload = uint16(data[0]), data[1:]
	}
	switch protocol {
	case pppIPv4, pppIPv6:
		return d.ip(payload)
	case pppBridged:
		return d.etherType(etherBridged, after(payload, 2))
	case pppMPLS:
		return d.etherType(etherMPLS, payload)
	}
	d.out.Protocol = etherPPP
	return NotIP
}
