package input

import (
	"context"
	"fmt"
	"io"
	"os"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/dissector/report"
)

// Reread calls job with the capture in a form that allows several passes. A pipe
// is first copied up to its end, or an interrupt.
func (in Files) Reread(ctx context.Context, job Job) error {
	if in.Rereadable() {
		return job(ctx, in)
	}
	copied, err := copyPipe(ctx, in)
	if err != nil {
		return err
	}
	defer copied.spool.Discard()
	if copied.interrupted {
		ctx = context.WithoutCancel(ctx) // that ended the pipe, not the job
	}
	return job(ctx, copied)
}

// pipeCopy is a pipe's bytes in a spool.
type pipeCopy struct {
	origin      Files
	spool       *Spool
	size        int64
	interrupted bool // the copy may end within a packet
}

func copyPipe(ctx context.Context, in Files) (*pipeCopy, error) {
	if len(in) > 1 || in[0] == Stdin && console.IsTerminal(os.Stdin) {
		_, err := in.Open() // says why neither can be read
		if err == nil {
			err = fmt.Errorf("%s: --join needs regular files", in)
		}
		return nil, err
	}
	spool, err := NewSpool()
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary copy of %s: %w", in, err)
	}
	c := &pipeCopy{origin: in, spool: spool}
	done := make(chan error, 1)
	go func() { done <- c.fill() }()
	select {
	case err = <-done:
	case <-ctx.Done():
		c.interrupted = true
	}
	if err == nil {
		c.size, err = spool.Seek(0, io.SeekCurrent)
	}
	if err == nil && c.size == 0 {
		err = ErrInterrupted
	}
	if err != nil {
		spool.Discard()
		return nil, err
	}
	return c, nil
}

// fill reads the pipe as a capture, so that anything else fails before it fills the disk.
func (c *pipeCopy) fill() (err error) {
	pipe := os.Stdin
	if c.origin[0] != Stdin {
		pipe, err = os.Open(c.origin[0])
		if err != nil {
			return err
		}
		defer pipe.Close()
	}
	copier := &copier{from: pipe, to: c.spool}
	batch := new(capture.Batch)
	reader, err := capture.NewReader(copier)
	for err == nil {
		err = reader.ReadBatch(batch)
	}
	switch {
	case copier.failure != nil:
		return fmt.Errorf("cannot make a temporary copy of %s: %w", c.origin, copier.failure)
	case err != io.EOF:
		return fmt.Errorf("%s: %w", c.origin, err)
	}
	return nil
}

func (c *pipeCopy) Rereadable() bool { return true }

func (c *pipeCopy) Open() (Source, error) {
	reader, err := capture.NewReader(io.NewSectionReader(c.spool, 0, c.size))
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", c.origin, err)
	}
	return stream(reader), nil
}

func (c *pipeCopy) Analyze(ctx context.Context, p Pass) (*report.Report, error) {
	opened, err := c.Open()
	if err != nil {
		return nil, err
	}
	p.NoWarnings = p.NoWarnings || c.interrupted
	return c.origin.analyzeSource(ctx, opened, p, false)
}

// copier is io.TeeReader that remembers a failed write, which a capture's reader
// could take for damage.
type copier struct {
	from    io.Reader
	to      io.Writer
	failure error
}

func (c *copier) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	_, failure := c.to.Write(p[:n])
	if failure != nil {
		c.failure = failure
		return 0, failure
	}
	return n, err
}
