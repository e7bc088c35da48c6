// Package console talks to the person who runs a command.
package console

import (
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
