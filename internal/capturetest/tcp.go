package capturetest

import (
	"math/rand/v2"
	"slices"
)

const flagFIN, flagSYN, flagRST = 1, 2, 4

// segmenter cuts TCP segments anew.
type segmenter struct {
	rng                    *rand.Rand
	split, resend, reorder bool
	begun                  map[string]bool // by addresses and ports
}

// send returns packets that carry the same stream bytes as p.
func (s *segmenter) send(p ipPacket) []ipPacket {
	if p.protocol != protocolTCP || !s.split {
		return []ipPacket{p}
	}
	direction := string(slices.Concat(p.src, p.dst, p.payload[:4]))
	size := len(p.payload) - int(p.payload[12]>>4)*4
	if size == 0 || p.payload[13]&(flagSYN|flagRST) != 0 {
		s.begun[direction] = s.begun[direction] || p.payload[13]&flagSYN != 0
		return []ipPacket{p}
	}
	offsets := append(cuts(s.rng, size, 1), size)
	var pieces []ipPacket
	for i, from := range offsets[:len(offsets)-1] {
		pieces = append(pieces, tcpPiece(p, from, offsets[i+1]))
	}
	if s.resend && oneIn(s.rng, 2) {
		from := s.rng.IntN(size)
		pieces = append(pieces, tcpPiece(p, from, from+1+s.rng.IntN(size-from)))
	}
	switch {
	case s.reorder && s.begun[direction]:
		shuffle(s.rng, pieces)
	case s.reorder:
		// With no SYN, the first piece is all that says where the stream starts.
		shuffle(s.rng, pieces[1:])
	}
	s.begun[direction] = true
	return pieces
}

// tcpPiece is the segment that holds only bytes from..to of p's data.
func tcpPiece(p ipPacket, from, to int) ipPacket {
	headerSize := int(p.payload[12]>>4) * 4
	data := p.payload[headerSize:]
	segment := slices.Concat(p.payload[:headerSize], data[from:to])
	be.PutUint32(segment[4:], be.Uint32(segment[4:])+uint32(from))
	if to < len(data) {
		segment[13] &^= flagFIN
	}
	be.PutUint16(segment[16:], 0)
	be.PutUint16(segment[16:], checksum(slices.Concat(p.src, p.dst, be16(protocolTCP), be16(len(segment)), segment)))
	p.payload = segment
	return p
}
