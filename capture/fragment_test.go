package capture_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/internal/capturetest"
)

const datagramText = "the quick brown fox jumps o"

var datagram = udp(datagramText) // 35 bytes

// fragmenters return bytes from..to of datagram as a fragment. Bytes past its
// end are zeros.
var fragmenters = map[string]func(id uint16, from, to int) capture.Packet{
	"IPv4": func(id uint16, from, to int) capture.Packet {
		part, more := datagramPart(from, to)
		return rawPacket(patched(ipv4(17, part), 4, be.AppendUint16(be.AppendUint16(nil, id), more<<13|uint16(from/8))...))
	},
	"IPv6": func(id uint16, from, to int) capture.Packet {
		part, more := datagramPart(from, to)
		header := be.AppendUint32(be.AppendUint16([]byte{17, 0}, uint16(from)|more), uint32(id))
		return rawPacket(ipv6(44, append(header, part...)))
	},
}

func datagramPart(from, to int) (part []byte, more uint16) {
	part = make([]byte, to-from)
	copy(part, datagram[min(from, len(datagram)):])
	if to != len(datagram) {
		more = 1
	}
	return part, more
}

func TestFragmentsReassemble(t *testing.T) {
	for _, test := range []struct {
		name    string
		pieces  [][3]int // id, from, to
		earlier []int64
	}{
		{"with a tiny last one", [][3]int{{1, 0, 32}, {1, 32, 35}}, []int64{1}},
		{"backwards", [][3]int{{1, 24, 35}, {1, 8, 24}, {1, 0, 8}}, []int64{1, 2}},
		{"overlapping", [][3]int{{1, 0, 16}, {1, 8, 32}, {1, 16, 35}}, []int64{1, 2}},
		{"repeated", [][3]int{{1, 0, 16}, {1, 0, 16}, {1, 16, 35}}, []int64{1}},
		{"among another datagram's", [][3]int{{1, 0, 16}, {2, 16, 35}, {1, 16, 35}}, []int64{1}},
		{"with a stray one past the end", [][3]int{{1, 0, 16}, {1, 48, 64}, {1, 32, 35}, {1, 16, 32}}, []int64{1, 2, 3}},
	} {
		for version, fragment := range fragmenters {
			var decoder capture.Decoder
			var got capture.Segment
			for i, piece := range test.pieces {
				if i > 0 && got.Kind != capture.Fragment {
					t.Errorf("%s %s: packet %d is %v", version, test.name, i, got.Kind)
				}
				p := fragment(uint16(piece[0]), piece[1], piece[2])
				p.Number = int64(i + 1)
				decoder.Decode(&p, &got)
				clear(p.Data) // as reusing a batch does
			}
			if got.Kind != capture.UDP || string(got.Payload) != datagramText || !slices.Equal(got.Fragments.Packets, test.earlier) {
				t.Errorf("%s %s: got %+v from %v", version, test.name, got, got.Fragments)
			}
		}
	}
}

func TestSlicedFragmentsGiveTheStartOfTheDatagram(t *testing.T) {
	fragment := fragmenters["IPv4"]
	got := decode(capturetest.Slice([]capture.Packet{fragment(1, 0, 24), fragment(1, 24, 35)}, 20+12)...)[1]
	if got.Kind != capture.UDP || string(got.Payload) != "the " || int(got.Missing) != len(datagramText)-4 {
		t.Errorf("got %+v", got)
	}
}

func TestFragmentsExpire(t *testing.T) {
	fragment := fragmenters["IPv4"]
	for delay, want := range map[time.Duration]capture.Kind{30 * time.Second: capture.UDP, 31 * time.Second: capture.Fragment} {
		late := fragment(1, 16, 35)
		late.Time += int64(delay)
		if got := decode(fragment(1, 0, 16), late)[1]; got.Kind != want || got.Evicted {
			t.Errorf("after %v: got %+v, want %v", delay, got, want)
		}
	}
}

func TestImpossibleFragments(t *testing.T) {
	for version, fragment := range fragmenters {
		got := kindsOf(decode(fragment(1, 0, 12), fragment(1, 8, 8), fragment(1, 65528, 65544)))
		if want := slices.Repeat([]capture.Kind{capture.Unreadable}, 3); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", version, got)
		}
	}
}

func TestFragmentLimitForgetsTheOldestAndSaysSo(t *testing.T) {
	const size = 60000
	const fit = capture.MaxFragmentBytes / size
	fragment := fragmenters["IPv4"]
	packets := []capture.Packet{fragment(0, 0, 16)}
	for id := range uint16(fit) {
		packets = append(packets, fragment(id+1, 0, size))
	}
	got := decode(append(packets, fragment(999, 0, 16), fragment(999, 16, 35), fragment(0, 16, 35))...)
	if first := slices.IndexFunc(got, func(s capture.Segment) bool { return s.Evicted }); first < fit*9/10 {
		t.Errorf("the first eviction is at index %d of %d", first, fit)
	}
	if young, old := got[len(got)-2], got[len(got)-1]; !bytes.Equal(young.Payload, datagram[8:]) || old.Kind != capture.Fragment {
		t.Errorf("the young datagram is %v and the oldest %v", young.Kind, old.Kind)
	}
}
