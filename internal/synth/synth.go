// Package synth makes up the packet headers around a TCP or UDP payload.
package synth

import (
	"encoding/binary"
	"math"

	"github.com/google/gopacket/layers"

	"playtap/capture"
)

const (
	ipv4Size = 20
	udpSize  = 8
	tcpSize  = 20
	hopLimit = 64
)

var be = binary.BigEndian

// Ethernet returns a frame that decodes to the segment, with zero hardware
// addresses and correct checksums. Bytes that the segment is missing count in the
// lengths, and are cut off again.
func Ethernet(s *capture.Segment) []byte {
	pushed := *s
	if len(s.Payload) > 0 {
		pushed.Flags |= capture.PSH
	}
	return AppendEthernet(nil, &pushed)
}

// AppendEthernet is Ethernet, but sets no flag of its own. Unlike gopacket's serializers
// it allocates nothing, which counts over millions of packets.
func AppendEthernet(out []byte, s *capture.Segment) []byte {
	if s.Bounced() {
		return append(out, bounce(*s)...)
	}
	protocol, size, checksumAt := layers.IPProtocolUDP, udpSize, 6
	if s.Kind == capture.TCP {
		protocol, size, checksumAt = layers.IPProtocolTCP, tcpSize, 16
	}
	size += len(s.Payload) + int(s.Missing)
	out, addresses := appendIP(out, s, protocol, size)
	start := len(out)
	out = be.AppendUint16(be.AppendUint16(out, s.Flow.Src.Port), s.Flow.Dst.Port)
	if s.Kind == capture.TCP {
		out = be.AppendUint32(be.AppendUint32(out, s.Seq), s.Ack)
		out = append(out, tcpSize/4<<4, tcpFlags(s), 0xff, 0xff, 0, 0, 0, 0)
	} else {
		out = append(be.AppendUint16(out, uint16(size)), 0, 0)
	}
	out = append(out, s.Payload...)
	// The addresses end the IP header, so one sum covers them and all that follows.
	be.PutUint16(out[start+checksumAt:], checksum(out[start-addresses:], uint64(protocol)+uint64(size)))
	return out
}

// appendIP appends the headers before size bytes, and says how many of them are addresses.
func appendIP(out []byte, s *capture.Segment, protocol layers.IPProtocol, size int) (_ []byte, addresses int) {
	// A segment from before offloading may be too long for IP, and then has length 0.
	length := func(header int) uint16 {
		if size > math.MaxUint16-ipv4Size {
			return 0
		}
		return uint16(header + size)
	}
	from, to := &s.Flow.Src, &s.Flow.Dst
	out = append(out, make([]byte, 12)...)
	if !from.AddrPort().Addr().Is4() || !to.AddrPort().Addr().Is4() {
		out = append(be.AppendUint16(out, uint16(layers.EthernetTypeIPv6)), 6<<4, 0, 0, 0)
		out = append(be.AppendUint16(out, length(0)), byte(protocol), hopLimit)
		return append(append(out, from.IP[:]...), to.IP[:]...), 2 * 16
	}
	out = be.AppendUint16(out, uint16(layers.EthernetTypeIPv4))
	start := len(out)
	out = be.AppendUint16(be.AppendUint16(append(out, 4<<4|ipv4Size/4, 0), length(ipv4Size)), s.ID)
	out = append(out, byte(layers.IPv4DontFragment)<<5, 0, hopLimit, byte(protocol), 0, 0)
	out = append(append(out, from.IP[12:]...), to.IP[12:]...)
	be.PutUint16(out[start+10:], checksum(out[start:], 0))
	return out, 2 * 4
}

func tcpFlags(s *capture.Segment) byte {
	var flags byte
	for bit, flag := range [...]capture.TCPFlags{0: capture.FIN, 1: capture.SYN, 2: capture.RST, 3: capture.PSH, 4: capture.ACK} {
		if s.Flags&flag != 0 {
			flags |= 1 << bit
		}
	}
	return flags
}

// checksum is the Internet checksum of data, on top of sum.
func checksum(data []byte, sum uint64) uint16 {
	for ; len(data) >= 4; data = data[4:] {
		sum += uint64(be.Uint32(data))
	}
	for i, b := range data {
		sum += uint64(b) << (24 - 8*i)
	}
	for sum > math.MaxUint16 {
		sum = sum>>16 + sum&math.MaxUint16
	}
	return ^uint16(sum)
}
