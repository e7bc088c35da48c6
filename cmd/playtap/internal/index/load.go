package index

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/relay"
)

const (
	firstInterval = 20 * time.Millisecond
	interval      = 200 * time.Millisecond
	// restFactor keeps snapshots to a small share of the time when they are slow.
	restFactor = 10
	// keptSessions bounds the finished sessions of a live capture.
	keptSessions = 1000
)

// Input is a capture to load.
type Input struct {
	// Each calls visit with every decoded batch, as [capture.Each] does.
	Each func(ctx context.Context, visit func(*capture.Batch) error) error
	// File holds the bytes at the packets' offsets. Without it, every message is
	// copied to a temporary file.
	File io.ReaderAt
	// History makes the input a live one: the index stays in memory, within about
	// this many bytes, and forgets the oldest messages and sessions.
	History int64
}

type loader struct {
	writer
	analyzer        *dissector.Analyzer
	finished        []*report.Session // of a live capture
	offset, dropped int64
}

// Load analyzes the input. It publishes a State soon, then a few times a second,
// and last of all one that is Done. It returns when ctx ends, and not before, since
// its states can be read only until then.
func Load(ctx context.Context, in Input, publish func(*State)) {
	l := &loader{writer: writer{file: in.File, history: in.History, routes: map[route]uint16{}}}
	defer l.spool.close()
	options := dissector.Options{OnMessage: l.add, OnSignal: l.add, OnPulse: l.addPulse}
	if in.History > 0 {
		options.Forget, options.OnSession = true, l.keep
	}
	l.analyzer = dissector.NewAnalyzer(options)
	if err := l.run(ctx, in, publish); ctx.Err() == nil {
		last := l.state(l.analyzer.Finish())
		last.Done, last.Err = true, cmp.Or(last.Err, err)
		publish(last)
	}
	<-ctx.Done()
}

// run reads on another goroutine, so that a silent pipe cannot hold back a snapshot.
func (l *loader) run(ctx context.Context, in Input, publish func(*State)) error {
	ctx, cancel := context.WithCancel(ctx)
	batches, used, ended := make(chan *capture.Batch), make(chan struct{}, 1), make(chan error, 1)
	go feed(ctx, in, batches, used, ended)
	// The caller may close the source once Load returns, so the reading must be over.
	defer func() {
		cancel()
		close(used)
		<-ended
	}()
	timer, rest, changed := time.NewTimer(firstInterval), firstInterval, false
	defer timer.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case batch := <-batches:
			l.take(batch)
			changed = true
			used <- struct{}{}
		case <-timer.C:
			// Not the timer's own time, which would count a wait for the processor as work.
			began := time.Now()
			if changed {
				state := l.state(l.analyzer.Snapshot())
				if state.Err != nil {
					return state.Err
				}
				publish(state)
			}
			changed, rest = false, min(2*rest, interval)
			timer.Reset(max(rest, min(restFactor*time.Since(began), 10*interval)))
		}
	}
}

func feed(ctx context.Context, in Input, batches chan<- *capture.Batch, used <-chan struct{}, ended chan<- error) {
	defer close(ended)
	handOver := func(batch *capture.Batch) error {
		select {
		case batches <- batch:
			<-used
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	var err error
	crash := relay.Catch(func() { err = in.Each(ctx, handOver) })
	if crash != nil {
		// What has been read is still worth showing.
		err = fmt.Errorf("internal error while reading: %s", crash.Cause())
	}
	ended <- err
}

func (l *loader) take(batch *capture.Batch) {
	l.analyzer.Add(batch)
	l.dropped += batch.TotalDropped()
	if n := len(batch.Packets); n > 0 {
		l.offset = batch.Packets[n-1].Offset
	}
}

func (l *loader) keep(session *report.Session) {
	l.finished = summary.KeepWorst(l.finished, session, keptSessions)
}

func (l *loader) state(r *report.Report) *State {
	if len(l.finished) > 0 {
		r.Sessions = append(r.Sessions, l.finished...)
		slices.SortFunc(r.Sessions, func(a, b *report.Session) int { return a.ID - b.ID })
		// The sessions that were open at the end are in both lists.
		r.Sessions = slices.CompactFunc(r.Sessions, func(a, b *report.Session) bool { return a.ID == b.ID })
	}
	messages, err := l.messages()
	s := newState(messages, r)
	s.Offset, s.Dropped, s.Err = l.offset, l.dropped, err
	return s
}
