package capturetest

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"playtap/capture"
)

// PcapFile returns a little-endian pcap with nanosecond times. It writes the
// packets' bytes as they are, so link must be the type that they have.
func PcapFile(link capture.LinkType, packets []capture.Packet) []byte {
	return pcapFile(le, false, link, packets)
}

func pcapFile(order binary.AppendByteOrder, micro bool, link capture.LinkType, packets []capture.Packet) []byte {
	magic, tick := uint32(0xa1b23c4d), int64(1)
	if micro {
		magic, tick = 0xa1b2c3d4, 1000
	}
	file := order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, magic), 2), 4)
	file = appendWords(order, file, 0, 0, 262144, uint32(link))
	for _, p := range packets {
		at := max(p.Time, 0)
		file = appendWords(order, file, uint32(at/1e9), uint32(at%1e9/tick), uint32(len(p.Data)), wireLength(&p))
		file = append(file, p.Data...)
	}
	return file
}

// randomOrder picks a byte order for a file. NFLOG attributes must be in the
// file's order, and ours are little-endian.
func randomOrder(rng *rand.Rand, links []Link) binary.AppendByteOrder {
	if oneIn(rng, 2) || slices.ContainsFunc(links, func(l Link) bool { return l.Name == "NFLOG" }) {
		return le
	}
	return be
}

func appendWords(order binary.AppendByteOrder, data []byte, words ...uint32) []byte {
	for _, word := range words {
		data = order.AppendUint32(data, word)
	}
	return data
}

func wholeMicroseconds(packets []capture.Packet) bool {
	return !slices.ContainsFunc(packets, func(p capture.Packet) bool { return p.Time%1000 != 0 })
}
