package capture_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/gopacket/layers"

	"playtap/capture"
	"playtap/internal/capturetest"
)

var samples = []struct {
	ip   []byte
	kind capture.Kind
	flow capture.Flow
}{
	{ipv4(layers.IPProtocolUDP, udp("hello")), capture.UDP, flow4},
	{ipv6(layers.IPProtocolUDP, udp("hello")), capture.UDP, flow6},
	{ipv4(layers.IPProtocolTCP, tcp("hello")), capture.TCP, flow4},
	{ipv6(layers.IPProtocolTCP, tcp("hello")), capture.TCP, flow6},
}

func TestEveryLinkAtEverySnapLength(t *testing.T) {
	for _, link := range capturetest.Links {
		t.Run(link.Name, func(t *testing.T) {
			for _, sample := range samples {
				whole := []capture.Packet{{Data: link.Wrap(sample.ip), Link: link.Type}}
				start := bytes.Index(whole[0].Data, []byte("hello"))
				for size := range len(whole[0].Data) + 1 {
					got := decode(capturetest.Slice(whole, size)...)[0]
					if size < start {
						if got.Kind == sample.kind && got.Flow == sample.flow {
							t.Fatalf("cut in the headers at %d: got %+v", size, got)
						}
						continue
					}
					want := "hello"[:min(size-start, 5)]
					if got.Kind != sample.kind || got.Flow != sample.flow || string(got.Payload) != want ||
						int(got.Missing) != 5-len(want) || want != "" && int(got.Offset) != start {
						t.Fatalf("cut at %d: got %+v, want %q at %d", size, got, want, start)
					}
				}
			}
		})
	}
}

func TestPacketForms(t *testing.T) {
	const raw, wifi, radiotap, nflog = capture.LinkRawIP, 105, 127, 239
	udp4, udp6, tcp4, tcp6 := samples[0].ip, samples[1].ip, samples[2].ip, samples[3].ip
	air, large := linkNamed("802.11").Wrap(udp4), string(make([]byte, 80000))
	const ethernetHeader = "020000000002 020000000001"
	for _, test := range []struct {
		name    string
		link    capture.LinkType
		data    []byte
		kind    capture.Kind
		payload string
	}{
		{"OpenBSD raw IP", 14, udp4, capture.UDP, "hello"},
		{"bare IPv4", 228, udp4, capture.UDP, "hello"},
		{"bare IPv6", 229, udp6, capture.UDP, "hello"},
		{"PKTAP as macOS numbers it", 149, linkNamed("PKTAP").Wrap(udp4), capture.UDP, "hello"},
		{"big-endian NFLOG", nflog, append(unhex("02000000 0008 0001 08000100 0025 0009"), udp4...), capture.UDP, "hello"},
		{"NFLOG attribute of size 0", nflog, unhex("02000000 0000 0100"), capture.Unreadable, ""},
		{"unknown link", 147, udp4, capture.UnsupportedLink, ""},
		{"ARP", capture.LinkEthernet, unhex(ethernetHeader + "0806 0001"), capture.NotIP, ""},
		{"endless VLAN tags", capture.LinkEthernet, slices.Concat(unhex(ethernetHeader), bytes.Repeat(unhex("8100 0001"), 40), unhex("0800"), udp4), capture.Unreadable, ""},
		{"802.11 beacon", wifi, patched(air, 0, 0x80), capture.NotIP, ""},
		{"802.11 encrypted", wifi, patched(patched(air, 1, 0x41), 24, 1, 2, 3), capture.Encrypted, ""},
		{"802.11 that failed its checksum", radiotap, append(unhex("0000 0900 02000000 40"), air...), capture.Unreadable, ""},
		{"ICMP quoting a datagram", raw, ipv4(layers.IPProtocolICMPv4, append(unhex("0303 0000 00000000"), udp4...)), capture.ICMP, ""},
		{"ESP", raw, ipv4(layers.IPProtocolESP, udp4), capture.OtherIP, ""},
		{"IPv4 header length 16", raw, patched(udp4, 0, 0x44), capture.Unreadable, ""},
		{"IPv4 with a bad option", raw, slices.Concat(patched(udp4[:20], 0, 0x46, 0, 0, 37), unhex("07ff0000"), udp4[20:]), capture.UDP, "hello"},
		{"offloaded IPv4 above 64 KiB", raw, append(patched(tcp4, 2, 0, 0), large...), capture.TCP, "hello" + large},
		{"offloaded IPv6 above 64 KiB", raw, append(patched(tcp6, 4, 0, 0), large...), capture.TCP, "hello" + large},
		{"jumbogram", raw, patched(ipv6(43, append(unhex("0600 c204 00000021"), tcp("hello")...)), 4, 0, 0, 0), capture.TCP, "hello"},
		{"atomic fragment", raw, ipv6(44, append(unhex("0600 0000 00000001"), tcp("hello")...)), capture.TCP, "hello"},
		{"authentication header", raw, ipv6(51, append(unhex("1102 0000 00000001 00000001 aabbccdd"), udp("hello")...)), capture.UDP, "hello"},
		{"extension header past the end", raw, ipv6(60, unhex("1109 0104 00000000")), capture.Unreadable, ""},
		{"IP longer than PPPoE", 51, append(linkNamed("bare PPPoE").Wrap(patched(tcp4, 2, 0, 48)), 0, 0, 0), capture.TCP, "hello"},
		{"UDP shorter than IP", raw, patched(udp4, 24, 0, 10), capture.UDP, "he"},
		{"UDP longer than IP", raw, patched(udp4, 24, 0, 14), capture.Unreadable, ""},
		{"a game on the VXLAN port", raw, patched(ipv4(17, udp(large[:30])), 22, 0x12, 0xb5), capture.UDP, large[:30]},
		{"VXLAN on Linux's port", capture.LinkEthernet, patched(linkNamed("VXLAN").Wrap(udp4), 36, 0x21, 0x18), capture.UDP, "hello"},
		{"TCP with a bad option", raw, patched(ipv4(6, tcp("\x08\xff\x00\x00hello")), 32, 0x60), capture.TCP, "hello"},
		{"TCP header past the end", raw, patched(tcp4, 32, 0xf0), capture.Unreadable, ""},
		{"RST with a diagnostic", raw, patched(tcp4, 33, 0x14), capture.TCP, ""},
	} {
		got := decode(capture.Packet{Data: test.data, Link: test.link})[0]
		if got.Kind != test.kind || string(got.Payload) != test.payload || got.Missing != 0 {
			t.Errorf("%s: got %v with %.20q and %d missing, want %v with %.20q", test.name, got.Kind, got.Payload, got.Missing, test.kind, test.payload)
		}
	}
}

