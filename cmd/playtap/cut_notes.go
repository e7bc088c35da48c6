package main

import (
	"context"

	"playtap/capture"
	"playtap/cmd/playtap/internal/cut"
	"playtap/cmd/playtap/internal/input"
	"playtap/internal/prose"
)

// warnOfLeftOut says what the cut lacks of the input's comments and other options.
func (f *cutFlags) warnOfLeftOut(ctx context.Context, in input.Files, outcome *cut.Outcome) {
	if len(outcome.LeftOut) > 0 {
		warn("%s: the cut leaves out %s", in, prose.List(outcome.LeftOut))
	}
	if !f.merge || f.Redact {
		return
	}
	for _, path := range in {
		if file := (input.Files{path}); !file.Rereadable() || hasNotes(ctx, path) {
			warn("%s: a merge leaves out its comments, interface names and other options", file)
		}
	}
}

func hasNotes(ctx context.Context, path string) bool {
	file, err := capture.Open(path)
	if err != nil {
		return false // the merge has reported it
	}
	defer file.Close()
	notes := cut.NewNotes()
	var batch capture.Batch
	for !notes.Any() && ctx.Err() == nil && file.ReadBatch(&batch) == nil {
		notes.Collect(&batch)
	}
	return notes.Any()
}
