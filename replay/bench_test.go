package replay

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// benchmarkVirtual includes reading and analyzing the captures, from memory.
func benchmarkVirtual(b *testing.B, tapes ...tape) {
	var files [][]byte
	for _, packets := range tapes {
		files = append(files, packets.file())
	}
	var replayed float64
	for b.Loop() {
		for _, file := range files {
			result, err := Run(b.Context(), reader(b, file), Options{})
			if err != nil {
				b.Fatal(err)
			}
			if replayed += result.Replayed; len(files) == 1 && result.Count(Match) != len(result.Sessions) {
				wantVerdicts(b, result, nil)
			}
		}
	}
	b.ReportMetric(replayed/b.Elapsed().Seconds(), "x-real-time")
}

func BenchmarkRecordings(b *testing.B) {
	for _, prefix := range []string{"", "opencity", "postal"} {
		b.Run(cmp.Or(prefix, "all"), func(b *testing.B) {
			var tapes []tape
			for _, name := range recordingNames(b) {
				if strings.HasPrefix(name, prefix) {
					tapes = append(tapes, recorded(b, name))
				}
			}
			benchmarkVirtual(b, tapes...)
		})
	}
	b.Run("lossy4", func(b *testing.B) { benchmarkVirtual(b, recorded(b, "postal/lossy4")) })
}

// BenchmarkLongMatch and BenchmarkCrowd show that the cost grows linearly.
func BenchmarkLongMatch(b *testing.B) {
	for _, minutes := range []int{15, 60} {
		b.Run(fmt.Sprint(minutes, "min"), func(b *testing.B) {
			m := newMatch(b, 1, 0)
			m.join(3)
			m.start(2)
			for minute := range minutes {
				m.players[0].Say(0xffff, "still here")
				if m.play(1800); minute == minutes-2 {
					m.players[2].Leave()
				} else if minute%5 == 1 {
					m.must(m.host.NextLevel())
				}
			}
			benchmarkVirtual(b, m.end())
		})
	}
}

func BenchmarkCrowd(b *testing.B) {
	for _, sessions := range []int{1000, 4000, 16000} {
		b.Run(fmt.Sprint(sessions), func(b *testing.B) { benchmarkVirtual(b, crowd(b, sessions)) })
	}
}
