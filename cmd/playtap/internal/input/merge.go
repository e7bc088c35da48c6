package input

import (
	"context"
	"errors"
	"sync"

	"playtap/dissector/report"
	"playtap/internal/merge"
)

// Merge calls job with the files as one capture, in a form that allows several
// passes. Each file is a different machine's view of the same traffic. They are
// surveyed once, and pipes among them are first copied as [Files.Reread] does.
func (in Files) Merge(ctx context.Context, job Job) error {
	m := &merged{origin: in, views: make([]view, len(in))}
	defer m.discard()
	interrupted, err := m.copyPipes(ctx)
	if err != nil {
		return err
	}
	if interrupted {
		ctx = context.WithoutCancel(ctx) // that ended the pipes, not the job
	}
	m.views = splitStored(m.views)
	if err := m.survey(ctx); err != nil {
		return err
	}
	return job(ctx, m)
}

// merged is the [Capture] that several machines' files make.
type merged struct {
	origin Files
	views  []view
	plan   *merge.Plan
	size   int64 // of the packets' data
}

// view is one of the files.
type view struct {
	path    string
	copied  *pipeCopy // if it is a pipe
	failure error     // why the pipe has no copy
	part    *part     // if only that is read
}

func (v *view) openWhole() (Source, error) {
	switch {
	case v.failure != nil:
		return Source{}, v.failure
	case v.copied != nil:
		return v.copied.Open()
	}
	return Files{v.path}.Open()
}

// copyPipes reads them side by side, since each may be a capture that is still running.
func (m *merged) copyPipes(ctx context.Context) (interrupted bool, err error) {
	var copying sync.WaitGroup
	for i, path := range m.origin {
		v := &m.views[i]
		v.path = path
		if isPipe(path) {
			copying.Go(func() { v.copied, v.failure = copyPipe(ctx, Files{path}) })
		}
	}
	copying.Wait()
	for _, v := range m.views {
		if errors.Is(v.failure, ErrInterrupted) {
			return false, v.failure
		}
		interrupted = interrupted || v.copied != nil && v.copied.interrupted
	}
	return interrupted, nil
}

func (m *merged) discard() {
	for _, v := range m.views {
		if v.copied != nil {
			v.copied.spool.Discard()
		}
	}
}

func (m *merged) Rereadable() bool { return true }

func (m *merged) Analyze(ctx context.Context, p Pass) (*report.Report, error) {
	opened, err := m.Open()
	if err != nil {
		return nil, err
	}
	return m.origin.analyzeSource(ctx, opened, p, false)
}
