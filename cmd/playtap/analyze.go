package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/html"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/report"
)

type analyzeFlags struct {
	inputFlags
	format  string
	failOn  string
	all     bool
	summary bool
}

func analyzeCommand() *cobra.Command {
	var flags analyzeFlags
	command := &cobra.Command{
		Use:   "analyze FILE...",
		Short: "Report what happened and what went wrong",
		Long: `Report each capture's sessions, what went wrong in them and because of whom.
Files may be pcap or pcapng, plain or compressed with gzip, zstd or lz4.

--merge makes one account of several machines' captures of the same traffic,
with the exact loss between them. It works out whose each file is and how far
its clock is off.

--summary sums up files and folders in a table of players and one of sessions.
Captures of one match count once, and only certain blame counts.`,
		Example: `  playtap analyze match.pcap
  playtap analyze -T json match.pcap | jq '.sessions[].stalls'
  playtap analyze -T html match.pcap > report.html
  playtap analyze --fail-on warning nightly/*.pcapng
  playtap analyze --merge gus.pcap hana.pcap ivo.pcap
  playtap analyze --summary captures/
  playtap analyze --join ring_*.pcapng`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.registerMerge(command)
	formatFlag(command, &flags.format, "text", "json", "html")
	choiceFlag(command, &flags.failOn, "fail-on", "", "exit 1 on a finding of this severity or worse", "note", "warning", "error")
	command.Flags().BoolVar(&flags.all, "all", false, "leave out no session, finding, row or name")
	command.Flags().BoolVar(&flags.summary, "summary", false, "sum up many files or folders: who cost the others how much play time")
	return command
}

func (f *analyzeFlags) run(command *cobra.Command, args []string) error {
	inputs, err := f.inputFlags.all(command, args)
	if err != nil {
		return err
	}
	if f.summary {
		return f.summarize(command, inputs)
	}
	if f.format == "html" {
		if err := checkPage(command, len(inputs), console.IsTerminal(os.Stdout)); err != nil {
			return err
		}
	}
	var status exitStatus
	var likeness input.Likeness
	printed := false
	for _, in := range inputs {
		output := f.newOutput()
		pass := input.Pass{Options: output.options}
		if len(inputs) > 1 {
			pass.AfterBatch = likeness.Watch(in)
		}
		var result *report.Report
		err := f.use(command.Context(), in, func(ctx context.Context, from input.Capture) (err error) {
			result, err = from.Analyze(ctx, pass)
			return err
		})
		output.stop()
		if errors.Is(err, input.ErrInterrupted) {
			return err
		} else if err != nil {
			warn("%v", err)
			status = jobFailed
			continue
		}
		if printed && f.format == "text" {
			fmt.Println()
		}
		if err := output.write(result); err != nil {
			return err
		}
		if printed = true; failsOn(f.failOn, in.String(), max(result.Worst(), *output.forgotten)) {
			status = max(status, checkFailed)
		}
	}
	likeness.Suggest()
	if status != 0 {
		return status
	}
	return nil
}

// checkPage refuses, before any work is done, what would not give one usable page.
func checkPage(command *cobra.Command, captures int, toTerminal bool) error {
	switch {
	case captures > 1:
		return usageError(command, "-T html writes a page for one capture, and got %d (%s)", captures, waysToCombine(command))
	case toTerminal:
		return errors.New("-T html writes a web page; redirect it to a file by adding '> report.html'")
	}
	return nil
}

// reportOutput is how one format takes a report.
type reportOutput struct {
	options dissector.Options // what it needs of the analysis
	stop    func()            // is called when the analysis has ended, well or not
	write   func(*report.Report) error
	// forgotten is the worst finding of the sessions that the report leaves out.
	forgotten *report.Severity
}

func (f *analyzeFlags) newOutput() reportOutput {
	output := reportOutput{stop: func() {}, forgotten: new(report.Severity)}
	switch {
	case f.format == "html":
		page := html.NewCollector()
		output.options, output.write = page.Options(), func(r *report.Report) error { return page.Write(os.Stdout, r, f.all) }
	case f.format == "json" && !console.IsTerminal(os.Stdout):
		encoder := newEarlyEncoder()
		output.options, output.stop, output.forgotten = dissector.Options{OnSession: encoder.add, Forget: true}, encoder.stop, &encoder.worst
		output.write = func(r *report.Report) error { return encoder.write(os.Stdout, r) }
	default:
		output.write = func(r *report.Report) error { return writeReport(os.Stdout, r, f.format, f.all) }
	}
	return output
}

// failsOn reports, and says, whether a capture's worst finding is as bad as the
// severity that --fail-on names.
func failsOn(severity, capture string, worst report.Severity) bool {
	var threshold report.Severity
	if threshold.UnmarshalText([]byte(severity)) != nil || worst < threshold {
		return false
	}
	warn("%s: fails --fail-on %s; its worst finding has severity %s", capture, severity, worst)
	return true
}

func writeReport(out *os.File, result *report.Report, format string, all bool) error {
	if format == "text" {
		return text.Report(out, result, text.Style{Color: wantsColor(out), All: all})
	}
	return writeJSON(out, result)
}
