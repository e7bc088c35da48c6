package merge

import (
	"encoding/binary"
	"math/bits"

	"playtap/capture"
)

const (
	// headBytes of a datagram make its fingerprint. A snap length of 68, the smallest
	// in common use, leaves that much.
	headBytes = 16
	// bodyBytes of a payload tell apart packets with one fingerprint.
	bodyBytes = 128
)

var le = binary.LittleEndian

// mix hashes two words. It has no seed, so that a merge repeats exactly.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}

// words reads up to 16 bytes.
func words(data []byte) (uint64, uint64) {
	if len(data) >= 16 {
		return le.Uint64(data), le.Uint64(data[8:])
	}
	var padded [16]byte
	copy(padded[:], data)
	return le.Uint64(padded[:]), le.Uint64(padded[8:])
}

// fingerprint is the same wherever a packet is captured. It leaves out addresses and
// ports, which a NAT changes, and what a snap length may cut off.
func fingerprint(s *capture.Segment) uint64 {
	size := uint64(len(s.Payload)) + uint64(s.Missing)
	if s.Kind == capture.TCP {
		flags := s.Flags & (capture.SYN | capture.FIN | capture.RST)
		return mix(mix(uint64(s.Seq), uint64(s.Ack)), size<<8|uint64(flags))
	}
	return mix(mix(words(s.Payload)), size)
}

// hasFingerprint reports whether the snap length left enough of a packet.
func hasFingerprint(s *capture.Segment) bool {
	return s.Missing == 0 || s.Kind == capture.TCP || len(s.Payload) >= headBytes
}

// body is a hash of a payload, or 0 if it is sliced.
type body uint32

func bodyOf(s *capture.Segment) body {
	if s.Missing > 0 {
		return 0
	}
	data := s.Payload[:min(len(s.Payload), bodyBytes)]
	var hash uint64
	for rest := data; len(rest) > 16; rest = rest[16:] {
		hash = mix(le.Uint64(rest)^hash, le.Uint64(rest[8:]))
	}
	a, b := words(data[max(len(data)-16, 0):])
	return body(mix(a^hash, b)) | 1
}

func (b body) mayEqual(other body) bool { return b == other || b == 0 || other == 0 }

// stream is one direction of one protocol between two endpoints.
type stream struct {
	capture.Flow
	kind capture.Kind
}

func (s stream) reverse() stream { return stream{s.Reverse(), s.kind} }

// hashFlow is quick rather than thorough: it reads the end of each address.
func hashFlow(f *capture.Flow) uint64 {
	return mix(le.Uint64(f.Src.IP[8:])+uint64(f.Src.Port), le.Uint64(f.Dst.IP[8:])+uint64(f.Dst.Port))
}

func hashAddress(ip address) uint64 { return mix(words(ip[:])) }
