package dissector_test

import (
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

func packetsOf(t *testing.T, name string) (packets []capture.Packet) {
	file := must(capture.Open("../pcaps/" + name))
	defer file.Close()
	for batch := new(capture.Batch); file.ReadBatch(batch) == nil; batch = new(capture.Batch) {
		packets = append(packets, batch.Packets...)
	}
	return packets
}

func TestDropsToldAtTheEndAccuseNobody(t *testing.T) {
	for _, name := range []string{"opencity/clean-udp.pcap", "postal/clean4.pcap"} {
		packets, accused := packetsOf(t, name), 0
		clean := outline(analyze(packets))
		for lost := 0; lost < len(packets); lost += 1 + len(packets)/100 {
			batch := decode(slices.Delete(slices.Clone(packets), lost, lost+1))
			if outline(analyzeBatch(batch, dissector.Options{})) != clean {
				accused++
			}
			batch.Dropped = 1
			for _, f := range analyzeBatch(batch, dissector.Options{}).Ranked() {
				if code := string(f.Code); !strings.HasPrefix(code, "capture.") && !strings.Contains(clean, code) {
					t.Errorf("%s without packet %d: %s: %s", name, lost+1, code, f.Text)
				}
			}
		}
		if accused == 0 {
			t.Errorf("%s: no missing packet gave a finding to take back", name)
		}
	}
}

func TestDropsToldAtTheEndLeaveAStallUncertain(t *testing.T) {
	batch := decode(packetsOf(t, "postal/stall3.pcap"))
	sure := analyzeBatch(batch, dissector.Options{}).Sessions[0]
	batch.Dropped = 3
	doubted := analyzeBatch(batch, dissector.Options{}).Sessions[0]
	if !sure.Blame[0].Certain || doubted.Blame[0].Certain || len(doubted.Stalls) != len(sure.Stalls) {
		t.Errorf("blame %+v became %+v", sure.Blame, doubted.Blame)
	}
}

// fragmented splits each large IPv4 packet in two, and keeps the second part or not.
func fragmented(packets []capture.Packet, both bool) (out []capture.Packet) {
	const headers, first, more = 34, 400, 0x2000
	for i, p := range packets {
		if len(p.Data) <= headers+first {
			out = append(out, p)
			continue
		}
		part := func(flags uint16, payload []byte) {
			q := p
			q.Data = slices.Concat(p.Data[:headers], payload)
			q.Length = uint32(len(q.Data))
			be.PutUint16(q.Data[16:], uint16(20+len(payload)))
			be.PutUint32(q.Data[18:], uint32(i)<<16|uint32(flags))
			out = append(out, q)
		}
		if part(more, p.Data[headers:headers+first]); both {
			part(first/8, p.Data[headers+first:])
		}
	}
	return out
}

func TestFragmentsThatNeverComplete(t *testing.T) {
	packets := packetsOf(t, "opencity/clean-udp.pcap")
	wantOutline(t, analyze(fragmented(packets, false)), "capture.fragments [holed capture.inconclusive] [holed capture.inconclusive]")
	whole := fragmented(packets, true)
	for cut := range whole {
		for _, part := range [][]capture.Packet{whole[:cut], whole[cut:]} {
			if got := outline(analyze(part)); strings.Contains(got, "capture.fragments") {
				t.Fatalf("cut at %d: %s", cut, got)
			}
		}
	}
}

func TestAggregatedFramesLoseNothing(t *testing.T) {
	packets := packetsOf(t, "opencity/clean-udp.pcap")
	var frames []capture.Packet
	for i := 0; i < len(packets); {
		frame := capture.Packet{Time: packets[i].Time, Link: 105}
		var ips [][]byte
		for ; i < len(packets) && len(ips) < 3 && packets[i].Time-frame.Time < 1e7; i++ {
			ips = append(ips, packets[i].Data[14:])
		}
		frame.Data = capturetest.Aggregate(ips...)
		frames = append(frames, frame)
	}
	wantOutline(t, analyze(frames), "[complete] [complete]")
}

func TestContentsOfACaptureWithoutGames(t *testing.T) {
	s := new(scene)
	for range 6 {
		s.udp(host(1, 40000), host(2, 443), append([]byte{4, 0, 0, 0}, make([]byte, 60)...))
	}
	for range 2 {
		s.udp(host(1, 1000), host(2, 1194), []byte("secret"))
	}
	s.udp(host(1, 40000), host(2, 7777), []byte("other"))
	s.frame(slices.Concat(make([]byte, 12), []byte{0x12, 0x34}, make([]byte, 46)))
	const tunnel = "capture on the tunnel's interface"
	want := []report.Content{
		{Name: "WireGuard", Packets: 6, Share: 0.6, Advice: tunnel},
		{Name: "OpenVPN (UDP port 1194)", Packets: 2, Share: 0.2, Advice: tunnel},
		{Name: "EtherType 0x1234", Packets: 1, Share: 0.1, Advice: "if that wraps other traffic, capture on a player's or the server's own machine"},
		{Name: "UDP port 7777", Packets: 1, Share: 0.1},
	}
	if got := analyze(s.packets).Contents; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
