package merge

import (
	"time"

	"playtap/capture"
)

const (
	// doubtSpan is how long before and after it missed a packet a capture is not trusted.
	doubtSpan = time.Second
	// overtaken is how much later a packet must have left, and have arrived, to end the
	// wait for an earlier one. By then the doubts about that time are known.
	overtaken = 2 * time.Second
)

// unknownTransit is assumed between captures that share no round trip.
var unknownTransit = transit{slow: 200 * time.Millisecond}

// widened allows for the rarest delays, and for the clocks' error.
func (t transit) widened() transit {
	margin := t.slow - t.quick + 5*time.Millisecond
	return transit{t.quick - margin, t.usual, t.slow + margin}
}

// losses knows when a capture cannot be trusted to hold what reached it.
type losses struct {
	doubts [capture.MaxVantages][]span // in order of time
	// unsent lists the entries of datagrams that arrived before they were seen to leave.
	unsent []uint32
}

type span struct{ from, to int64 }

// doubt notes that a capture missed a packet at about a time.
func (l *losses) doubt(file int, at int64) {
	spans, next := l.doubts[file], span{at - int64(doubtSpan), at + int64(doubtSpan)}
	if n := len(spans); n > 0 && next.from <= spans[n-1].to {
		spans[n-1] = span{min(spans[n-1].from, next.from), max(spans[n-1].to, next.to)}
		return
	}
	// Nothing asks about what is older than the look-ahead, but a gap in all the captures
	// may lie between. Spans are 2 s long, so this many cover the time on one side of it.
	const kept = 2 * int(lookAhead/doubtSpan)
	if len(spans) == kept {
		spans = append(spans[:0], spans[1:]...)
	}
	l.doubts[file] = append(spans, next)
}

// remember notes a datagram that arrived, and reports whether it had just come before.
// Such a duplicate left only once, although its sender's capture missed nothing.
func (l *lane) remember(r *record) (again bool) {
	mark := uint32(r.key>>32) ^ uint32(r.body) ^ uint32(r.id)
	for _, earlier := range &l.recent {
		again = again || earlier == mark
	}
	l.recent[l.next%laneMemory] = mark
	l.next++
	return again
}

// auditUpTo looks into an arrival, if it is unexplained, before its entry leaves.
func (f *fold) auditUpTo(n uint32) {
	if unsent := f.losses.unsent; len(unsent) > 0 && unsent[0] == n {
		f.audit()
	}
}

// audit doubts the sender's capture if it still lacks the oldest unexplained arrival.
func (f *fold) audit() {
	e := f.at(f.losses.unsent[0])
	f.losses.unsent = f.losses.unsent[1:]
	from := e.lane.from
	if from == nowhere || e.seenBy&(1<<from) != 0 {
		return
	}
	sender := &f.plan.members[from]
	transit := sender.transit[e.lane.file].widened()
	if e.time-int64(transit.slow) >= sender.first && e.time-int64(transit.quick) <= sender.last {
		f.losses.doubt(from, e.time-int64(transit.usual))
	}
}

// isLost judges a packet that the capture at its destination lacks.
func (f *fold) isLost(e *entry) bool {
	l := e.lane
	if l.stream.kind != capture.UDP || e.record.kind == illegible {
		return false
	}
	receiver := &f.plan.members[l.to]
	transit := receiver.transit[l.file]
	earliest, latest := e.time+int64(transit.quick), e.time+int64(transit.slow)
	stillOnItsWay := latest > receiver.last
	if earliest < receiver.first || stillOnItsWay || receiver.dropsUntil != 0 && earliest <= receiver.dropsUntil {
		return false
	}
	if f.now < e.time+int64(overtaken) {
		return false // memory ran out before it had had its time
	}
	for len(f.losses.unsent) > 0 && f.at(f.losses.unsent[0]).time+int64(clockSlack) <= f.now {
		f.audit()
	}
	for _, doubt := range f.losses.doubts[l.to] {
		if doubt.from <= latest && earliest <= doubt.to {
			return false
		}
	}
	return true
}
