package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/text"
)

func usageError(command *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see '%s --help'", fmt.Sprintf(format, args...), command.CommandPath())
}

// tidyUsage makes help fit the screen, and makes cobra's own commands fail on bad
// usage as ours do. It needs all of ours to have been added.
func tidyUsage(root *cobra.Command) {
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if parsing, ok := errors.AsType[*strconv.NumError](err); ok {
			return usageError(command, "%s", strings.Replace(err.Error(), parsing.Error(), "that is no number, or is out of range", 1))
		}
		return usageError(command, "%v", err)
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", text.Width)))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			command.Short, command.Args = "Print a completion script for bash, zsh, fish or powershell", cobra.ArbitraryArgs
			command.RunE = func(command *cobra.Command, _ []string) error {
				return usageError(command, "name a shell: bash, zsh, fish or powershell")
			}
		}
	}
}

// explainUnknownCommand adds the likeliest intention to cobra's error, which has
// no type to tell it by. Other errors pass through.
func explainUnknownCommand(root *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	var name, parent string
	if n, _ := fmt.Sscanf(err.Error(), "unknown command %q for %q", &name, &parent); n != 2 || parent != root.Name() {
		return err
	}
	if meant := intention(root, name); meant != "" {
		return fmt.Errorf("unknown command %q; did you mean 'playtap %s'?", name, meant)
	}
	return usageError(root, "unknown command %q", name)
}

func intention(root *cobra.Command, name string) string {
	if name == "version" {
		return "--version"
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return "analyze " + name
	}
	for distance := 1; distance <= 2; distance++ {
		root.SuggestionsMinimumDistance = distance
		if near := root.SuggestionsFor(name); len(near) > 0 {
			return near[0]
		}
	}
	return ""
}
