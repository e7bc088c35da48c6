package synth

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"playtap/capture"
)

// bounceCodes are those of "destination unreachable".
var bounceCodes = [...]struct{ v4, v6 uint8 }{
	capture.PortClosed: {layers.ICMPv4CodePort, layers.ICMPv6CodePortUnreachable},
	capture.Prohibited: {layers.ICMPv4CodeCommAdminProhibited, layers.ICMPv6CodeAdminProhibited},
	capture.NoRoute:    {layers.ICMPv4CodeHost, layers.ICMPv6CodeAddressUnreachable},
}

// bounce returns an ICMP error that quotes headers alone, sent from the quoted destination.
func bounce(s capture.Segment) []byte {
	const ethernet = 14
	quoted := capture.Segment{Kind: capture.UDP, Flow: s.Flow}
	if s.Quote.TCP {
		quoted = capture.Segment{Kind: capture.TCP, Flow: s.Flow, Seq: s.Seq, Flags: capture.SYN}
	}
	quote := gopacket.Payload(Ethernet(&quoted)[ethernet:])
	from, to, codes := s.Flow.Dst.AddrPort().Addr(), s.Flow.Src.AddrPort().Addr(), bounceCodes[s.Quote.Bounce]
	ip, kind := header(layers.IPProtocolICMPv4, s.ID, from, to)
	all := []gopacket.SerializableLayer{ip, &layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(layers.ICMPv4TypeDestinationUnreachable, codes.v4)}, quote}
	if kind == layers.EthernetTypeIPv6 {
		ip, _ = header(layers.IPProtocolICMPv6, 0, from, to)
		icmp := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(layers.ICMPv6TypeDestinationUnreachable, codes.v6)}
		_ = icmp.SetNetworkLayerForChecksum(ip) // it cannot fail for IPv6
		all = []gopacket.SerializableLayer{ip, icmp, gopacket.Payload(make([]byte, 4)), quote}
	}
	buffer := gopacket.NewSerializeBuffer()
	_ = gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, all...) // nor can this
	return append(append(make([]byte, ethernet-2), byte(kind>>8), byte(kind)), buffer.Bytes()...)
}

type networkLayer interface {
	gopacket.SerializableLayer
	gopacket.NetworkLayer
}

func header(protocol layers.IPProtocol, id uint16, from, to netip.Addr) (networkLayer, layers.EthernetType) {
	if from.Is4() && to.Is4() {
		return &layers.IPv4{Version: 4, IHL: 5, Id: id, TTL: hopLimit, Flags: layers.IPv4DontFragment, Protocol: protocol, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}, layers.EthernetTypeIPv4
	}
	source, destination := from.As16(), to.As16()
	return &layers.IPv6{Version: 6, HopLimit: hopLimit, NextHeader: protocol, SrcIP: source[:], DstIP: destination[:]}, layers.EthernetTypeIPv6
}
