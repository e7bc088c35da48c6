package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/input"
	"playtap/internal/staged"
)

// checkOutput refuses, before any work is done, a path that cannot be written or
// that is one of the inputs.
func checkOutput(path string, inputs ...input.Files) error {
	if path == "" {
		return nil
	}
	target, err := os.Stat(path)
	if err != nil {
		_, err = os.Stat(filepath.Dir(path))
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
		}
		return err
	}
	if target.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder", path)
	}
	for _, in := range inputs {
		for _, name := range in {
			source, err := os.Stat(name)
			if name == input.Stdin {
				source, err = os.Stdin.Stat()
			}
			if err == nil && os.SameFile(source, target) {
				return fmt.Errorf("will not overwrite the input %s", path)
			}
		}
	}
	return nil
}

// checkBinaryOutput refuses to send a capture to the terminal.
func checkBinaryOutput(command *cobra.Command, path string) error {
	if path == "-" && console.IsTerminal(os.Stdout) {
		return usageError(command, "-w - writes a binary capture; send it to a pipe or a file")
	}
	return nil
}

// wantsColor follows the NO_COLOR convention.
func wantsColor(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && console.TakesEscapes(file)
}

// writeStaged replaces the file at path only once all of the new one is written.
// A device or a pipe is written directly.
func writeStaged(path string, write func(io.Writer) error) error {
	buffered := func(file *os.File) error {
		out := bufio.NewWriter(file)
		if err := write(out); err != nil {
			return err
		}
		return out.Flush()
	}
	if path == "-" {
		return buffered(os.Stdout)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(buffered(file), file.Close())
	}
	return staged.Write(path, true, write)
}
