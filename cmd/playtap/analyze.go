package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/html"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/report"
)

type analyzeFlags struct {
	inputFlags
	format string
	failOn string
	all    bool
}

func analyzeCommand() *cobra.Command {
	var flags analyzeFlags
	command := &cobra.Command{
		Use:   "analyze FILE...",
		Short: "Report what happened and what went wrong",
		Long: `Report each capture's sessions, what went wrong in them and because of whom.
Files may be pcap or pcapng, plain or compressed with gzip, zstd or lz4.`,
		Example: `  playtap analyze match.pcap
  playtap analyze -T json match.pcap | jq '.sessions[].stalls'
  playtap analyze -T html match.pcap > report.html
  playtap analyze --fail-on warning nightly/*.pcapng
  playtap analyze --join ring_*.pcapng`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.register(command)
	formatFlag(command, &flags.format, "text", "json", "html")
	choiceFlag(command, &flags.failOn, "fail-on", "", "exit 1 on a finding of this severity or worse", "note", "warning", "error")
	command.Flags().BoolVar(&flags.all, "all", false, "leave out no session, finding, row or name")
	return command
}

func (f *analyzeFlags) run(command *cobra.Command, args []string) error {
	inputs, err := f.inputFlags.all(command, args)
	if err != nil {
		return err
	}
	if f.format == "html" {
		if err := checkPage(command, len(inputs), isTerminal(os.Stdout)); err != nil {
			return err
		}
	}
	var status exitStatus
	printed := false
	for _, in := range inputs {
		output := f.newOutput()
		result, err := in.analyze(command.Context(), pass{Options: output.options})
		output.stop()
		if errors.Is(err, errInterrupted) {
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
		if printed = true; reaches(result, f.failOn) {
			warn("%s: fails --fail-on %s; its worst finding has severity %s", in, f.failOn, result.Worst())
			status = max(status, checkFailed)
		}
	}
	if status != 0 {
		return status
	}
	return nil
}

// checkPage refuses, before any work is done, what would not give one usable page.
func checkPage(command *cobra.Command, captures int, toTerminal bool) error {
	switch {
	case captures > 1:
		return usageError(command, "-T html writes a page for one capture, and got %d (--join makes one of rotated files)", captures)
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
}

func (f *analyzeFlags) newOutput() reportOutput {
	if f.format == "html" {
		page := html.NewCollector()
		return reportOutput{page.Options(), func() {}, func(r *report.Report) error { return page.Write(os.Stdout, r, f.all) }}
	}
	if f.format == "json" && !isTerminal(os.Stdout) {
		encoder := newEarlyEncoder()
		return reportOutput{dissector.Options{OnSession: encoder.add}, encoder.stop, func(r *report.Report) error { return encoder.write(os.Stdout, r) }}
	}
	return reportOutput{stop: func() {}, write: func(r *report.Report) error { return writeReport(os.Stdout, r, f.format, f.all) }}
}

// reaches reports whether a finding is as bad as the severity that is named.
func reaches(result *report.Report, severity string) bool {
	var threshold report.Severity
	return threshold.UnmarshalText([]byte(severity)) == nil && result.Worst() >= threshold
}

func writeReport(out *os.File, result *report.Report, format string, all bool) error {
	if format == "text" {
		return text.Report(out, result, text.Style{Color: wantsColor(out), All: all})
	}
	return writeJSON(out, result)
}
