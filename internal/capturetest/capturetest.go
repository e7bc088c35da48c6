// Package capturetest builds capture files for tests. Its encoders follow the
// formats' specifications and share no code with package capture, so that a
// mistake in one shows against the other.
package capturetest

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"playtap/capture"
)

var be, le = binary.BigEndian, binary.LittleEndian

// Load reads a whole, undamaged capture. The packets own their bytes.
func Load(tb testing.TB, path string) []capture.Packet {
	tb.Helper()
	file, err := capture.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	packets, damage := ReadAll(tb, file)
	if damage != nil {
		tb.Fatalf("%s: %v", path, damage)
	}
	return packets
}

// ReadAll drains a source and returns its packets, which own their bytes, and
// the last damage that it reported.
func ReadAll(tb testing.TB, source capture.Source) (packets []capture.Packet, damage *capture.Damage) {
	tb.Helper()
	var batch capture.Batch
	for {
		if err := source.ReadBatch(&batch); err == io.EOF {
			return packets, damage
		} else if err != nil {
			tb.Fatal(err)
		}
		for _, p := range batch.Packets {
			p.Data, p.Journey = bytes.Clone(p.Data), cloneJourney(p.Journey)
			packets = append(packets, p)
		}
		if batch.Damage != nil {
			damage = batch.Damage
		}
	}
}

func cloneJourney(j *capture.Journey) *capture.Journey {
	if j == nil {
		return nil
	}
	clone := *j
	clone.Sightings = append([]capture.Sighting(nil), j.Sightings...)
	if j.Flow != nil {
		clone.Flow = new(*j.Flow)
	}
	return &clone
}

// Slice returns the packets as a capture with that snap length would hold them.
func Slice(packets []capture.Packet, snaplen int) []capture.Packet {
	sliced := slices.Clone(packets)
	for i := range sliced {
		p := &sliced[i]
		p.Length = wireLength(p)
		p.Data = bytes.Clone(p.Data[:min(len(p.Data), snaplen)])
	}
	return sliced
}

func wireLength(p *capture.Packet) uint32 { return max(p.Length, uint32(len(p.Data))) }

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func oneIn(rng *rand.Rand, n int) bool { return rng.IntN(n) == 0 }

func shuffle[T any](rng *rand.Rand, items []T) {
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func noise(rng *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func be16(n int) []byte { return be.AppendUint16(nil, uint16(n)) }

func be32(n uint32) []byte { return be.AppendUint32(nil, n) }

func padTo4(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }
