package cut

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/synth"
)

// bothEnds moves a recording's client to a machine of its own, and returns the captures
// of client and server. The server's is raw IP, on a clock an hour ahead.
func bothEnds(t *testing.T, name string) []string {
	const delay, ahead = int64(time.Microsecond), int64(time.Hour) // less than any reply took
	var client, server []capture.Packet
	var decoder capture.Decoder
	var serverPort uint16
	for i, p := range capturetest.Load(t, filepath.Join(recordings, "opencity", name)) {
		var s capture.Segment
		if decoder.Decode(&p, &s); i == 0 {
			serverPort = s.Flow.Dst.Port
		}
		atClient, atServer, clientEnd := p.Time-delay, p.Time+ahead, &s.Flow.Src
		if s.Flow.Src.Port == serverPort {
			atClient, clientEnd = p.Time+delay, &s.Flow.Dst
		}
		clientEnd.IP[12], s.ID = 10, uint16(i+1)
		frame := synth.Ethernet(&s)
		client = append(client, capture.Packet{Data: frame, Time: atClient})
		server = append(server, capture.Packet{Data: frame[14:], Time: atServer})
	}
	paths := []string{filepath.Join(t.TempDir(), "client.pcap"), filepath.Join(t.TempDir(), "server.pcap")}
	for i, file := range [][]byte{capturetest.PcapFile(capture.LinkEthernet, client), capturetest.PcapFile(capture.LinkRawIP, server)} {
		if err := os.WriteFile(paths[i], file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func TestCutSessionOfAMergedCityAnalyzesAsBefore(t *testing.T) {
	for _, name := range []string{"faults-udp.pcap", "port-reuse.pcap", "port-reuse-tcp.pcap"} {
		t.Run(name, func(t *testing.T) {
			open := mergeOf(t, bothEnds(t, name)...)
			whole, outcome := cutMerge(t, open, Request{})
			if slices.ContainsFunc(outcome.Original.Captures, func(c report.Capture) bool { return c.LeftOut != "" }) || len(outcome.Original.Sessions) < 2 {
				t.Fatalf("got %+v", outcome.Original)
			}
			checkRedaction(t, whole)
			for _, session := range outcome.Original.Sessions {
				file, _ := cutMerge(t, open, Request{Sessions: []int{session.Number}})
				after := analyze(t, file, dissector.Options{}).Sessions
				if want, got := analysis(t, session, place), analysis(t, after[0], place); got != want || len(after) != 1 {
					t.Errorf("session %d:\n got %s\nwant %s", session.Number, got, want)
				}
			}
		})
	}
}
