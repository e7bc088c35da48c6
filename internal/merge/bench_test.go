package merge

import (
	"testing"
	"time"

	"playtap/capture"
)

// BenchmarkMerge times both passes over 16 players' captures, beside reading and
// decoding each of them alone.
func BenchmarkMerge(b *testing.B) {
	w := newWorld(1, 16, 2*time.Minute)
	w.loss = 0.001
	files, packets := w.play().files(), 0
	for _, m := range w.machines {
		packets += len(m.packets)
	}
	w = nil
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	drain := func(source capture.Source) {
		check(capture.Each(b.Context(), source, func(*capture.Batch) error { return nil }))
	}
	plan, err := Survey(b.Context(), files)
	check(err)
	run := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*packets), "ns/packet")
		})
	}
	run("alone", func() {
		for _, file := range files {
			source, done, err := file.Open()
			check(err)
			drain(source)
			done()
		}
	})
	run("survey", func() {
		_, err := Survey(b.Context(), files)
		check(err)
	})
	run("fold", func() {
		source, err := plan.Open()
		check(err)
		defer source.Close()
		drain(source)
	})
}
