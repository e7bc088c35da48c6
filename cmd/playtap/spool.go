package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"playtap/capture"
	"playtap/dissector/report"
)

// spool is a pipe's bytes in a temporary file, where they can be read twice.
type spool struct {
	origin      input
	file        *os.File
	size        int64
	interrupted bool // the copy may end within a packet
}

// spoolPipe copies the input up to its end, or an interrupt.
func spoolPipe(ctx context.Context, in input) (*spool, error) {
	if len(in) > 1 || in[0] == standardInput && isTerminal(os.Stdin) {
		_, err := in.open() // says why neither can be read
		if err == nil {
			err = fmt.Errorf("%s: --join needs regular files", in)
		}
		return nil, err
	}
	file, err := os.CreateTemp("", "playtap-*")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary copy of %s: %w", in, err)
	}
	// Without a name, it cannot outlive us. Windows refuses, and discard tries again.
	os.Remove(file.Name())
	s := &spool{origin: in, file: file}
	done := make(chan error, 1)
	go func() { done <- s.fill() }()
	select {
	case err = <-done:
	case <-ctx.Done():
		s.interrupted = true
	}
	if err == nil {
		s.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err == nil && s.size == 0 {
		err = errInterrupted
	}
	if err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

// fill reads the pipe as a capture, so that anything else fails before it fills the disk.
func (s *spool) fill() (err error) {
	pipe := os.Stdin
	if s.origin[0] != standardInput {
		if pipe, err = os.Open(s.origin[0]); err != nil {
			return err
		}
		defer pipe.Close()
	}
	copier := &copier{from: pipe, to: s.file}
	reader, err := capture.NewReader(copier)
	for batch := new(capture.Batch); err == nil; {
		err = reader.ReadBatch(batch)
	}
	switch {
	case copier.failure != nil:
		return fmt.Errorf("cannot make a temporary copy of %s: %w", s.origin, copier.failure)
	case err != io.EOF:
		return fmt.Errorf("%s: %w", s.origin, err)
	}
	return nil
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
	if _, failure := c.to.Write(p[:n]); failure != nil {
		c.failure = failure
		return 0, failure
	}
	return n, err
}

func (s *spool) discard() {
	s.file.Close()
	os.Remove(s.file.Name())
}

func (s *spool) open() (source, error) {
	reader, err := capture.NewReader(io.NewSectionReader(s.file, 0, s.size))
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", s.origin, err)
	}
	return source{reader, -1, func() {}}, nil
}

// analyze is input.analyze for the copy.
func (s *spool) analyze(ctx context.Context, p pass) (*report.Report, error) {
	opened, err := s.open()
	if err != nil {
		return nil, err
	}
	p.noWarnings = p.noWarnings || s.interrupted
	return s.origin.analyzeSource(ctx, opened, p, false)
}
