// Package input opens the captures that a command names, be they files or pipes,
// and runs the analyzer over them.
package input

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrInterrupted is the error of a job that a signal has ended.
var ErrInterrupted = errors.New("interrupted")

// Files is the paths of one capture: several if it was rotated.
type Files []string

func (in Files) String() string {
	switch {
	case in[0] == Stdin:
		return "standard input"
	case len(in) > 3: // more would not fit on a line
		return fmt.Sprintf("%s and %d more", in[0], len(in)-1)
	}
	return strings.Join(in, " + ")
}

// Stem is the capture's name without its folder and extensions.
func (in Files) Stem() string {
	if in[0] == Stdin {
		return "capture"
	}
	name := filepath.Base(in[0])
	for _, extension := range []string{".gz", ".zst", ".lz4", ".pcapng", ".pcap", ".cap"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// Rereadable reports whether the capture can be read more than once.
func (in Files) Rereadable() bool { return !slices.ContainsFunc(in, isPipe) }

func isPipe(path string) bool {
	if path == Stdin {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Source is an open capture.
type Source struct {
	capture.Source
	Size  int64  // that packet offsets lead up to, or -1
	Path  string // of the file that has each packet at its offset, if there is one
	Close func()
}

// stream is a Source of unknown size that holds nothing to close.
func stream(source capture.Source) Source {
	return Source{Source: source, Size: -1, Close: func() {}}
}

// Open starts to read the capture.
func (in Files) Open() (Source, error) {
	switch {
	case len(in) > 1:
		return in.openJoined()
	case in[0] == Stdin:
		return in.openStdin()
	}
	file, err := capture.Open(in[0])
	if err != nil {
		return Source{}, err
	}
	opened := Source{Source: file, Size: -1, Close: func() { file.Close() }}
	info, err := os.Stat(in[0])
	if err == nil && info.Mode().IsRegular() && !file.Compressed() {
		opened.Size, opened.Path = info.Size(), in[0]
	}
	return opened, nil
}

func (in Files) openJoined() (Source, error) {
	joined, err := capture.Join(in...)
	if err != nil {
		return Source{}, in.explainFailure(err)
	}
	joined.OnOverlap = warnOfOverlap
	return stream(joined), nil
}

// explainFailure makes one line of an error for each file.
func (in Files) explainFailure(err error) error {
	if several, ok := err.(interface{ Unwrap() []error }); ok && len(in) > 1 {
		return fmt.Errorf("none of the %d files can be read: %w", len(in), several.Unwrap()[0])
	}
	return err
}

func (in Files) openStdin() (Source, error) {
	if console.IsTerminal(os.Stdin) {
		return Source{}, errors.New("standard input is a terminal; pipe a capture in, or name a file")
	}
	reader, err := capture.NewReader(os.Stdin)
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", in, err)
	}
	return stream(reader), nil
}

// OpenUnless is Open that an interrupt can end: a pipe may never send its header.
func OpenUnless(interrupt <-chan struct{}, in Capture) (Source, error) {
	var opened Source
	done := make(chan error, 1)
	go func() {
		var err error
		opened, err = in.Open()
		done <- err
	}()
	select {
	case err := <-done:
		return opened, err
	case <-interrupt:
		return Source{}, ErrInterrupted
	}
}

var overlapWarning sync.Once // some commands read their input several times

func warnOfOverlap(earlier, later string) {
	overlapWarning.Do(func() {
		console.Warn("%s starts before %s ends, so they are not parts of one rotated capture; if different machines took them, use --merge instead of --join", later, earlier)
	})
}
