package keep_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/keep"
	"playtap/dissector"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
)

const recordings = "../../../../pcaps"

// transcript lists packet numbers, with drops as negative numbers in their place.
type transcript []string

func (t *transcript) Write(p *capture.Packet) {
	if p.Dropped > 0 {
		t.WriteDrops(int64(p.Dropped))
	}
	*t = append(*t, fmt.Sprint(p.Number))
}

func (t *transcript) WriteDrops(count int64) { *t = append(*t, fmt.Sprint(-count)) }

// step is a batch of one packet, or of none if packet is 0.
type step struct {
	packet       int64
	ms           time.Duration
	size         int
	claims       []int64
	before, lost int64 // drops before the packet, and after it
}

func TestKeeper(t *testing.T) {
	claims := func(packets ...int64) []int64 { return packets }
	for name, test := range map[string]struct {
		steps       []step
		want, atEnd string
	}{
		"claimed at once":         {[]step{{packet: 1, claims: claims(1, 1)}}, "1", ""},
		"claimed later, in order": {[]step{{packet: 1}, {packet: 2, claims: claims(2)}, {packet: 3, claims: claims(3, 1)}}, "1 2 3", ""},
		"held up by a stranger":   {[]step{{packet: 1}, {packet: 2, claims: claims(2)}, {ms: 1100}}, "", "2"},
		"silence ends the wait":   {[]step{{packet: 1}, {packet: 2, claims: claims(2)}, {ms: 1300}}, "2", ""},
		"clock set back":          {[]step{{packet: 1}, {packet: 2, claims: claims(2)}, {ms: -5000}}, "2", ""},
		"too much is waiting":     {[]step{{packet: 1}, {packet: 2, size: 17 << 20, claims: claims(2)}}, "2", ""},
		"late handshake, once":    {[]step{{packet: 1}, {ms: 9000}, {packet: 2, ms: 9000, claims: claims(1, 2)}, {ms: 9001, claims: claims(1)}}, "1 2", ""},
		"late and large":          {[]step{{packet: 1, size: 1000}, {ms: 9000}, {packet: 2, ms: 9000, claims: claims(1, 2)}}, "2", ""},
		"drop before a stranger":  {[]step{{packet: 1, claims: claims(1)}, {packet: 2, before: 5}, {packet: 3, before: 1, claims: claims(3)}}, "1", "-6 3"},
		"drop behind a queue":     {[]step{{packet: 1}, {packet: 2, claims: claims(2)}, {lost: 5}, {packet: 3, claims: claims(3)}}, "", "2 -5 3"},
		"drop at the end":         {[]step{{packet: 1, claims: claims(1)}, {lost: 5}}, "1", "-5"},
	} {
		var got transcript
		keeper := keep.NewKeeper(&got)
		for _, s := range test.steps {
			now := int64(time.Hour + s.ms*time.Millisecond)
			batch := capture.Batch{Idle: now, Dropped: s.lost}
			if s.packet != 0 {
				batch.Idle, batch.Segments = 0, []capture.Segment{{Kind: capture.TCP}}
				batch.Packets = []capture.Packet{{Number: s.packet, Time: now, Data: make([]byte, s.size), Dropped: uint32(s.before)}}
			}
			for _, packet := range s.claims {
				keeper.Claim(1, packet)
			}
			keeper.Add(&batch)
		}
		early := len(got)
		keeper.Finish()
		if strings.Join(got[:early], " ") != test.want || strings.Join(got[early:], " ") != test.atEnd {
			t.Errorf("%s: got %v and at the end %v, want [%s] and [%s]", name, got[:early], got[early:], test.want, test.atEnd)
		}
	}
}

// TestRecordingsSurviveKeeping feeds small batches whose memory is then reused, and
// rotates the file.
func TestRecordingsSurviveKeeping(t *testing.T) {
	for _, recording := range truth.Recordings(t, recordings) {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			file := create(t, filepath.Join(folder, "kept.pcapng"), keep.Rotation{Size: 20_000})
			keeper, decoder := keep.NewKeeper(file), new(capture.Decoder)
			analyzer := dissector.NewAnalyzer(dissector.Options{OnPacket: keeper.Claim})
			for packets := range slices.Chunk(capturetest.Load(t, recording.Path), 3) {
				batch := &capture.Batch{Packets: packets, Segments: make([]capture.Segment, len(packets))}
				for i := range packets {
					if decoder.Decode(&packets[i], &batch.Segments[i]); batch.Segments[i].Kind == capture.ICMP {
						*recording.Packets-- // it belongs to no session
					}
				}
				analyzer.Add(batch)
				keeper.Add(batch)
				for _, packet := range packets {
					clear(packet.Data)
				}
			}
			analyzer.Finish()
			keeper.Finish()
			must(t, file.Close())

			paths, _ := filepath.Glob(filepath.Join(folder, "*"))
			joined, err := capture.Join(paths...)
			must(t, err)
			got, err := dissector.Analyze(context.Background(), joined, dissector.Options{})
			must(t, err)
			for _, difference := range recording.Differences(got) {
				t.Error(difference)
			}
			if len(got.Findings) > 0 {
				t.Errorf("the files have faults: %+v", got.Findings)
			}
		})
	}
}
