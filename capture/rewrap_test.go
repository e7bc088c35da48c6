package capture_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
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

var rewraps = flag.Uint64("rewraps", 6, "how many forms to try for each recording")

// traffic is what a capture says, without how it was stored.
type traffic struct {
	datagrams []timedDatagram
	streams   []*streamContent
}

type timedDatagram struct {
	flow    capture.Flow
	time    int64
	payload string
}

type streamContent struct {
	flow  capture.Flow
	bytes []timedByte
}

type timedByte struct {
	gapBefore int32
	value     byte
	readable  time.Duration
}

type direction struct {
	capture.Stream
	syn     uint32
	content *streamContent
}

func (d *direction) deliver(c *capture.Chunk) {
	gap := c.Gap
	for _, value := range c.Data {
		d.content.bytes = append(d.content.bytes, timedByte{gap, value, c.At.Time})
		gap = 0
	}
}

func trafficOf(t *testing.T, file []byte) (all traffic) {
	var clock capture.Clock
	current := map[capture.Flow]*direction{}
	var directions []*direction
	err := capture.Each(t.Context(), must(capture.NewReader(bytes.NewReader(file))), func(b *capture.Batch) error {
		if b.Damage != nil {
			t.Error(b.Damage)
		}
		for i := range b.Packets {
			p, s := &b.Packets[i], &b.Segments[i]
			clock.Advance(p.Number, p.Time)
			if s.Kind == capture.UDP {
				all.datagrams = append(all.datagrams, timedDatagram{s.Flow, p.Time, string(s.Payload)})
			}
			if s.Kind != capture.TCP {
				continue
			}
			d, opens := current[s.Flow], s.Flags&capture.SYN != 0
			if d == nil || opens && d.syn != s.Seq {
				d = &direction{syn: s.Seq, content: &streamContent{flow: s.Flow}}
				current[s.Flow], directions, all.streams = d, append(directions, d), append(all.streams, d.content)
			}
			if opens {
				d.Begin(s.Seq + 1)
				continue
			}
			d.Add(s.Seq, new(capture.ChunkOf(p, s, clock.Now)), d.deliver)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range directions {
		d.Flush(d.deliver)
	}
	return all
}

func eachRecording(t *testing.T, test func(t *testing.T, index uint64, packets []capture.Packet)) {
	paths := must(filepath.Glob("../pcaps/*/*.pcap*"))
	if len(paths) < 31 {
		t.Fatalf("found only %d recordings", len(paths))
	}
	for i, path := range paths {
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), "../pcaps/"), func(t *testing.T) { test(t, uint64(i), capturetest.Load(t, path)) })
	}
}

func TestRecordingsDecodeAsInGopacket(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ uint64, packets []capture.Packet) {
		for i, got := range decode(packets...) {
			whole := gopacket.NewPacket(packets[i].Data, layers.LayerTypeEthernet, gopacket.NoCopy)
			want := whole.TransportLayer()
			if (want != nil) != (got.Kind == capture.UDP || got.Kind == capture.TCP) || want != nil && !bytes.Equal(got.Payload, want.LayerPayload()) {
				t.Fatalf("packet %d: got %+v, want %v", i+1, got, whole)
			}
		}
	})
}

func TestRewrapLeavesTrafficUnchanged(t *testing.T) {
	eachRecording(t, func(t *testing.T, index uint64, packets []capture.Packet) {
		want := trafficOf(t, capturetest.PcapFile(capture.LinkEthernet, packets))
		if len(want.datagrams)+len(want.streams) == 0 {
			t.Fatal("no traffic")
		}
		for seed := range *rewraps {
			file, description := capturetest.Rewrap(rand.New(rand.NewPCG(seed, index)), packets)
			got := trafficOf(t, file)
			if !slices.Equal(got.datagrams, want.datagrams) {
				t.Errorf("seed %d (%s): %d datagrams differ from the original %d", seed, description, len(got.datagrams), len(want.datagrams))
			}
			if !slices.EqualFunc(got.streams, want.streams, func(a, b *streamContent) bool { return a.flow == b.flow && slices.Equal(a.bytes, b.bytes) }) {
				t.Errorf("seed %d (%s): the TCP streams differ", seed, description)
			}
		}
	})
}
