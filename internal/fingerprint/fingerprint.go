// Package fingerprint knows a packet again wherever it was captured. It leaves out
// addresses and ports, which a NAT changes, and what a snap length may cut off.
package fingerprint

import (
	"encoding/binary"
	"math/bits"
)

const (
	// HeadBytes of a datagram make its fingerprint. A snap length of 68, the smallest
	// in common use, leaves that much.
	HeadBytes = 16
	// bodyBytes of a payload tell apart packets with one fingerprint.
	bodyBytes = 128
)

var le = binary.LittleEndian

// Mix hashes two words. It has no seed, so that a result repeats exactly.
func Mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}

// Head hashes up to HeadBytes.
func Head(data []byte) uint64 { return Mix(words(data)) }

func words(data []byte) (uint64, uint64) {
	if len(data) >= 16 {
		return le.Uint64(data), le.Uint64(data[8:])
	}
	var padded [16]byte
	copy(padded[:], data)
	return le.Uint64(padded[:]), le.Uint64(padded[8:])
}

// Datagram is the fingerprint of a UDP payload that had size bytes on the wire.
func Datagram(payload []byte, size int) uint64 { return Mix(Head(payload), uint64(size)) }

// Segment is the fingerprint of a TCP segment.
func Segment(seq, ack uint32, flags uint8, size int) uint64 {
	const finSynRst = 0x07
	return Mix(Mix(uint64(seq), uint64(ack)), uint64(size)<<8|uint64(flags&finSynRst))
}

// Body hashes the start of a payload, and is never 0.
func Body(payload []byte) uint32 {
	data := payload[:min(len(payload), bodyBytes)]
	var hash uint64
	for rest := data; len(rest) > 16; rest = rest[16:] {
		hash = Mix(le.Uint64(rest)^hash, le.Uint64(rest[8:]))
	}
	a, b := words(data[max(len(data)-16, 0):])
	return uint32(Mix(a^hash, b)) | 1
}
