package capturetest

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"playtap/capture"
)

const (
	protocolHopByHop    = 0
	protocolTCP         = 6
	protocolUDP         = 17
	protocolRouting     = 43
	protocolFragment    = 44
	protocolGRE         = 47
	protocolDestination = 60
)

// ipPacket is an unfragmented IP packet without options or extension headers.
type ipPacket struct {
	src, dst []byte // 4 or 16 bytes
	id       uint16
	protocol byte
	payload  []byte
}

func parseFrame(p *capture.Packet) ipPacket {
	if p.Link == capture.LinkEthernet && len(p.Data) >= 14+20 {
		switch kind, ip := be.Uint16(p.Data[12:]), p.Data[14:]; {
		case kind == 0x0800 && be.Uint16(ip[6:])&0x3fff == 0 && int(be.Uint16(ip[2:])) <= len(ip):
			return ipPacket{ip[12:16], ip[16:20], be.Uint16(ip[4:]), ip[9], ip[ip[0]&15*4 : be.Uint16(ip[2:])]}
		case kind == 0x86dd && 40+int(be.Uint16(ip[4:])) <= len(ip):
			return ipPacket{ip[8:24], ip[24:40], 0, ip[6], ip[40:][:be.Uint16(ip[4:])]}
		}
	}
	panic(fmt.Sprintf("capturetest: packet %d is not a whole, unfragmented IP packet on Ethernet", p.Number))
}

func (p ipPacket) isIPv6() bool { return len(p.src) == 16 }

// ipv4 encodes p. The fragment field holds the flags and the offset.
func (p ipPacket) ipv4(fragment int, options []byte) []byte {
	size := 20 + len(options)
	header := slices.Concat([]byte{0x40 | byte(size/4), 0}, be16(size+len(p.payload)), be16(int(p.id)), be16(fragment),
		[]byte{64, p.protocol, 0, 0}, p.src, p.dst, options)
	be.PutUint16(header[10:], checksum(header))
	return append(header, p.payload...)
}

func (p ipPacket) ipv6() []byte {
	return slices.Concat([]byte{0x60, 0, 0, 0}, be16(len(p.payload)), []byte{p.protocol, 64}, p.src, p.dst, p.payload)
}

// behind puts an IPv6 extension header before the payload. Rest is the header
// without its first byte.
func (p ipPacket) behind(protocol byte, rest []byte) ipPacket {
	p.protocol, p.payload = protocol, slices.Concat([]byte{p.protocol}, rest, p.payload)
	return p
}

func checksum(data []byte) uint16 {
	var sum uint32
	for i, b := range data {
		sum += uint32(b) << (8 * (1 - i%2))
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}

// network is how the IP layer treats packets.
type network struct {
	rng                           *rand.Rand
	fragment, reorder, extensions bool
	lastID                        uint16
}

// send returns the encoded packets that carry p.
func (n *network) send(p ipPacket) [][]byte {
	extend := n.extensions && oneIn(n.rng, 2)
	if extend && p.isIPv6() && oneIn(n.rng, 2) {
		p = p.behind(protocolDestination, n.paddingOptions())
	}
	offsets := []int{0}
	if n.fragment && oneIn(n.rng, 3) {
		offsets = cuts(n.rng, len(p.payload), 8)
	}
	if len(offsets) > 1 {
		n.lastID++
		// Wireshark confuses datagrams whose ids differ as their protocols do.
		p.id = bits.ReverseBytes16(n.lastID)
	}
	var packets [][]byte
	for i, offset := range offsets {
		part, more := p, 0
		part.payload = p.payload[offset:]
		if i+1 < len(offsets) {
			part.payload, more = p.payload[offset:offsets[i+1]], 1
		}
		if !p.isIPv6() {
			var options []byte
			if extend {
				options = []byte{0x94, 4, 0, 0} // router alert
			}
			packets = append(packets, part.ipv4(more<<13|offset/8, options))
			continue
		}
		// A fragment header on a whole packet makes an atomic fragment.
		if len(offsets) > 1 || extend && oneIn(n.rng, 3) {
			part = part.behind(protocolFragment, slices.Concat([]byte{0}, be16(offset|more), be32(uint32(p.id))))
		}
		if extend {
			arrived := slices.Concat([]byte{2, 2, 0, 0, 0, 0, 0}, p.dst) // type 2, no segments left
			part = part.behind(protocolRouting, arrived).behind(protocolHopByHop, n.paddingOptions())
		}
		packets = append(packets, part.ipv6())
	}
	if n.reorder {
		shuffle(n.rng, packets)
	}
	return packets
}

func (n *network) paddingOptions() []byte {
	const padN = 1
	units := n.rng.IntN(3)
	return append([]byte{byte(units), padN, byte(4 + 8*units)}, make([]byte, 4+8*units)...)
}

// cuts returns where up to four pieces of size bytes start, at multiples of unit.
func cuts(rng *rand.Rand, size, unit int) []int {
	offsets := []int{0}
	for range 1 + rng.IntN(3) {
		offsets = append(offsets, rng.IntN(max(size, 1))/unit*unit)
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}
