// Package synth makes up the packet headers around a TCP or UDP payload.
package synth

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"playtap/capture"
)

type networkLayer interface {
	gopacket.SerializableLayer
	gopacket.NetworkLayer
}

type transportLayer interface {
	gopacket.SerializableLayer
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

// Ethernet returns a frame that decodes to the segment, with zero hardware
// addresses and correct checksums. Bytes that the segment is missing count in the
// lengths, and are cut off again.
func Ethernet(s *capture.Segment) []byte {
	if s.Bounced() {
		return bounce(s)
	}
	var transport transportLayer = &layers.UDP{SrcPort: layers.UDPPort(s.Flow.Src.Port), DstPort: layers.UDPPort(s.Flow.Dst.Port)}
	protocol := layers.IPProtocolUDP
	if s.Kind == capture.TCP {
		protocol, transport = layers.IPProtocolTCP, &layers.TCP{
			SrcPort: layers.TCPPort(s.Flow.Src.Port), DstPort: layers.TCPPort(s.Flow.Dst.Port), Seq: s.Seq, Ack: s.Ack, Window: 0xffff,
			FIN: s.Flags&capture.FIN != 0, SYN: s.Flags&capture.SYN != 0, RST: s.Flags&capture.RST != 0, ACK: s.Flags&capture.ACK != 0,
			PSH: len(s.Payload) > 0,
		}
	}
	ip, kind := header(protocol, s.ID, s.Flow.Src.AddrPort().Addr(), s.Flow.Dst.AddrPort().Addr())
	payload := append(s.Payload[:len(s.Payload):len(s.Payload)], make([]byte, s.Missing)...)
	buffer, options := gopacket.NewSerializeBuffer(), gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	// Neither call can fail on these layers.
	_ = transport.SetNetworkLayerForChecksum(ip)
	_ = gopacket.SerializeLayers(buffer, options, transport, gopacket.Payload(payload))
	// A segment from before offloading may be too long for IP, and then has length 0.
	options.FixLengths = len(buffer.Bytes()) <= 0xffff-20
	front := gopacket.NewSerializeBuffer()
	if options.FixLengths {
		front = buffer
	}
	_ = ip.SerializeTo(front, options)
	frame := append(make([]byte, 12, 14+40+len(buffer.Bytes())), byte(kind>>8), byte(kind))
	if frame = append(frame, front.Bytes()...); front != buffer {
		frame = append(frame, buffer.Bytes()...)
	}
	return frame[:len(frame)-int(s.Missing)]
}

func header(protocol layers.IPProtocol, id uint16, from, to netip.Addr) (networkLayer, layers.EthernetType) {
	if from.Is4() && to.Is4() {
		return &layers.IPv4{Version: 4, IHL: 5, Id: id, TTL: 64, Flags: layers.IPv4DontFragment, Protocol: protocol, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}, layers.EthernetTypeIPv4
	}
	source, destination := from.As16(), to.As16()
	return &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: protocol, SrcIP: source[:], DstIP: destination[:]}, layers.EthernetTypeIPv6
}
