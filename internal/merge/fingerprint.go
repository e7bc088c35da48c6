package merge

import (
	"encoding/binary"

	"playtap/capture"
	packet "playtap/internal/fingerprint"
)

var le = binary.LittleEndian

func mix(a, b uint64) uint64 { return packet.Mix(a, b) }

// fingerprint is the same wherever a packet is captured.
func fingerprint(s *capture.Segment) uint64 {
	size := len(s.Payload) + int(s.Missing)
	if s.Kind == capture.TCP {
		return packet.Segment(s.Seq, s.Ack, uint8(s.Flags), size)
	}
	return packet.Datagram(s.Payload, size)
}

// hasFingerprint reports whether the snap length left enough of a packet.
func hasFingerprint(s *capture.Segment) bool {
	return s.Missing == 0 || s.Kind == capture.TCP || len(s.Payload) >= packet.HeadBytes
}

// body is a hash of a payload, or 0 if it is sliced.
type body uint32

func bodyOf(s *capture.Segment) body {
	if s.Missing > 0 {
		return 0
	}
	return body(packet.Body(s.Payload))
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

func hashAddress(ip address) uint64 { return packet.Head(ip[:]) }
