package capture

import (
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// maxNesting bounds VLAN tags, labels and tunnels in one packet.
const maxNesting = 32

const (
	etherIPv4     = 0x0800
	etherBridged  = 0x6558
	etherVLAN     = 0x8100
	etherIPv6     = 0x86dd
	etherMPLS     = 0x8847
	etherPPP      = 0x880b
	etherPPPoE    = 0x8864
	etherQinQ     = 0x88a8
	etherERSPAN2  = 0x88be
	etherERSPAN3  = 0x22eb
	etherOldQinQ  = 0x9100
	pppIPv4       = 0x21
	pppIPv6       = 0x57
	pppMPLS       = 0x281
	pppoeOverhead = 6
)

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

	fragments fragmentTable
	copies    copyFilter

	// The packet in hand.
	packet  *Packet
	out     *Segment
	nesting int
	tap     tap
	whole   bool // the link layer vouches that nothing was cut off
}

// Decode describes p in out. Checksums are ignored, because a capture on the
// sending machine has unfinished ones.
func (d *Decoder) Decode(p *Packet, out *Segment) {
	if !p.mayBePlain() || !plain(p.Data, out) {
		d.decode(p, out)
	}
	if p.Journey != nil {
		p.Journey.apply(out)
	}
}

func (d *Decoder) decode(p *Packet, out *Segment) {
	d.packet, d.out, d.nesting, d.whole = p, out, 0, false
	d.tap = tap{id: uint64(p.Interface), shared: p.ManyInterfaces}
	out.Payload, out.Fragments, out.Missing, out.Evicted = nil, nil, 0, false
	out.Kind = d.link(p.Link, p.Data)
	if out.Kind == UDP && d.tap.shared && p.Journey == nil && d.copies.seen(out, d.tap, p.Time) {
		out.Kind = Copy
	}
}

func (d *Decoder) tooDeep() bool {
	d.nesting++
	return d.nesting > maxNesting
}

func (d *Decoder) link(link LinkType, data []byte) Kind {
	switch link {
	case LinkEthernet:
		return d.ethernetFrame(data)
	case LinkSLL:
		return d.cooked(data)
	case LinkSLL2:
		return d.cooked2(data)
	case LinkRawIP, linkRawBSD, linkRawOpenBSD, linkIPv4, linkIPv6:
		return d.ip(data)
	case linkNull, linkLoop:
		// The family's number and byte order vary by system; the IP version does not.
		return d.ip(after(data, 4))
	case linkPPP, linkPPPHDLC:
		return d.ppp(data)
	case linkPPPDirection:
		return d.ppp(after(data, 1))
	case linkPPPoE:
		return d.pppoe(data)
	case linkWiFi:
		return d.wifi(data, false)
	case linkRadiotap:
		return d.radiotap(data)
	case linkNFLOG:
		return d.nflog(data)
	case linkPKTAP, linkPKTAPDarwin:
		return d.pktap(data)
	}
	return UnsupportedLink
}

// after skips a header, leaving nothing if it is not all there.
func after(data []byte, header int) []byte { return data[min(header, len(data)):] }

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
	case etherMPLS:
		if len(data) >= 4 && data[2]&1 == 0 { // not the bottom label
			return d.etherType(etherMPLS, data[4:])
		}
		return d.ip(after(data, 4))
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
	case pppMPLS:
		return d.etherType(etherMPLS, payload)
	}
	return NotIP
}
