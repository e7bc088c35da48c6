package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
)

const standardInput = "-"

var errInterrupted = errors.New("interrupted")

// inputFlags are the ways to name captures.
type inputFlags struct {
	read []string
	join bool
}

func (f *inputFlags) register(command *cobra.Command) {
	f.registerRead(command)
	command.Flags().BoolVar(&f.join, "join", false, "treat the files as one capture that was rotated")
}

func (f *inputFlags) registerRead(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.read, "read", "r", nil, "read `FILE`, as an argument does; - is standard input")
}

// all returns one input per capture.
func (f *inputFlags) all(command *cobra.Command, args []string) ([]input, error) {
	paths := slices.Concat(f.read, args)
	switch {
	case len(paths) == 0:
		return nil, usageError(command, "name a capture file, or - for standard input")
	case slices.Contains(paths, ""):
		return nil, usageError(command, "a file name is empty")
	case slices.Contains(paths[slices.Index(paths, standardInput)+1:], standardInput):
		return nil, usageError(command, "standard input can be read only once")
	case f.join && len(paths) > 1 && slices.Contains(paths, standardInput):
		return nil, usageError(command, "--join needs files, not standard input")
	case f.join:
		return []input{paths}, nil
	}
	var inputs []input
	for _, path := range paths {
		inputs = append(inputs, input{path})
	}
	return inputs, nil
}

func (f *inputFlags) one(command *cobra.Command, args []string) (input, error) {
	inputs, err := f.all(command, args)
	if err != nil {
		return nil, err
	}
	if len(inputs) > 1 {
		return nil, usageError(command, "%s reads one capture, and got %d (--join makes one of rotated files)", command.Name(), len(inputs))
	}
	return inputs[0], nil
}

// input is the files of one capture.
type input []string

func (in input) String() string {
	switch {
	case in[0] == standardInput:
		return "standard input"
	case len(in) > 3:
		return fmt.Sprintf("%s and %d more", in[0], len(in)-1)
	}
	return strings.Join(in, " + ")
}

// rereadable reports whether the capture can be read more than once.
func (in input) rereadable() bool {
	return !slices.ContainsFunc(in, func(path string) bool {
		info, err := os.Stat(path)
		return path == standardInput || err == nil && !info.Mode().IsRegular()
	})
}

// source is an open input.
type source struct {
	capture.Source
	size  int64 // that packet offsets lead up to, or -1
	close func()
}

func (in input) open() (source, error) {
	switch {
	case len(in) > 1:
		joined, err := capture.Join(in...)
		if several, ok := err.(interface{ Unwrap() []error }); ok {
			return source{}, fmt.Errorf("none of the %d files can be read: %w", len(in), several.Unwrap()[0])
		} else if err != nil {
			return source{}, err
		}
		joined.OnOverlap = warnOfOverlap
		return source{joined, -1, func() {}}, nil
	case in[0] == standardInput && term.IsTerminal(int(os.Stdin.Fd())):
		return source{}, errors.New("standard input is a terminal; pipe a capture in, or name a file")
	case in[0] == standardInput:
		reader, err := capture.NewReader(os.Stdin)
		if err != nil {
			return source{}, fmt.Errorf("%s: %w", in, err)
		}
		return source{reader, -1, func() {}}, nil
	}
	file, err := capture.Open(in[0])
	if err != nil {
		return source{}, err
	}
	opened := source{file, -1, func() { file.Close() }}
	if info, err := os.Stat(in[0]); err == nil && info.Mode().IsRegular() && !file.Compressed() {
		opened.size = info.Size()
	}
	return opened, nil
}

// openUnless is open that an interrupt can end: a pipe may never send its header.
func (in input) openUnless(interrupt <-chan struct{}) (source, error) {
	var opened source
	done := make(chan error, 1)
	go func() {
		var err error
		opened, err = in.open()
		done <- err
	}()
	select {
	case err := <-done:
		return opened, err
	case <-interrupt:
		return source{}, errInterrupted
	}
}

// pass is one run of the analyzer over an input.
type pass struct {
	dissector.Options
	// afterBatch may end the pass early with errStop.
	afterBatch func(*capture.Batch) error
	noProgress bool // results stream to the terminal
	noWarnings bool // another pass gives them
}

var errStop = errors.New("stop")

// analyze reads the input. An interrupt is the normal end of a pipe, which may
// never end otherwise, and a failure for a file.
func (in input) analyze(ctx context.Context, p pass) (*report.Report, error) {
	opened, err := in.openUnless(ctx.Done())
	if err != nil {
		return nil, err
	}
	return in.analyzeSource(ctx, opened, p, !in.rereadable())
}

func (in input) analyzeSource(ctx context.Context, opened source, p pass, endless bool) (*report.Report, error) {
	defer opened.close()
	analyzer, bar := dissector.NewAnalyzer(p.Options), newProgress(opened.size, p.noProgress)
	err := capture.Each(ctx, opened, func(batch *capture.Batch) error {
		analyzer.Add(batch)
		bar.advance(batch)
		if batch.Damage != nil && !p.noWarnings {
			bar.clear()
			in.warnOfDamage(batch.Damage)
		}
		if p.afterBatch != nil {
			return p.afterBatch(batch)
		}
		return nil
	})
	bar.clear()
	switch {
	case ctx.Err() != nil && !endless:
		return nil, errInterrupted
	case err != nil && err != errStop && ctx.Err() == nil:
		return nil, err
	}
	result := analyzer.Finish()
	result.File = in.String()
	return result, nil
}

var overlapWarning sync.Once // some commands read their input several times

func warnOfOverlap(earlier, later string) {
	overlapWarning.Do(func() {
		warn("%s starts before %s ends, so they are not parts of one rotated capture; combine them with mergecap", later, earlier)
	})
}

func (in input) warnOfDamage(damage *capture.Damage) {
	if len(in) > 1 {
		warn("%s; skipping the rest of that file", damage)
	} else {
		warn("%s: %s; using the packets before that", in, damage)
	}
}

// warnOfCapture repeats what is wrong with the capture itself, for commands whose
// output does not show findings.
func warnOfCapture(result *report.Report) {
	for _, finding := range result.Findings {
		if finding.Severity >= report.Warning && finding.Code != report.CaptureDamaged {
			warn("%s: %s", result.File, finding.Text)
		}
	}
}
