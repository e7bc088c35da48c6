package capture_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"playtap/capture"
	"playtap/internal/capturetest"
)

var be, le = binary.BigEndian, binary.LittleEndian

const epoch = int64(1_700_000_000 * time.Second)

var (
	flow4 = flowOf("192.0.2.1:4000", "192.0.2.2:5000")
	flow6 = flowOf("[2001:db8::1]:4000", "[2001:db8::2]:5000")
)

func flowOf(src, dst string) capture.Flow {
	return capture.Flow{Src: capture.EndpointOf(netip.MustParseAddrPort(src)), Dst: capture.EndpointOf(netip.MustParseAddrPort(dst))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

// serialize leaves checksums at 0, as unfinished ones may be.
func serialize(stack ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, stack...); err != nil {
		panic(err)
	}
	return slices.Clip(buffer.Bytes())
}

func ipv4(protocol layers.IPProtocol, payload []byte) []byte {
	return serialize(&layers.IPv4{Version: 4, TTL: 64, Protocol: protocol, SrcIP: flow4.Src.IP[12:], DstIP: flow4.Dst.IP[12:]}, gopacket.Payload(payload))
}

func ipv6(protocol layers.IPProtocol, payload []byte) []byte {
	return serialize(&layers.IPv6{Version: 6, HopLimit: 64, NextHeader: protocol, SrcIP: flow6.Src.IP[:], DstIP: flow6.Dst.IP[:]}, gopacket.Payload(payload))
}

func udp(payload string) []byte {
	return serialize(&layers.UDP{SrcPort: 4000, DstPort: 5000}, gopacket.Payload(payload))
}

func tcp(payload string) []byte {
	return serialize(&layers.TCP{SrcPort: 4000, DstPort: 5000, Seq: 7, Ack: 9, ACK: true}, gopacket.Payload(payload))
}

// patched returns a copy of data with other bytes at an offset.
func patched(data []byte, offset int, with ...byte) []byte {
	data = bytes.Clone(data)
	copy(data[offset:], with)
	return data
}

func linkNamed(name string) capturetest.Link {
	return capturetest.Links[slices.IndexFunc(capturetest.Links, func(l capturetest.Link) bool { return l.Name == name })]
}

func rawPacket(ip []byte) capture.Packet {
	return capture.Packet{Data: ip, Link: capture.LinkRawIP, Time: epoch}
}

// decode numbers the packets and passes them through one Decoder.
func decode(packets ...capture.Packet) []capture.Segment {
	var decoder capture.Decoder
	segments := make([]capture.Segment, len(packets))
	for i, p := range packets {
		p.Number = int64(i + 1)
		decoder.Decode(&p, &segments[i])
	}
	return segments
}

func kindsOf(segments []capture.Segment) []capture.Kind {
	var kinds []capture.Kind
	for _, s := range segments {
		kinds = append(kinds, s.Kind)
	}
	return kinds
}

func read(tb testing.TB, file []byte) ([]capture.Packet, *capture.Damage) {
	tb.Helper()
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	return capturetest.ReadAll(tb, reader)
}

func recording(tb testing.TB, name string) []capture.Packet {
	return capturetest.Load(tb, filepath.Join("../pcaps", name))
}

func oddFile(name string) []byte { return must(os.ReadFile(filepath.Join("testdata/odd", name))) }

// pcapng writes packets with the package's Writer.
func pcapng(tb testing.TB, packets ...capture.Packet) []byte {
	var file bytes.Buffer
	w := must(capture.NewWriter(&file))
	for i := range packets {
		if err := w.WritePacket(&packets[i]); err != nil {
			tb.Fatal(err)
		}
	}
	return file.Bytes()
}

func samePackets(tb testing.TB, got, want []capture.Packet) {
	tb.Helper()
	if len(got) != len(want) {
		tb.Fatalf("got %d packets, want %d", len(got), len(want))
	}
	for i, w := range want {
		if g := got[i]; !bytes.Equal(g.Data, w.Data) || g.Time != w.Time || g.Link != w.Link || g.Length != w.Length || g.Number != int64(i+1) {
			tb.Fatalf("packet %d:\n got %+v\nwant %+v", i+1, g, w)
		}
	}
}
