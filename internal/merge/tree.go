package merge

import (
	"cmp"
	"slices"
	"time"
)

// setClocks spreads the first file's clock along the surest pairs, and returns the
// samples of the files that it reaches.
func (s *survey) setClocks(first int) map[int]*Sample {
	slices.SortStableFunc(s.edges, func(x, y edge) int {
		switch {
		case x.bothWays == y.bothWays:
			return cmp.Compare(x.doubt, y.doubt)
		case x.bothWays:
			return -1
		}
		return 1
	})
	set := map[int]*Sample{first: s.samples[first]}
	for {
		i := slices.IndexFunc(s.edges, func(e edge) bool { return (set[e.fileA] == nil) != (set[e.fileB] == nil) })
		if i < 0 {
			return set
		}
		e := &s.edges[i]
		e.setsClock = true
		file, known, clock := e.fileA, e.fileB, e.clock
		if set[file] != nil {
			file, known, clock = known, file, clock.inverse()
		}
		s.members[file].clock, set[file] = clock.then(s.members[known].clock), s.samples[file]
	}
}

// describeMembers puts what is known of each merged file on the merge's clock.
func (s *survey) describeMembers(merged map[int]*Sample) {
	var lastPacket int64
	for file, sample := range merged {
		m, v := &s.members[file], &s.vantages[file]
		m.first, m.last = m.clock.at(sample.first), m.clock.at(sample.last)
		lastPacket = max(lastPacket, m.last)
		if sample.idle > sample.last {
			m.last = m.clock.at(sample.idle)
			s.idle = max(s.idle, m.last)
		}
		if sample.dropsUntil != 0 {
			m.dropsUntil = m.clock.at(sample.dropsUntil)
		}
		v.ClockAhead, v.Drift, v.Until = time.Duration(sample.first-m.first), m.clock.inverse().gain, m.last
		for other := range m.transit {
			m.transit[other] = unknownTransit
		}
	}
	if s.idle < lastPacket {
		s.idle = 0
	}
	for _, e := range s.edges {
		a, b, t := &s.members[e.fileA], &s.members[e.fileB], e.transit
		if e.sameIDs {
			a.sameIDs |= 1 << e.fileB
			b.sameIDs |= 1 << e.fileA
		}
		if !e.bothWays {
			if e.setsClock {
				continue
			}
			// The pair's own fit took the delay for 0. The other pairs' clocks show it.
			delay := time.Duration(b.clock.at(e.clock.to) - a.clock.at(e.clock.from)).Abs()
			t = transit{t.quick + delay, t.usual + delay, t.slow + delay}
		}
		a.transit[e.fileB], b.transit[e.fileA] = t, t
	}
}
