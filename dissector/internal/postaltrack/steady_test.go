package postaltrack

import (
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/internal/capturetest"
)

func reportOf(t *testing.T, packets []capture.Packet, thorough bool) string {
	e := engine.New(engine.Options{}, func(host *engine.Host) []engine.Game {
		game := NewGame(host, nil)
		game.thorough = thorough
		return []engine.Game{game}
	})
	batch := &capture.Batch{Packets: packets, Segments: make([]capture.Segment, len(packets))}
	decoder := new(capture.Decoder)
	for i := range packets {
		packets[i].Number = int64(i + 1)
		decoder.Decode(&packets[i], &batch.Segments[i])
	}
	e.Add(batch)
	text, err := json.Marshal(e.Finish())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func eachRecording(t *testing.T, test func(*testing.T, []capture.Packet)) {
	loopback, _ := filepath.Glob("../../../pcaps/postal/*.pcap*")
	networked, _ := filepath.Glob("../../../pcaps/matches/*/*.pcap*")
	if len(loopback) == 0 || len(networked) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range append(loopback, networked...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, capturetest.Load(t, path))
		})
	}
}

// The recordings are damaged in ways that end steady play: packets go missing,
// come twice, swap places and have a byte changed.
func TestSteadyShortcutChangesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, packets []capture.Packet) {
		for seed := range uint64(6) {
			rng, damaged := rand.New(rand.NewPCG(seed, 9)), slices.Clone(packets)
			for range int(seed) * len(packets) / 300 {
				i := rng.IntN(len(damaged) - 1)
				switch p := &damaged[i]; rng.IntN(5) {
				case 0:
					damaged = slices.Delete(damaged, i, i+1)
				case 1:
					damaged = slices.Insert(damaged, i, *p)
				case 2:
					p.Data, damaged[i+1].Data = damaged[i+1].Data, p.Data
				case 3:
					p.Data = slices.Clone(p.Data)
					p.Data[len(p.Data)-1-rng.IntN(min(len(p.Data), 64))]++
				case 4:
					p.Dropped = 1
				}
			}
			if want, got := reportOf(t, damaged, true), reportOf(t, damaged, false); got != want {
				t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
			}
		}
	})
}
