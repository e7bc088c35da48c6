package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/internal/safe"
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
  playtap analyze --fail-on warning nightly/*.pcapng
  playtap analyze --join ring_*.pcapng`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.register(command)
	formatFlag(command, &flags.format, "text", "json")
	choiceFlag(command, &flags.failOn, "fail-on", "", "exit 1 on a finding of this severity or worse", "note", "warning", "error")
	command.Flags().BoolVar(&flags.all, "all", false, "leave out no session, finding, row or name")
	return command
}

func (f *analyzeFlags) run(command *cobra.Command, args []string) error {
	inputs, err := f.inputFlags.all(command, args)
	if err != nil {
		return err
	}
	var status exitStatus
	printed := false
	for _, in := range inputs {
		result, err := in.analyze(command.Context(), pass{})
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
		if err := writeReport(os.Stdout, result, f.format, f.all); err != nil {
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

// writeJSON writes one line, or an indented form for a person at a terminal.
func writeJSON[T any](out *os.File, value T) error {
	encoder := json.NewEncoder(safeJSON{out})
	encoder.SetEscapeHTML(false)
	if isTerminal(out) {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

// safeJSON relies on the encoder writing whole documents.
type safeJSON struct{ out *os.File }

func (s safeJSON) Write(document []byte) (int, error) {
	_, err := s.out.Write(safe.JSON(document))
	return len(document), err
}
