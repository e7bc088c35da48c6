package capture_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"playtap/capture"
)

func TestCopies(t *testing.T) {
	const fresh, again = capture.UDP, capture.Copy
	ip := patched(samples[0].ip, 4, 0, 1)
	on := func(index uint32, delay time.Duration, ip []byte) capture.Packet {
		return capture.Packet{Data: ip, Link: capture.LinkRawIP, Time: epoch + int64(delay), Interface: index, ManyInterfaces: true}
	}
	// in frames ip and sets one byte of the link header.
	in := func(name string, delay time.Duration, offset int, value byte) capture.Packet {
		link := linkNamed(name)
		return capture.Packet{Data: patched(link.Wrap(ip), offset, value), Link: link.Type, Time: epoch + int64(delay)}
	}
	type packets = []capture.Packet
	type kinds = []capture.Kind
	for _, test := range []struct {
		name    string
		packets packets
		want    kinds
	}{
		{"duplicate on the only interface", packets{rawPacket(ip), rawPacket(ip)}, kinds{fresh, fresh}},
		{"three interfaces", packets{on(0, 0, ip), on(1, 0, ip), on(2, 0, ip)}, kinds{fresh, again, again}},
		{"duplicate that crosses both", packets{on(0, 0, ip), on(1, 0, ip), on(0, 1, ip), on(1, 1, ip)}, kinds{fresh, again, fresh, again}},
		{"routed, with a lower TTL", packets{on(0, 0, ip), on(1, 0, patched(ip, 8, 63))}, kinds{fresh, again}},
		{"another IP id", packets{on(0, 0, ip), on(1, 0, patched(ip, 5, 2))}, kinds{fresh, fresh}},
		{"another port", packets{on(0, 0, ip), on(1, 0, patched(ip, 23, 2))}, kinds{fresh, fresh}},
		{"another payload", packets{on(0, 0, ip), on(1, 0, patched(ip, 28, 'j'))}, kinds{fresh, fresh}},
		{"two seconds later", packets{on(0, 0, ip), on(1, 2*time.Second, ip)}, kinds{fresh, fresh}},
		{"TCP is left to Stream", packets{on(0, 0, samples[2].ip), on(1, 0, samples[2].ip)}, kinds{capture.TCP, capture.TCP}},
		{"SLL2 devices", packets{in("SLL2", 0, 7, 2), in("SLL2", 0, 7, 3), in("SLL2", 0, 7, 2)}, kinds{fresh, again, fresh}},
		{"SLL in and out", packets{in("SLL", 0, 1, 0), in("SLL", time.Millisecond, 1, 4)}, kinds{fresh, again}},
		{"SLL across a bridge", packets{in("SLL", 0, 1, 0), in("SLL", 20*time.Microsecond, 1, 0), in("SLL", time.Millisecond, 1, 0)}, kinds{fresh, again, fresh}},
		{"PKTAP devices", packets{in("PKTAP", 0, 14, '0'), in("PKTAP", 0, 14, '1')}, kinds{fresh, again}},
		{"PKTAP out and in", packets{in("PKTAP", 0, 36, 2), in("PKTAP", 0, 36, 1), in("PKTAP", 0, 36, 2)}, kinds{fresh, again, fresh}},
		{"802.11 retry and relay", packets{in("802.11", 0, 1, 1), in("802.11", 0, 1, 9), in("802.11", 0, 1, 2)}, kinds{fresh, again, again}},
	} {
		if got := kindsOf(decode(test.packets...)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}

func TestCopyFilterRemembersManyDatagramsButNotAll(t *testing.T) {
	const remembered = 1 << 15
	var decoder capture.Decoder
	template := ipv4(17, udp("     "))
	see := func(index uint32, n int) capture.Kind {
		var s capture.Segment
		data := patched(template, 28, []byte(strconv.Itoa(n))...)
		decoder.Decode(&capture.Packet{Data: data, Link: capture.LinkRawIP, Interface: index, ManyInterfaces: true}, &s)
		return s.Kind
	}
	for n := range 2*remembered + 1 {
		see(0, n)
	}
	if recent, old := see(1, remembered), see(1, 0); recent != capture.Copy || old != capture.UDP {
		t.Errorf("a recent datagram is %v and the first %v", recent, old)
	}
}
