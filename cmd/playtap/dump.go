package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
)

type dumpFlags struct {
	inputFlags
	format, filter  string
	fields, options []string
	detail          text.Detail
	count           count
	signals         bool
}

func dumpCommand() *cobra.Command {
	var flags dumpFlags
	command := &cobra.Command{
		Use:   "dump FILE | --merge FILE...",
		Short: "Print one line per message",
		Long: `Print each game message: packet number, seconds since the first packet, source,
destination, name and main fields. From a pipe, messages print as they arrive.
With --merge, each line also says which captures saw the message, or that it
was lost on the way.

Filters have Wireshark's syntax, and 'playtap fields' lists what they can name.`,
		Example: dumpExamples,
		RunE:    func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.registerMerge(command)
	formatFlag(command, &flags.format, "text", "ndjson", "fields")
	command.Flags().StringVarP(&flags.filter, "display-filter", "Y", "", "print only the messages that match `FILTER`")
	command.Flags().StringArrayVarP(&flags.fields, "field", "e", nil, "add `FIELD` as a column of -T fields")
	command.Flags().StringArrayVarP(&flags.options, "field-option", "E", nil,
		"set an `OPTION` of -T fields: header=y|n, separator=/t|/s|CHAR, occurrence=f|l|a, aggregator=/s|CHAR, quote=d|n")
	command.Flags().BoolVarP(&flags.detail.Fields, "verbose", "V", false, "show every field")
	command.Flags().BoolVarP(&flags.detail.Bytes, "hex", "x", false, "show the bytes")
	command.Flags().BoolVar(&flags.signals, "signals", false, "also print SYNs, closes, resets, ICMP errors and other packets that findings point at")
	command.Flags().VarP(&flags.count, "count", "c", "stop after printing `N` messages")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("field", completeField))
	return command
}

// dumper selects messages and prints them.
type dumper struct {
	filter   *filter.Filter
	messages *text.Messages
	header   []byte
	format   func(out []byte, s *filter.Subject) []byte
	limit    count
	// allSignals offers the filter every signal, and not only those that it asks for.
	allSignals bool
	// silent leaves it to the caller to warn of the capture.
	silent bool
	// What the filter and the format need of the report.
	needsReport, needsFindings bool
}

func newDumper(selection *filter.Filter) *dumper {
	return &dumper{filter: selection, messages: new(text.Messages), needsReport: selection.NeedsReport(), needsFindings: selection.NeedsFindings()}
}

func (f *dumpFlags) run(command *cobra.Command, args []string) error {
	in, err := f.one(command, args)
	if err != nil {
		return err
	}
	selection, err := compileFilter(f.filter)
	if err != nil {
		return err
	}
	d := newDumper(selection)
	d.limit, d.allSignals = f.count, f.signals
	if err := f.chooseFormat(command, d); err != nil {
		return err
	}
	if d.needsFindings || selection.NeedsNames() {
		return f.reread(command.Context(), in, d.dump)
	}
	return f.use(command.Context(), in, d.dump)
}

func (f *dumpFlags) chooseFormat(command *cobra.Command, d *dumper) error {
	d.messages.Detail = f.detail
	switch {
	case f.format == "fields" || len(f.fields) > 0 && !command.Flags().Changed("format"):
		return f.chooseColumns(command, d)
	case len(f.fields) > 0 || len(f.options) > 0:
		return usageError(command, "-e and -E go with -T fields")
	case f.format == "ndjson":
		d.needsReport = true
		d.format = func(out []byte, s *filter.Subject) []byte { return d.messages.AppendJSON(out, s.Message, s.Number) }
	default:
		d.format = func(out []byte, s *filter.Subject) []byte { return d.messages.AppendText(out, s.Message) }
	}
	return nil
}

func (f *dumpFlags) chooseColumns(command *cobra.Command, d *dumper) error {
	if len(f.fields) == 0 {
		return usageError(command, "-T fields needs at least one -e FIELD")
	}
	if f.detail != (text.Detail{}) {
		return usageError(command, "-V and -x do not go with -T fields")
	}
	columns := text.NewColumns()
	for _, name := range f.fields {
		field, err := filter.Lookup(name)
		if err != nil {
			return fmt.Errorf("-e: %w", err)
		}
		columns.Fields = append(columns.Fields, field)
		d.needsReport, d.needsFindings = d.needsReport || field.NeedsReport(), d.needsFindings || field.NeedsFindings()
	}
	for _, option := range f.options {
		if err := columns.SetOption(option); err != nil {
			return usageError(command, "-E %s: %v", option, err)
		}
	}
	d.header, d.format = columns.AppendHeader(nil), columns.AppendRow
	return nil
}

func (d *dumper) wantsSignals() bool { return d.allSignals || d.filter.AsksForSignals() }

func (d *dumper) dump(ctx context.Context, from input.Capture) error {
	describe := func(s *filter.Subject) { s.Number = s.Session }
	if d.needsReport && from.Rereadable() {
		known, err := surveyCapture(ctx, from, d.needsFindings, d.wantsSignals())
		if err != nil {
			return err
		}
		describe = known.describe
		if hint := d.filter.Hint(slices.Collect(maps.Values(known.sessions))); hint != "" {
			warn("%s", hint)
		}
	}
	return d.print(ctx, from, describe)
}

func (d *dumper) print(ctx context.Context, from input.Capture, describe func(*filter.Subject)) error {
	var subject filter.Subject
	var seen, printed count
	out := d.header
	done := func() bool { return d.limit > 0 && printed == d.limit }
	flush := func() (err error) {
		if len(out) > 0 {
			_, err = os.Stdout.Write(out)
			out = out[:0]
		}
		return err
	}
	options := dissector.Options{Forget: true, OnMessage: func(message *dissector.Message) {
		if seen++; done() {
			return
		}
		subject.Message = message
		if describe(&subject); (d.allSignals || d.filter.AsksFor(&subject)) && d.filter.Match(&subject) {
			out = d.format(out, &subject)
			printed++
		}
	}}
	if d.wantsSignals() {
		options.OnSignal = options.OnMessage
	}
	result, err := from.Analyze(ctx, input.Pass{
		Options: options,
		OnMerge: func(files []string) {
			subject.Captures = input.ShortNames(files)
			d.messages.NameCaptures(files, subject.Captures)
		},
		AfterBatch: func(*capture.Batch) error {
			if err := flush(); err != nil || !done() {
				return err
			}
			return input.ErrStop
		},
		NoWarnings: d.silent,
		NoProgress: console.IsTerminal(os.Stdout),
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil || d.silent {
		return err
	}
	input.WarnOfCapture(result)
	if seen == 0 {
		warn("%s: no %s messages. %s", result.File, games.AnyName(), summary.Contents(result)+summary.Hiding(result))
	}
	return nil
}