func TestTCPSlicedInsideItsOptions(t *testing.T) {
	whole := rawPacket(patched(ipv4(6, tcp("\x01\x01\x01\x01hello")), 32, 0x60))
	got := decode(capturetest.Slice([]capture.Packet{whole}, 42)...)[0]
	if got.Kind != capture.TCP || got.Seq != 7 || got.Ack != 9 || got.Flags != capture.ACK || len(got.Payload) != 0 || got.Missing != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	packets := append(recording(t, "postal/stall3.pcap"), recording(t, "opencity/clean-tcp6.pcap")...)
	for _, link := range capturetest.Links {
		packets = append(packets, capture.Packet{Data: link.Wrap(samples[0].ip), Link: link.Type})
	}
	var decoder capture.Decoder
	var segment capture.Segment
	if n := testing.AllocsPerRun(3, func() {
		for i := range packets {
			decoder.Decode(&packets[i], &segment)
		}
	}); n != 0 {
		t.Errorf("%v allocations for %d packets", n, len(packets))
	}
}

func TestNames(t *testing.T) {
	for got, want := range map[string]string{
		flow4.Src.String():                       "192.0.2.1:4000",
		flow6.Reverse().Src.String():             "[2001:db8::2]:5000",
		capture.LinkType(257).String():           "257 (PROFIBUS)",
		capture.LinkType(147).String():           "147 (private use)",
		capture.Kind(capture.Kinds - 1).String(): "unsupported link",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzDecode takes two packets, so that it reaches fragments and copies.
func FuzzDecode(f *testing.F) {
	for _, link := range capturetest.Links {
		f.Add(uint16(link.Type), link.Wrap(samples[0].ip), link.Wrap(samples[3].ip))
	}
	for _, fragment := range fragmenters {
		f.Add(uint16(capture.LinkRawIP), fragment(1, 0, 16).Data, fragment(1, 16, len(datagram)).Data)
	}
	f.Fuzz(func(t *testing.T, link uint16, first, second []byte) {
		var decoder capture.Decoder
		var s capture.Segment
		for _, data := range [][]byte{first, second, first} {
			decoder.Decode(&capture.Packet{Data: data, Length: uint32(len(first)), Link: capture.LinkType(link)}, &s)
			if s.Kind != capture.UDP && s.Kind != capture.TCP {
				continue
			}
			if s.Missing < 0 || s.Fragments == nil && (s.Offset < 0 || int(s.Offset) > len(data) || !bytes.HasPrefix(data[s.Offset:], s.Payload)) {
				t.Fatalf("impossible segment %+v", s)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	packets := recording(b, "postal/clean4.pcap")
	var decoder capture.Decoder
	var segment capture.Segment
	for i := 0; b.Loop(); i++ {
		decoder.Decode(&packets[i%len(packets)], &segment)
	}
}
