package replay

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// limitDescriptors holds for the whole process, so its callers cannot be parallel.
func limitDescriptors(tb testing.TB, limit uint64) {
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before); err != nil {
		tb.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: before.Max}); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before) })
}

func TestSessionsInTurnGiveTheirSocketsBack(t *testing.T) {
	packets := inTurn(t, 400)
	limitDescriptors(t, 128)
	wantVerdicts(t, packets.replay(t, Options{Sockets: true, Speed: MaxSpeed}), nil)
}

// Among so many, the system gives some TCP and UDP clients the same port.
func TestChatReachesTheRightOneOfACrowd(t *testing.T) {
	limitDescriptors(t, 1024)
	wantVerdicts(t, crowd(t, 600).replay(t, Options{Sockets: true, Speed: MaxSpeed}), nil)
}

func TestLackOfSocketsIsNotTheServersFault(t *testing.T) {
	file := crowd(t, 100).file()
	open, _ := os.ReadDir("/proc/self/fd")
	// One of the limits is reached by a client's dial, and another by the server's accept.
	for spare := range uint64(3) {
		t.Run(fmt.Sprint(spare), func(t *testing.T) {
			limitDescriptors(t, uint64(len(open))+20+spare)
			result, err := Run(t.Context(), reader(t, file), Options{Sockets: true, Speed: MaxSpeed, Timeout: 5e8})
			if err == nil || !strings.Contains(err.Error(), "ulimit") || result.Count(Diverged) > 0 {
				t.Errorf("the error is %v, with %s", err, asJSON(t, result))
			}
		})
	}
}

// BenchmarkScale fails beyond 256 descriptors. Sys never shrinks, so it is the peak
// of the whole process so far.
func BenchmarkScale(b *testing.B) {
	onSockets := Options{Sockets: true, Speed: MaxSpeed}
	for _, load := range []struct {
		name    string
		record  func(n int) tape
		options Options
	}{
		{"in-turn", func(n int) tape { return inTurn(b, n) }, onSockets},
		{"refusals", func(n int) tape { return refusals(b, 100, n) }, onSockets},
		{"refusals-and-seats", func(n int) tape { return refusals(b, n, n) }, Options{}},
	} {
		for _, n := range []int{1000, 4000} {
			b.Run(fmt.Sprint(load.name, "/", n), func(b *testing.B) {
				packets := load.record(n)
				limitDescriptors(b, 256)
				for b.Loop() {
					wantVerdicts(b, packets.replay(b, load.options), nil)
				}
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.Sys>>20), "MiB")
			})
		}
	}
}
