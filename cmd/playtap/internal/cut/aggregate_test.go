package cut

import (
	"bytes"
	"os"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/internal/capturetest"
)

func TestCutsOfAggregatedFramesAreWhole(t *testing.T) {
	plain, err := os.ReadFile(recordings + "/opencity/clean-udp.pcap")
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	writer, _ := capture.NewWriter(&file)
	for source, batch := sourceOf(t, plain), new(capture.Batch); source.ReadBatch(batch) == nil; {
		for rest := batch.Packets; len(rest) > 0; {
			frame := capture.Packet{Time: rest[0].Time, Link: 105}
			var ips [][]byte
			for ; len(rest) > 0 && len(ips) < 3 && rest[0].Time-frame.Time < 3e6; rest = rest[1:] {
				ips = append(ips, rest[0].Data[14:])
			}
			frame.Data = capturetest.Aggregate(ips...)
			if err := writer.WritePacket(&frame); err != nil {
				t.Fatal(err)
			}
		}
	}
	want := analyze(t, plain, dissector.Options{})
	for _, request := range []Request{{Sessions: []int{1}}, {Redact: true}} {
		cut, _ := cutBytes(t, file.Bytes(), request)
		got := analyze(t, cut, dissector.Options{})
		if len(got.Sessions) != 2 || got.Worst() != 0 || got.Sessions[1].MessageCount() != want.Sessions[1].MessageCount() {
			t.Errorf("%+v: got %d sessions and %+v", request, len(got.Sessions), got.Ranked())
		}
	}
}
