package capture_test

import (
	"bytes"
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
	// single comes first, to show that the capture does not double everything.
	single := func(p capture.Packet) capture.Packet {
		p.Data = patched(p.Data, bytes.Index(p.Data, ip)+5, 99)
		return p
	}
	at := func(delay time.Duration, ip []byte) capture.Packet { return on(0, delay, ip) }
	next, nameless := patched(ip, 5, 2), patched(ip, 4, 0, 0)
	toOther := func(ip []byte) []byte { return patched(ip, 19, 77) }
	type packets = []capture.Packet
	type kinds = []capture.Kind
	for _, test := range []struct {
		name    string
		packets packets
		want    kinds
	}{
		{"duplicate on the only interface", packets{single(rawPacket(ip)), rawPacket(ip), rawPacket(ip)}, kinds{fresh, fresh, fresh}},
		{"everything doubled", packets{at(0, ip), at(1, next), at(2, ip), at(3, next)}, kinds{fresh, fresh, again, again}},
		{"duplicate where everything is doubled", packets{at(0, next), at(1, next), at(2, ip), at(3, ip), at(4, ip), at(5, ip)}, kinds{fresh, again, fresh, again, fresh, again}},
		{"resend with no IP id", packets{at(0, nameless), at(200*time.Millisecond, nameless)}, kinds{fresh, fresh}},
		{"run of like datagrams with no IP id", append(packets{at(0, ip)}, slices.Repeat(packets{at(1, nameless)}, 12)...), slices.Repeat(kinds{fresh}, 13)},
		{"NAT", packets{on(0, 0, ip), on(1, 0, patched(toOther(ip), 8, 1))}, kinds{fresh, again}},
		{"one message to two players", packets{at(0, ip), at(0, toOther(ip))}, kinds{fresh, fresh}},
		{"one message to two interfaces, with no IP id", packets{on(0, 0, nameless), on(1, 0, toOther(nameless))}, kinds{fresh, fresh}},
		{"802.11 retries whose first try is missing", packets{single(in("802.11", 0, 1, 1)), in("802.11", 0, 1, 9), in("802.11", 0, 1, 9)}, kinds{fresh, fresh, again}},
		{"three interfaces", packets{on(0, 0, ip), on(1, 0, ip), on(2, 0, ip)}, kinds{fresh, again, again}},
		{"duplicate that crosses both", packets{single(on(0, 0, ip)), on(0, 0, ip), on(1, 0, ip), on(0, 1, ip), on(1, 1, ip)}, kinds{fresh, fresh, again, fresh, again}},
		{"routed, with a lower TTL", packets{on(0, 0, ip), on(1, 0, patched(ip, 8, 63))}, kinds{fresh, again}},
		{"another IP id", packets{on(0, 0, ip), on(1, 0, patched(ip, 5, 2))}, kinds{fresh, fresh}},
		{"another port", packets{on(0, 0, ip), on(1, 0, patched(ip, 23, 2))}, kinds{fresh, fresh}},
		{"another payload", packets{on(0, 0, ip), on(1, 0, patched(ip, 28, 'j'))}, kinds{fresh, fresh}},
		{"two seconds later", packets{on(0, 0, ip), on(1, 2*time.Second, ip)}, kinds{fresh, fresh}},
		{"TCP is left to Stream", packets{on(0, 0, samples[2].ip), on(1, 0, samples[2].ip)}, kinds{capture.TCP, capture.TCP}},
		{"SLL2 devices", packets{single(in("SLL2", 0, 7, 2)), in("SLL2", 0, 7, 2), in("SLL2", 0, 7, 3), in("SLL2", 0, 7, 2)}, kinds{fresh, fresh, again, fresh}},
		{"SLL in and out", packets{in("SLL", 0, 1, 0), in("SLL", time.Millisecond, 1, 4)}, kinds{fresh, again}},
		{"SLL across a bridge", packets{single(in("SLL", 0, 1, 0)), in("SLL", 0, 1, 0), in("SLL", 20*time.Microsecond, 1, 0), in("SLL", time.Millisecond, 1, 0)}, kinds{fresh, fresh, again, fresh}},
		{"PKTAP devices", packets{in("PKTAP", 0, 14, '0'), in("PKTAP", 0, 14, '1')}, kinds{fresh, again}},
		{"PKTAP out and in", packets{single(in("PKTAP", 0, 36, 2)), in("PKTAP", 0, 36, 2), in("PKTAP", 0, 36, 1), in("PKTAP", 0, 36, 2)}, kinds{fresh, fresh, again, fresh}},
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

func TestDoublingThatBeginsLateIsNoticed(t *testing.T) {
	for _, test := range []struct{ before, sightings, maxMissed int }{{100, 2, 4}, {100, 3, 12}, {70000, 2, 256 + 8}} {
		var decoder capture.Decoder
		frame, missed := linkNamed("Ethernet").Wrap(samples[0].ip), 0
		for n := range test.before + 2000 {
			p := capture.Packet{Data: patched(frame, 18, byte(n>>8), byte(n)), Link: capture.LinkEthernet, Time: epoch + int64(n)*1e6}
			var s capture.Segment
			decoder.Decode(&p, &s)
			for seen := 1; n >= test.before && seen < test.sightings; seen++ {
				if decoder.Decode(&p, &s); s.Kind != capture.Copy {
					missed++
				}
			}
		}
		if missed > test.maxMissed {
			t.Errorf("%+v: %d copies count", test, missed)
		}
	}
}
