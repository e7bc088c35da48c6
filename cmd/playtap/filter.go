package main

import (
	"errors"
	"fmt"
	"os"

	"playtap/cmd/playtap/internal/filter"
)

// compileFilter shows a mistake with a caret under it.
func compileFilter(text string) (*filter.Filter, error) {
	compiled, err := filter.Compile(text)
	if mistake, ok := errors.AsType[*filter.Error](err); ok {
		shown, pointer := mistake.Caret(text)
		warn("bad filter: %v", mistake)
		fmt.Fprintf(os.Stderr, "  %s\n  %s\n", shown, pointer)
		return nil, jobFailed
	}
	return compiled, err
}
