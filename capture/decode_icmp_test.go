package capture

import (
	"net/netip"
	"slices"
	"testing"
)

func icmpv6Error() (packet []byte, quoted Flow) {
	quoted = Flow{EndpointOf(netip.MustParseAddrPort("[2001:db8::1]:4000")), EndpointOf(netip.MustParseAddrPort("[2001:db8::2]:48879"))}
	header := func(next, size byte, from, to Endpoint) []byte {
		return slices.Concat([]byte{0x60, 0, 0, 0, 0, size, next, 64}, from.IP[:], to.IP[:])
	}
	ports := be.AppendUint16(be.AppendUint16(nil, quoted.Src.Port), quoted.Dst.Port)
	return slices.Concat(header(ipICMPv6, 56, quoted.Dst, quoted.Src), []byte{1, 4, 0, 0, 0, 0, 0, 0},
		header(ipTCP, 20, quoted.Src, quoted.Dst), ports, []byte{0, 0, 0, 7}), quoted
}

func TestICMPv6ErrorGivesTheQuotedFlow(t *testing.T) {
	data, want := icmpv6Error()
	var got Segment
	new(Decoder).Decode(&Packet{Link: LinkRawIP, Data: data}, &got)
	if got.Kind != ICMP || got.Quote != (Quote{PortClosed, true}) || got.Flow != want || got.Seq != 7 {
		t.Errorf("got %+v", got)
	}
	for size := 40; size < len(data); size++ {
		if new(Decoder).Decode(&Packet{Link: LinkRawIP, Data: data[:size]}, &got); got.Quote.Bounce != NoBounce {
			t.Errorf("%d bytes give %+v", size, got.Quote)
		}
	}
}

func FuzzICMP(f *testing.F) {
	data, _ := icmpv6Error()
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var got Segment
		if new(Decoder).Decode(&Packet{Link: LinkRawIP, Data: data}, &got); got.Kind == ICMP && len(got.Payload) > 0 {
			t.Errorf("a quote became a payload: %+v", got)
		}
	})
}
