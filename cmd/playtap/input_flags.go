package main

import (
	"slices"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/input"
)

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

// all returns the files of each capture.
func (f *inputFlags) all(command *cobra.Command, args []string) ([]input.Files, error) {
	paths := slices.Concat(f.read, args)
	stdinAt := slices.Index(paths, input.Stdin)
	switch {
	case len(paths) == 0:
		return nil, usageError(command, "name a capture file, or - for standard input")
	case slices.Contains(paths, ""):
		return nil, usageError(command, "a file name is empty")
	case slices.Contains(paths[stdinAt+1:], input.Stdin):
		return nil, usageError(command, "standard input can be read only once")
	case f.join && len(paths) > 1 && stdinAt >= 0:
		return nil, usageError(command, "--join needs files, not standard input")
	case f.join:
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
		return nil, usageError(command, "%s reads one capture, and got %d (--join makes one of rotated files)", command.Name(), len(inputs))
	}
	return inputs[0], nil
}
