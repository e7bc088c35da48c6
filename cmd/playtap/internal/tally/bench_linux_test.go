package tally

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkThousandFiles runs the command, so that the peak memory is its own.
func BenchmarkThousandFiles(b *testing.B) {
	timer, err := exec.LookPath("time")
	if err != nil {
		b.Skip("needs GNU time")
	}
	playtap, peakFile := filepath.Join(b.TempDir(), "playtap"), filepath.Join(b.TempDir(), "peak")
	must(b, exec.Command("go", "build", "-o", playtap, "playtap/cmd/playtap").Run())
	folder, paths, matches := writeMany(b, 1000)
	run := func(total *time.Duration, program string, args ...string) []byte {
		start := time.Now()
		out, err := exec.Command(program, args...).Output()
		*total += time.Since(start)
		must(b, err)
		return out
	}
	var summed, together, apart time.Duration
	peakKiB := 0
	for b.Loop() {
		var result struct{ Sessions []struct{} }
		must(b, json.Unmarshal(run(&summed, timer, "-f", "%M", "-o", peakFile, playtap, "analyze", "--summary", "-T", "json", folder), &result))
		if len(result.Sessions) != matches {
			b.Fatalf("%d sessions, want %d", len(result.Sessions), matches)
		}
		text, err := os.ReadFile(peakFile)
		must(b, err)
		peak, err := strconv.Atoi(strings.TrimSpace(string(text)))
		must(b, err)
		peakKiB = max(peakKiB, peak)
		run(&together, playtap, append([]string{"analyze", "-T", "json"}, paths...)...)
		for _, path := range paths {
			run(&apart, playtap, "analyze", "-T", "json", path)
		}
	}
	b.ReportMetric(summed.Seconds()/float64(b.N), "summary-s")
	b.ReportMetric(summed.Seconds()/together.Seconds(), "of-one-command")
	b.ReportMetric(summed.Seconds()/apart.Seconds(), "of-a-command-each")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
	b.ReportMetric(float64(matches), "matches")
}
