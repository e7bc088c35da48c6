package cut

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/synth"
)

// fileOf writes segments a second apart.
func fileOf(t *testing.T, segments ...capture.Segment) []byte {
	var file bytes.Buffer
	packets := stream{each: func(visit func(*capture.Packet) error) error {
		for i := range segments {
			data := synth.Ethernet(&segments[i])
			at := time.Unix(1_700_000_000+int64(i), 0).UnixNano()
			if err := visit(&capture.Packet{Data: data, Length: uint32(len(data)), Time: at, Link: capture.LinkEthernet}); err != nil {
				return err
			}
		}
		return nil
	}}
	if err := write(&file, packets, NewNotes(), nil); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestRedactedCutKeepsFaultsThatSpanFlows(t *testing.T) {
	for _, prefix := range []string{"::ffff:10.0.0.", "2001:db8::"} {
		at := func(host string, port uint16) capture.Endpoint {
			return capture.EndpointOf(netip.AddrPortFrom(netip.MustParseAddr(prefix+host), port))
		}
		server := at("1", opencity.DefaultPort)
		ada, bram := capture.Flow{Src: at("2", 4000), Dst: server}, capture.Flow{Src: at("3", 4000), Dst: server}
		bytesOf := func(command opencity.Command, data string) []byte {
			return (&opencity.Frame{Command: command, Data: []byte(data)}).Append(nil)
		}
		udp := func(flow capture.Flow, payload []byte) capture.Segment {
			return capture.Segment{Kind: capture.UDP, Flow: flow, Payload: payload}
		}
		tcp := func(flow capture.Flow, flags capture.TCPFlags, seq, ack uint32, payload []byte) capture.Segment {
			return capture.Segment{Kind: capture.TCP, Flow: flow, Flags: flags, Seq: seq, Ack: ack, Payload: payload}
		}
		cnt, ack, broken := bytesOf(opencity.CNT, "\x00\x00\x00\x04"), bytesOf(opencity.ACK, ""), bytesOf(opencity.ACK, "secret")
		broken[19] = 16
		syn, pon := tcp(ada, capture.SYN, 0, 0, nil), udp(ada, bytesOf(opencity.PON, ""))
		for _, test := range []struct {
			want     report.Code
			segments []capture.Segment
		}{
			{report.ConnectRefused, []capture.Segment{udp(ada, cnt), {Kind: capture.ICMP, Flow: ada, Quote: capture.Quote{Bounce: capture.PortClosed}}}},
			{report.ConnectRefused, []capture.Segment{syn, {Kind: capture.ICMP, Flow: ada, Quote: capture.Quote{Bounce: capture.Prohibited, TCP: true}}}},
			{report.ConnectRefused, []capture.Segment{syn, tcp(ada.Reverse(), capture.RST|capture.ACK, 0, 1, nil)}},
			{report.ChatNotRelayed, []capture.Segment{udp(ada, cnt), udp(ada.Reverse(), ack), udp(bram, cnt), udp(bram.Reverse(), ack),
				udp(ada, bytesOf(opencity.MSG, "secret")), pon, pon, pon, pon}},
			{report.ProtocolMalformed, []capture.Segment{udp(ada, cnt), udp(ada.Reverse(), broken)}},
			{report.ProtocolMalformed, []capture.Segment{syn, tcp(ada.Reverse(), capture.SYN|capture.ACK, 0, 1, nil),
				tcp(ada, capture.ACK, 1, 1, cnt), tcp(ada.Reverse(), capture.ACK, 1, 69, broken)}},
		} {
			cut, outcome := cutBytes(t, fileOf(t, test.segments...), Request{Finding: 1, Redact: true})
			found := analyze(t, cut, dissector.Options{}).Ranked()
			if outcome.Lost != nil || len(found) != 1 || found[0].Code != test.want || bytes.Contains(cut, []byte("secret")) {
				t.Errorf("%s, %s: lost %v, found %d, or a secret is left", prefix, test.want, outcome.Lost, len(found))
			}
		}
	}
}
