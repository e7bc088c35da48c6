package dissector_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/internal/truth"
)

// The recordings are damaged in ways that end steady play: packets go missing,
// come twice, swap places and have a byte changed.
func TestSteadyShortcutChangesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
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
			batch, thorough := decode(damaged), dissector.NewThoroughAnalyzer()
			thorough.Add(batch)
			if want, got := jsonOf(t, thorough.Finish()), jsonOf(t, analyzeBatch(batch, dissector.Options{})); got != want {
				t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
			}
		}
	})
}
