package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/cut"
	"playtap/cmd/playtap/internal/input"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

// redactGCPercent collects early: most of what redaction holds has no pointers, so that costs little.
const redactGCPercent = 15

type cutFlags struct {
	inputFlags
	cut.Request
	findings counts
	write    string
	filter   string
}

func cutCommand() *cobra.Command {
	var flags cutFlags
	command := &cobra.Command{
		Use:   "cut FILE -w OUT.pcapng",
		Short: "Save a session or finding as a small annotated capture",
		Long: `Save only the game traffic of a capture: all of it, some sessions, or as little
as shows one finding. Both are numbered as analyze numbers them. Each finding
becomes a packet comment, which Wireshark shows without a plug-in.

--redact replaces addresses, names and chat, and blanks the leftover memory
that both games send, and whatever cannot be decoded. Ports, times, inputs,
level names and maps are kept.

--merge saves several machines' captures on one clock, with an interface for
each. playtap reads that file as the merge it was, with no flag.`,
		Example: `  playtap cut office.pcap -w games.pcapng
  playtap cut office.pcap --session 3 -w session.pcapng
  playtap cut office.pcap --finding 1 --redact -w bug-report.pcapng
  playtap cut --merge ada.pcap bram.pcap -w match.pcapng`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.registerMerge(command)
	set := command.Flags()
	set.StringVarP(&flags.write, "write", "w", "", "write the pcapng `FILE`; - is standard output")
	set.Var((*counts)(&flags.Sessions), "session", "keep session `N`; may be repeated")
	set.Var(&flags.findings, "finding", "keep what shows finding `N`")
	set.StringVarP(&flags.filter, "display-filter", "Y", "", "keep the whole sessions in which a message matches `FILTER`")
	set.BoolVar(&flags.Redact, "redact", false, "remove addresses, names, chat and leftover memory")
	return command
}

func (f *cutFlags) run(command *cobra.Command, args []string) error {
	in, err := f.one(command, args)
	switch {
	case err != nil:
		return err
	case f.write == "":
		return usageError(command, "name the file to write with -w")
	case len(f.findings) > 0 && len(f.Sessions) > 0:
		return usageError(command, "give --session or --finding, not both")
	case f.filter != "" && len(f.findings)+len(f.Sessions) > 0:
		return usageError(command, "-Y chooses the sessions, so it goes with neither --session nor --finding")
	case len(f.findings) > 1:
		return usageError(command, "a cut shows one finding; --session keeps all those of a session")
	case len(f.findings) == 1:
		f.Finding = f.findings[0]
	}
	selection, err := compileFilter(f.filter)
	if err != nil {
		return err
	}
	if err := checkBinaryOutput(command, f.write); err != nil {
		return err
	}
	if err := checkOutput(f.write, in); err != nil {
		return err
	}
	return f.reread(command.Context(), in, func(ctx context.Context, from input.Capture) (err error) {
		if f.filter != "" {
			if f.Sessions, err = matchingSessions(ctx, from, selection); err != nil {
				return err
			}
		}
		outcome, err := f.cut(ctx, from)
		if err == nil {
			f.warnOfLeftOut(ctx, in, outcome)
			err = f.describe(in, outcome)
		}
		return err
	})
}

func (f *cutFlags) cut(ctx context.Context, from input.Capture) (*cut.Outcome, error) {
	open := func() (capture.Source, func(), error) {
		opened, err := from.Open()
		return opened, opened.Close, err
	}
	if f.Redact {
		defer debug.SetGCPercent(debug.SetGCPercent(redactGCPercent))
	}
	var outcome *cut.Outcome
	err := writeStaged(f.write, func(out io.Writer) (err error) {
		outcome, err = cut.Write(ctx, out, open, f.Request)
		return err
	})
	if ctx.Err() != nil {
		return nil, input.ErrInterrupted
	}
	return outcome, err
}

func (f *cutFlags) describe(in input.Files, outcome *cut.Outcome) error {
	for _, finding := range outcome.Original.Findings {
		if finding.Severity >= report.Warning {
			warn("%s: %s", in, finding.Text)
		}
	}
	if outcome.Lost != nil {
		warn("%s is about the file as a whole, so the cut does not show it", outcome.Lost.Code)
	}
	for _, code := range outcome.Changed.Gained {
		warn("the cut shows %s only because damaged bytes were blanked: nobody is to blame for it", code)
	}
	for _, code := range outcome.Changed.Lost {
		warn("the evidence for %s was in damaged bytes that were blanked, so the cut does not show it", code)
	}
	out, written := os.Stdout, outcome.Report
	if f.write == "-" {
		out = os.Stderr
	}
	_, err := fmt.Fprintf(out, "%s: %s of %s, %s, %s\n", safe.Text(f.write), prose.Number(written.Packets), prose.Count(outcome.Original.Packets, "packet"),
		prose.Count(len(written.Sessions), "session"), prose.Count(outcome.Comments, "comment"))
	if blanked := outcome.Blanked; err == nil && blanked.Bytes > 0 {
		_, err = fmt.Fprintf(out, "Blanked %s in %s that could not be decoded\n", prose.Count(blanked.Bytes, "byte"), prose.Count(blanked.Packets, "packet"))
	}
	return err
}
