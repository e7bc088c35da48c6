package capture_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/internal/capturetest"
)

func TestGamesMayUseATunnelsPort(t *testing.T) {
	payloads := [][]byte{}
	for _, name := range []string{"postal/cheat2.pcap", "opencity/clean-udp.pcap"} {
		for _, s := range decode(recording(t, name)...) {
			payloads = append(payloads, s.Payload)
		}
	}
	random := rand.NewChaCha8([32]byte{})
	for size := range 600 {
		payloads = append(payloads, make([]byte, size))
		random.Read(payloads[len(payloads)-1])
	}
	var decoder capture.Decoder
	var got capture.Segment
	for _, port := range []uint16{1701, 2152, 3544, 4754, 4789, 4790, 5247, 6081, 6635, 8472, 37008} {
		want := flow4
		want.Src.Port, want.Dst.Port = port, port
		for _, payload := range payloads {
			packet := rawPacket(ipv4(17, udp(string(payload))))
			binary.BigEndian.PutUint32(packet.Data[20:], uint32(port)<<16|uint32(port))
			if decoder.Decode(&packet, &got); got.Kind != capture.UDP || got.Flow != want || !bytes.Equal(got.Payload, payload) {
				t.Fatalf("port %d, % x: got %+v", port, payload, got)
			}
		}
	}
}

func TestEveryPacketOfAnAggregate(t *testing.T) {
	frame := capturetest.Aggregate(ipv4(17, udp("a")), ipv6(6, tcp("bb")), ipv4(17, udp("ccc")))
	for _, link := range []capture.LinkType{105, capture.LinkEthernet} {
		data := slices.Concat(frame, unhex("11223344")) // a frame check sequence
		var got []string
		for s := &decode(capture.Packet{Data: data, Link: link})[0]; s != nil; s = s.Next {
			got = append(got, s.Kind.String(), string(data[s.Offset:][:len(s.Payload)]))
		}
		if want := "UDP a TCP bb UDP ccc"; strings.Join(got, " ") != want {
			t.Errorf("link %v: got %q, want %q", link, got, want)
		}
	}
}

// Their encoders are not among those that tshark vouches for.
func TestFormsThatMustBeGuessed(t *testing.T) {
	ip := samples[0].ip
	air, frame := linkNamed("802.11").Wrap(ip), linkNamed("Ethernet").Wrap(ip)
	for name, data := range map[string][]byte{
		"pktmon's 802.11":            air,
		"pktmon's decrypted 802.11":  slices.Concat(patched(air[:24], 1, 0x41), unhex("0700 0020 00000000"), air[24:]),
		"pktmon's raw IP":            ip,
		"L2TPv3 with a cookie":       linkNamed("Ethernet").Wrap(ipv4(115, slices.Concat(unhex("00000001 aabbccdd"), frame))),
		"Ethernet in SRv6":           linkNamed("Ethernet").Wrap(ipv6(143, frame)),
		"an address like a data bit": patched(frame, 0, 0x08, 0, 0x27),
	} {
		if got := decode(capture.Packet{Data: data, Link: capture.LinkEthernet})[0]; got.Flow != flow4 || string(got.Payload) != "hello" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
