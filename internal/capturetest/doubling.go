package capturetest

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"playtap/capture"
)

const ethernetHeader = 14

// Doubling is a way in which a capture comes to hold packets more than once.
type Doubling struct {
	Name string
	Link capture.LinkType
	// begin returns what the capture shows of each frame. The first is seen on time,
	// and each other one gap after the last.
	begin func(rng *rand.Rand, packets []capture.Packet) func(frame []byte) [][]byte
	gap   time.Duration
}

// Doublings are all the known ways.
var Doublings = []Doubling{
	{"pktmon", capture.LinkEthernet, unchanged(4), time.Microsecond},
	{"mergecap", capture.LinkEthernet, unchanged(1), 20 * time.Millisecond},
	{"mirror port", capture.LinkEthernet, mirrored, 50 * time.Microsecond},
	{"server behind NAT", capture.LinkSLL2, translated(true), 5 * time.Microsecond},
	{"clients behind NAT", capture.LinkSLL2, translated(false), 5 * time.Microsecond},
	{"Wi-Fi retries", 105, retried, 300 * time.Microsecond},
}

// Apply doubles packets that are unfragmented IP on Ethernet, or their fragments.
func (d Doubling) Apply(rng *rand.Rand, packets []capture.Packet) (out []capture.Packet) {
	show := d.begin(rng, packets)
	var latest int64
	for _, p := range packets {
		latest = max(latest, p.Time)
		for i, frame := range show(p.Data) {
			out = append(out, capture.Packet{Data: frame, Link: d.Link, Time: latest + int64(i)*int64(d.gap)})
		}
	}
	slices.SortStableFunc(out, func(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) })
	return out
}

func unchanged(maxCopies int) func(*rand.Rand, []capture.Packet) func([]byte) [][]byte {
	return func(rng *rand.Rand, _ []capture.Packet) func([]byte) [][]byte {
		sightings := 2 + rng.IntN(maxCopies)
		return func(frame []byte) [][]byte { return slices.Repeat([][]byte{frame}, sightings) }
	}
}

// routed is a frame's IP packet one hop later.
func routed(frame []byte) []byte {
	ip := bytes.Clone(frame[ethernetHeader:])
	ip[byVersion(ip, 8, 7)]--
	return ip
}

func mirrored(*rand.Rand, []capture.Packet) func([]byte) [][]byte {
	return func(frame []byte) [][]byte { return [][]byte{frame, ethernetIP(routed(frame))} }
}

func addresses(ip []byte) (src, dst []byte) {
	at, size := byVersion(ip, 12, 8), byVersion(ip, 4, 16)
	return ip[at:][:size], ip[at+size:][:size]
}

// clientAndServer are the ends of the first connection between two machines, or else
// of the first packet.
func clientAndServer(packets []capture.Packet) (client, server []byte) {
	var decoder capture.Decoder
	var s capture.Segment
	for i := range packets {
		decoder.Decode(&packets[i], &s)
		if s.Kind == capture.TCP && s.Flags&capture.SYN != 0 && s.Flow.Src.IP != s.Flow.Dst.IP {
			return addresses(packets[i].Data[ethernetHeader:])
		}
	}
	return addresses(packets[0].Data[ethernetHeader:])
}

// translated gives the server or a client another address on a second interface.
func translated(receiver bool) func(*rand.Rand, []capture.Packet) func([]byte) [][]byte {
	return func(_ *rand.Rand, packets []capture.Packet) func([]byte) [][]byte {
		host, server := clientAndServer(packets)
		if receiver {
			host = server
		}
		called := false
		cooked := func(device uint32, outgoing bool, ip []byte) []byte {
			frame := sll2(device)(ip)
			if frame[10] = 0; outgoing {
				frame[10] = 4
			}
			return frame
		}
		return func(frame []byte) [][]byte {
			before, after := bytes.Clone(frame[ethernetHeader:]), routed(frame)
			src, dst := addresses(before)
			_, forwardedTo := addresses(after)
			forwardedFrom, _ := addresses(after)
			in, out := uint32(1), uint32(2)
			switch from, to := bytes.Equal(src, host), bytes.Equal(dst, host); {
			case from == to:
			case from && receiver && !called: // it answers a broadcast, which crosses no NAT
			case to && receiver:
				forwardedTo[0], called = 172, true
			case from && receiver:
				src[0], in, out = 172, out, in
			case from:
				forwardedFrom[0] = 172
			default:
				dst[0], in, out = 172, out, in
			}
			return [][]byte{cooked(in, false, before), cooked(out, true, after)}
		}
	}
}

// retried sends frames up to three times, and may miss the first try.
func retried(rng *rand.Rand, _ []capture.Packet) func([]byte) [][]byte {
	const data, toAccessPoint, retry = 0x08, 0x01, 0x08
	var sequence uint16
	return func(frame []byte) (tries [][]byte) {
		sequence += 1 << 4
		flags := pick[byte](rng, toAccessPoint, toAccessPoint|retry)
		for range 1 + (1+int(sequence>>4))%3 {
			try := wifi(data, flags, 24)(frame[ethernetHeader:])
			le.PutUint16(try[22:], sequence)
			tries, flags = append(tries, try), flags|retry
		}
		return tries
	}
}
