package script

import (
	"cmp"
	"io"
	"slices"
	"time"

	"playtap/replay/machine"
)

// trafficLog gathers the traffic of all servers, to be written in order of time.
type trafficLog struct {
	events []machine.Event
	end    time.Duration
}

// tap keeps virtual runs at their recorded times. Real ones may share a target,
// so they follow each other.
func (l *trafficLog) tap(e *engine) func(machine.Event) {
	if e.Options.Write == nil {
		return nil
	}
	offset := e.origin
	if e.Options.RealTime() {
		offset = l.end
	}
	return func(event machine.Event) {
		event.Time += offset
		event.Data = slices.Clone(event.Data)
		l.events = append(l.events, event)
		l.end = max(l.end, event.Time)
	}
}

func (l *trafficLog) write(out io.Writer, epoch time.Time) error {
	slices.SortStableFunc(l.events, func(a, b machine.Event) int { return cmp.Compare(a.Time, b.Time) })
	recorder := machine.NewRecorder(out, epoch)
	for _, event := range l.events {
		recorder.Record(event)
	}
	return recorder.Err()
}
