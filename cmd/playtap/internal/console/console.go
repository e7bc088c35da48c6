// Package console talks to the person who runs a command.
package console

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"playtap/internal/safe"
)

// Warn writes one line to standard error. Paths and captured text may be in it.
func Warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "playtap:", safe.Text(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether a person reads or types the file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// TakesEscapes reports whether the file is a terminal that acts on escape sequences,
// and asks it to where that is needed.
func TakesEscapes(file *os.File) bool {
	return IsTerminal(file) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
}

// StdoutClosed reports whether err says that the reader of standard output has left.
func StdoutClosed(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && IsClosedPipe(err)
}
