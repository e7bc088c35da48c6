package input

import (
	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/internal/merge"
)

const (
	// sampledFiles keeps a folder of any size to 28 comparisons, of some milliseconds each.
	sampledFiles = 8
	// sampledPackets is over a quarter of an hour of the largest match, as one player sees it.
	sampledPackets = 1 << 20
)

// Likeness notices when captures that are analyzed one by one could be merged.
type Likeness struct{ files []*sampled }

type sampled struct {
	in      Files
	sample  merge.Sample
	packets int
}

// Watch returns the AfterBatch for a pass over the next capture. It may be nil.
func (l *Likeness) Watch(in Files) func(*capture.Batch) error {
	if len(l.files) == sampledFiles {
		return nil
	}
	file := &sampled{in: in}
	l.files = append(l.files, file)
	return func(batch *capture.Batch) error {
		if file.packets < sampledPackets {
			file.packets += len(batch.Packets)
			file.sample.Add(batch)
		}
		return nil
	}
}

// Suggest names the flag if any two captures were alike.
func (l *Likeness) Suggest() {
	for i, later := range l.files {
		for _, earlier := range l.files[:i] {
			if merge.Share(&earlier.sample, &later.sample) {
				console.Warn("%s and %s look like two machines' captures of the same traffic; --merge makes one exact account of them", earlier.in, later.in)
				return
			}
		}
	}
}
