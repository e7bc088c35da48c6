package dissector_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
)

func runningMatch(length time.Duration, loss float64) *capture.Batch {
	g := new(scene).lobby(4).start()
	if loss > 0 {
		g.impair(loss)
	}
	g.run(length)
	return decode(g.packets)
}

func runningTransfer(tcp bool) *capture.Batch {
	return decode(new(scene).visit(tcp, opencity.Dialect{}).play(offer + strings.Repeat("<DAT*512 ", 3000)).packets)
}

func TestNothingIsAllocatedPerPacket(t *testing.T) {
	for name, batch := range map[string]*capture.Batch{
		"match": runningMatch(10*second, 0), "lossy match": runningMatch(10*second, 0.04),
		"transfer on UDP": runningTransfer(false), "transfer on TCP": runningTransfer(true),
	} {
		for _, options := range []dissector.Options{{}, {OnMessage: func(*dissector.Message) {}, OnPacket: func(int, int64) {}}} {
			third, analyzer := len(batch.Packets)/3, dissector.NewAnalyzer(options)
			analyzer.Add(part(batch, 0, third))
			// AllocsPerRun makes one call more than it counts.
			rest := []*capture.Batch{part(batch, third, 2*third), part(batch, 2*third, 3*third)}
			// It counts the whole process's, and a collection may empty a pool meanwhile.
			const strays = 4
			if allocations := testing.AllocsPerRun(1, func() { analyzer.Add(rest[0]); rest = rest[1:] }); allocations > strays {
				t.Errorf("%s, callbacks %t: %v allocations in %d packets", name, options.OnMessage != nil, allocations, third)
			}
		}
	}
}

// BenchmarkTenTimesThePackets reports how many times longer they take.
func BenchmarkTenTimesThePackets(b *testing.B) {
	for name, build := range map[string]func(scale int) *capture.Batch{
		"longer match": func(scale int) *capture.Batch { return runningMatch(time.Duration(scale)*time.Minute, 0.04) },
		"more sessions": func(scale int) *capture.Batch {
			return decode(new(scene).visit(true, opencity.Dialect{}).play(strings.Repeat(offer+"<DAT*388 >ACK=900"+leave+" >FIN <FIN 10ms SYN ", 1000*scale)).packets)
		},
	} {
		b.Run(name, func(b *testing.B) {
			batches := [2]*capture.Batch{build(1), build(10)}
			var took [2]time.Duration
			for b.Loop() {
				for i, batch := range batches {
					start := time.Now()
					analyzeBatch(batch, dissector.Options{})
					took[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(took[1])/float64(took[0]), "time-ratio")
			b.ReportMetric(float64(took[1])/float64(b.N*len(batches[1].Packets)), "ns/packet")
		})
	}
}

// BenchmarkTenTimesLongerMatch reports how many times more memory it holds.
func BenchmarkTenTimesLongerMatch(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first leaves pools half emptied
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	batches := [2]*capture.Batch{runningMatch(time.Minute, 0.04), runningMatch(10*time.Minute, 0.04)}
	var held [2]float64
	for b.Loop() {
		for i, batch := range batches {
			before, analyzer := heap(), dissector.NewAnalyzer(dissector.Options{})
			analyzer.Add(batch)
			held[i] = heap() - before
			runtime.KeepAlive(analyzer)
		}
	}
	b.ReportMetric(held[1]/held[0], "memory-ratio")
	b.ReportMetric(held[1], "bytes-held")
}
