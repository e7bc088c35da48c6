package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
)

func fieldsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fields [WORD]",
		Short: "List the fields that filters and dump -e can name",
		Long: `List the fields that filters and dump -e can name, or those whose name holds
WORD. A field's whole name also lists the names of its values.`,
		Example: `  playtap fields
  playtap fields input
  playtap fields finding`,
		ValidArgsFunction: completeField,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError(command, "give at most one word")
			}
			return listFields(strings.ToLower(strings.Join(args, "")))
		},
	}
}

func listFields(word string) error {
	table := summary.Table{Columns: []summary.Column{{Name: "Field"}, {Name: "Type"}, {Name: "Meaning", Wraps: true}}}
	for _, f := range filter.Fields() {
		if strings.Contains(f.Name, word) {
			table.Rows = append(table.Rows, []string{f.Name, f.Type(), f.Description})
		}
	}
	named, err := filter.Lookup(word)
	if len(table.Rows) == 0 {
		return err
	}
	width := text.Width
	if !console.IsTerminal(os.Stdout) {
		width = 1 << 10 // one line each, for grep
	}
	lines := text.Table(table, width)
	if err == nil && len(named.Labels()) > 0 {
		lines = slices.Concat(lines, []string{""}, text.Wrap("Values of "+word+": "+strings.Join(named.Labels(), ", "), text.Width))
	}
	_, err = fmt.Println(strings.Join(lines, "\n"))
	return err
}

func completeField(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return filter.Complete(prefix), cobra.ShellCompDirectiveNoFileComp
}
