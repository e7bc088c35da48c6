package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/html"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/tally"
	"playtap/cmd/playtap/internal/text"
)

func (f *analyzeFlags) summarize(command *cobra.Command, inputs []input.Files) error {
	switch {
	case f.merge:
		return usageError(command, "--summary finds the captures of one match by itself; leave out --merge")
	case f.join:
		return usageError(command, "give --join or --summary, not both; 'playtap cut --join' makes one file of a rotated capture")
	case f.format == "html":
		if err := checkPage(command, 1, console.IsTerminal(os.Stdout)); err != nil {
			return err
		}
	}
	result, err := tally.Sum(command.Context(), slices.Concat(inputs...))
	if err != nil {
		return err
	}
	var status exitStatus
	for _, problem := range result.Problems {
		if problem.Kind == tally.Unreadable {
			status = jobFailed
		}
		if problem.Kind == tally.Unreadable || problem.Kind == tally.Damaged {
			warn("%s: %s", problem.File, problem.Text)
		}
	}
	if err := f.writeSummary(result); err != nil {
		return err
	}
	if failsOn(f.failOn, result.WorstFile, result.Worst) {
		status = max(status, checkFailed)
	}
	if status != 0 {
		return status
	}
	return nil
}

func (f *analyzeFlags) writeSummary(result *tally.Summary) error {
	switch f.format {
	case "json":
		return writeJSON(os.Stdout, result)
	case "html":
		return html.WriteSheet(os.Stdout, result.Sheet(true), f.all)
	}
	return text.Sheet(os.Stdout, result.Sheet(false), text.Style{Color: wantsColor(os.Stdout), All: f.all})
}
