package engine

import (
	"math/rand/v2"
	"testing"

	"playtap/capture"
)

func TestFlowTableBehavesLikeAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var table flowTable[int]
	model := map[capture.Flow]int{}
	for step := 1; step < 100_000; step++ {
		var flow capture.Flow
		flow.Src.Port, flow.Dst.IP[15] = uint16(rng.IntN(40)), byte(rng.IntN(20))
		if got := table.get(&flow); got != model[flow] || len(table.entries) != len(model) {
			t.Fatalf("step %d: got %d of %d entries, want %d of %d", step, got, len(table.entries), model[flow], len(model))
		}
		if rng.IntN(2) == 0 {
			table.set(flow, step)
			model[flow] = step
		} else {
			table.remove(flow)
			delete(model, flow)
		}
	}
}
