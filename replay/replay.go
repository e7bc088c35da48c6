// Package replay turns a capture into a regression test. It sends what the
// recorded clients sent to a server, and compares the server's answers with the
// recorded ones, field by field.
//
// By default the server is the built-in one, on a virtual clock, so that its
// timers are exercised in milliseconds. Nothing is ever sent to an address that
// comes from a capture: only to the built-in server or to [Options.Target].
package replay

import (
	"context"

	"playtap/capture"
	"playtap/replay/internal/script"
)

// ErrUnreachable is wrapped by the error for a target that nothing listens at.
var ErrUnreachable = script.ErrUnreachable

// File replays a capture file.
func File(ctx context.Context, path string, options Options) (*Result, error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := Run(ctx, file, options)
	if result != nil {
		result.File = path
	}
	return result, err
}

// Run reads source to its end, and then replays its sessions: those that shared
// a server together, and one server after another. If ctx ends during the
// replay, Run returns what was compared until then, with ctx's error.
func Run(ctx context.Context, source capture.Source, options Options) (*Result, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	run, err := script.Run(ctx, source, games(options.Server), options.forScript())
	if run == nil {
		return nil, err
	}
	return newResult(run, &options), err
}
