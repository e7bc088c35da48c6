package capture_test

import (
	"slices"
	"testing"
	"time"

	"playtap/capture"
)

func TestClock(t *testing.T) {
	const none, hour = -1, 3_600_000
	type ms = []int64
	for _, test := range []struct {
		name         string
		times, clock ms
		steps        ms // what Advance returns, if not all 0
		exact        bool
	}{
		{"steady", ms{0, 10, 900}, ms{0, 10, 900}, nil, true},
		{"longest silence", ms{0, 600_000, 600_010}, ms{0, 600_000, 600_010}, nil, true},
		{"slight disorder", ms{0, 500, 400, 600}, ms{0, 500, 500, 600}, nil, true},
		{"step forward", ms{0, 10, 10 + hour, 30 + hour}, ms{0, 10, 10, 30}, ms{0, 0, hour, 0}, false},
		{"step back", ms{0, 10, 10 - hour, 30 - hour}, ms{0, 10, 10, 30}, ms{0, 0, -hour, 0}, false},
		{"stray packet from the past", ms{0, 10, -60_000, 20}, ms{0, 10, 10, 20}, ms{0, 0, -60_010, 0}, false},
		{"stray packet from the future", ms{0, 10, 10 + hour, 20}, ms{0, 10, 10, 20}, ms{0, 0, hour, 0}, false},
		{"stray packet in a pause", ms{0, -60_000, 3000}, ms{0, 0, 3000}, ms{0, -60_000, 0}, false},
		{"pause as long as an earlier step", ms{0, -5000, -4100, -3200, 1800}, ms{0, 0, 900, 1800, 6800}, ms{0, -5000, 0, 0, 0}, false},
		{"untimed packets", ms{none, 0, none, 20}, ms{0, 0, 0, 20}, nil, false},
	} {
		var clock capture.Clock
		var got, steps ms
		for i, at := range test.times {
			nanos := epoch + at*1e6
			if at == none {
				nanos = capture.NoTime
			}
			steps = append(steps, clock.Advance(int64(i+1), nanos).Milliseconds())
			got = append(got, clock.Now.Clock.Milliseconds())
			if now := clock.Now; now.Packet != int64(i+1) || now.Untimed != (at == none) || !now.Untimed && now.Time != time.Duration(at*1e6) {
				t.Errorf("%s: packet %d is at %+v", test.name, i+1, now)
			}
		}
		if test.steps == nil {
			test.steps = make(ms, len(steps))
		}
		if !slices.Equal(got, test.clock) || !slices.Equal(steps, test.steps) || (clock.Now.Steps == 0) != test.exact || clock.Start != epoch {
			t.Errorf("%s: clock %v with steps %v (%d), want %v with %v", test.name, got, steps, clock.Now.Steps, test.clock, test.steps)
		}
	}
}
