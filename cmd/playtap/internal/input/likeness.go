package input

import (
	"slices"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/internal/merge"
)

// sampledPackets bounds the time spent on a large file. It is over a quarter of an hour
// of the largest match, as one player sees it.
const sampledPackets = 1 << 20

// Likeness notices when captures that are analyzed one by one could be merged.
type Likeness struct {
	// recent is no longer than a merge can be, so a folder of any size costs the same per file.
	recent []sampled
	pair   []Files // the first two that are alike
}

type sampled struct {
	in     Files
	sample *merge.Sample
}

// Watch returns the AfterBatch for a pass over the next capture.
func (l *Likeness) Watch(in Files) func(*capture.Batch) error {
	if l.compareLatest(); l.pair != nil {
		return nil
	}
	if len(l.recent) == capture.MaxVantages {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	sample := new(merge.Sample)
	l.recent = append(l.recent, sampled{in, sample})
	packets := 0
	return func(batch *capture.Batch) error {
		if packets < sampledPackets {
			packets += len(batch.Packets)
			sample.Add(batch)
		}
		return nil
	}
}

func (l *Likeness) compareLatest() {
	for i := 0; i < len(l.recent)-1 && l.pair == nil; i++ {
		earlier, latest := l.recent[i], l.recent[len(l.recent)-1]
		if merge.Share(earlier.sample, latest.sample) {
			l.pair = []Files{earlier.in, latest.in}
		}
	}
}

// Suggest names the flag if any two captures were alike.
func (l *Likeness) Suggest() {
	if l.compareLatest(); l.pair != nil {
		console.Warn("%s and %s look like two machines' captures of the same traffic; --merge makes one exact account of them", l.pair[0], l.pair[1])
	}
}
