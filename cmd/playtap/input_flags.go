package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/input"
)

// inputFlags are the ways to name captures.
type inputFlags struct {
	read  []string
	join  bool
	merge bool
}

func (f *inputFlags) register(command *cobra.Command) {
	f.registerRead(command)
	command.Flags().BoolVar(&f.join, "join", false, "treat the files as one capture that was rotated")
}

// registerMerge is register for a command that gets its capture from use or reread.
func (f *inputFlags) registerMerge(command *cobra.Command) {
	f.register(command)
	command.Flags().BoolVar(&f.merge, "merge", false, "treat the files as several machines' captures of the same traffic")
}

func (f *inputFlags) registerRead(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.read, "read", "r", nil, "read `FILE`, as an argument does; - is standard input")
}

// all returns the files of each capture.
func (f *inputFlags) all(command *cobra.Command, args []string) ([]input.Files, error) {
	paths, err := input.Expand(slices.Concat(f.read, args))
	if err != nil {
		return nil, err
	}
	stdinAt := slices.Index(paths, input.Stdin)
	switch {
	case len(paths) == 0:
		return nil, usageError(command, "name a capture file, or - for standard input")
	case slices.Contains(paths, ""):
		return nil, usageError(command, "a file name is empty")
	case slices.Contains(paths[stdinAt+1:], input.Stdin):
		return nil, usageError(command, "standard input can be read only once")
	case f.join && f.merge:
		return nil, usageError(command, "give --join or --merge, not both; 'playtap cut --join' makes one file of a rotated capture")
	case f.join && len(paths) > 1 && stdinAt >= 0:
		return nil, usageError(command, "--join needs files, not standard input")
	case f.join || f.merge:
		return []input.Files{paths}, nil
	}
	var inputs []input.Files
	for _, path := range paths {
		inputs = append(inputs, input.Files{path})
	}
	return inputs, nil
}

func (f *inputFlags) one(command *cobra.Command, args []string) (input.Files, error) {
	inputs, err := f.all(command, args)
	if err != nil {
		return nil, err
	}
	if len(inputs) > 1 {
		return nil, usageError(command, "%s reads one capture, and got %d (%s)", command.Name(), len(inputs), waysToCombine(command))
	}
	return inputs[0], nil
}

func waysToCombine(command *cobra.Command) string {
	ways := "--join makes one of rotated files"
	if command.Flags().Lookup("merge") != nil {
		ways += ", and --merge of several machines' captures"
	}
	return ways
}

// use calls job with the capture that the files make, ready for one pass.
func (f *inputFlags) use(ctx context.Context, in input.Files, job input.Job) error {
	if f.merge {
		return in.Merge(ctx, job)
	}
	return job(ctx, in)
}

// reread is use for a job that makes several passes.
func (f *inputFlags) reread(ctx context.Context, in input.Files, job input.Job) error {
	if f.merge {
		return in.Merge(ctx, job)
	}
	return in.Reread(ctx, job)
}
