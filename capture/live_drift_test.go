package capture

import (
	"testing"
	"time"
)

func TestSilenceIsMeasuredOnThePacketsClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, -2500 * time.Millisecond, 0, 2500 * time.Millisecond, time.Hour} {
		began := time.Now()
		stamp := began.Add(skew).UnixNano()
		live, batch := &Live{tap: &scriptedTap{script: []tapRead{{times: []int64{stamp}}, {takes: 2 * certainty}}}, drift: drift{possible: true}}, new(Batch)
		for range 3 {
			if err := live.ReadBatch(batch); err != nil {
				t.Fatal(err)
			}
		}
		if silence := time.Duration(batch.Idle - stamp); silence < certainty || silence > time.Since(began) {
			t.Errorf("a clock that is off by %v: %v of silence within %v", skew, silence, time.Since(began))
		}
	}
}

func TestStopKeepsPacketsOfAClockThatIsAhead(t *testing.T) {
	stamp := time.Now().Add(time.Hour).UnixNano()
	live, batch := &Live{tap: &scriptedTap{script: []tapRead{{times: []int64{stamp}}, {times: []int64{stamp}}}}, drift: drift{possible: true}}, new(Batch)
	for range 2 {
		if err := live.ReadBatch(batch); err != nil || len(batch.Packets) != 1 {
			t.Fatalf("%d packets, and the error %v", len(batch.Packets), err)
		}
		live.Stop()
	}
}
