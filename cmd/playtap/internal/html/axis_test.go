package html

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestTimeAxisLabels(t *testing.T) {
	for _, test := range []struct {
		start, end time.Duration
		want       string
	}{
		{0, 8200 * time.Millisecond, "Time (s): 0 1 2 3 4 5 6 7 8"},
		{0, 1300 * time.Microsecond, "Time (ms): 0.0 0.2 0.4 0.6 0.8 1.0 1.2"},
		{0, time.Hour, "Time (min): 0 10 20 30 40 50 60"},
		{-2500 * time.Millisecond, 3 * time.Second, "Time (s): -2 -1 0 1 2 3"},
		{-300 * time.Millisecond, 6 * time.Second, "Time (s): 0 1 2 3 4 5 6"},
		{time.Hour, time.Hour + 30*time.Second, "Time (s): 3,600 3,605 3,610 3,615 3,620 3,625 3,630"},
	} {
		a := timeAxis("Time", test.start, test.end, xSteps)
		var labels []string
		for _, tick := range a.Ticks {
			labels = append(labels, tick.Label)
		}
		if got := a.Title + ": " + strings.Join(labels, " "); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestAnyStretchOfTimeGetsDistinctTicks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		start := time.Duration(random.Int64N(1<<random.IntN(50)) * int64(1-2*random.IntN(2)))
		end := start + time.Duration(random.Int64N(1<<random.IntN(59)))
		ticks := timeAxis("Time", start, end, xSteps).Ticks
		if len(ticks) < 3 {
			t.Fatalf("%v to %v: %+v", start, end, ticks)
		}
		for i, tick := range ticks[1:] {
			if !(tick.At > ticks[i].At) || tick.Label == ticks[i].Label {
				t.Fatalf("%v to %v: %+v", start, end, ticks)
			}
		}
	}
}
