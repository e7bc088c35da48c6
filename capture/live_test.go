package capture

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"
)

// tapRead is one read of a scriptedTap.
type tapRead struct {
	times []int64
	lost  loss
	err   error
	takes time.Duration
}

// scriptedTap is silent once its script has run out.
type scriptedTap struct {
	script []tapRead
	last   tapRead
}

func (s *scriptedTap) read(b *Batch) error {
	if s.last = (tapRead{}); len(s.script) > 0 {
		s.last, s.script = s.script[0], s.script[1:]
	}
	time.Sleep(s.last.takes)
	for _, at := range s.last.times {
		*b.next() = Packet{Time: at}
	}
	return s.last.err
}

func (s *scriptedTap) dropped() loss { return s.last.lost }
func (s *scriptedTap) close()        {}

func TestLiveDropsKeepTheirPlace(t *testing.T) {
	for name, test := range map[string]struct {
		script []tapRead
		want   string // packet numbers, with each loss in its place
	}{
		"behind what was buffered": {[]tapRead{{times: []int64{1}, lost: loss{3, 7}}, {times: []int64{2, 3, 4}}}, "1 2 -7 3 4"},
		"two at one place":         {[]tapRead{{times: []int64{1}, lost: loss{3, 7}}, {times: []int64{2}, lost: loss{4, 1}}, {times: []int64{9}}}, "1 2 -8 3"},
		"two places":               {[]tapRead{{times: []int64{1}, lost: loss{3, 7}}, {times: []int64{2}, lost: loss{5, 1}}, {times: []int64{4, 5}}}, "1 2 -7 3 -1 4"},
		"before a silence":         {[]tapRead{{times: []int64{1}, lost: loss{3, 7}}, {times: []int64{2}}, {}, {times: []int64{9}}}, "1 2 -7 idle 3"},
		"before the end":           {[]tapRead{{times: []int64{1}, lost: loss{3, 7}, err: ErrInterfaceGone}}, "1 -7"},
		"more than fit":            {[]tapRead{{times: []int64{1}, lost: loss{1, 1 << 32}}}, fmt.Sprint(-int64(math.MaxUint32), " 1")},
	} {
		live, batch := &Live{tap: &scriptedTap{script: test.script}}, new(Batch)
		var got []string
		note := func(n int64) {
			if n != 0 {
				got = append(got, fmt.Sprint(n))
			}
		}
		for range test.script {
			if err := live.ReadBatch(batch); err != nil {
				t.Fatal(err)
			}
			for _, p := range batch.Packets {
				note(-int64(p.Dropped))
				note(p.Number)
			}
			if note(-batch.Dropped); batch.Idle != 0 {
				got = append(got, "idle")
			}
		}
		if got := strings.Join(got, " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestLiveVouchesForNoSilenceWhileItWasHeldUp(t *testing.T) {
	live, batch := &Live{tap: &scriptedTap{script: []tapRead{{takes: 2 * certainty}}}}, new(Batch)
	err := live.ReadBatch(batch)
	if limit := time.Now().Add(-2 * certainty).UnixNano(); err != nil || batch.Idle == 0 || batch.Idle > limit {
		t.Errorf("got %v and silence until %d, want no later than %d", err, batch.Idle, limit)
	}
}

func TestLiveEndings(t *testing.T) {
	before, after := time.Now().UnixNano(), time.Now().Add(time.Hour).UnixNano()
	for name, test := range map[string]struct {
		script []tapRead
		want   error
	}{
		"busy wire":      {[]tapRead{{times: []int64{before}}, {times: []int64{before, after}}}, io.EOF},
		"silent wire":    {[]tapRead{{times: []int64{before}}, {times: []int64{before}}, {takes: certainty}}, io.EOF},
		"interface gone": {[]tapRead{{times: []int64{before, before}, err: ErrInterfaceGone}}, ErrInterfaceGone},
	} {
		live, batch, packets := &Live{tap: &scriptedTap{script: test.script}}, new(Batch), 0
		live.Stop()
		var err error
		for ; err == nil; packets += len(batch.Packets) {
			err = live.ReadBatch(batch)
		}
		if !errors.Is(err, test.want) || packets != 2 {
			t.Errorf("%s: got %d packets and %v, want 2 and %v", name, packets, err, test.want)
		}
	}
}
