package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/replay"
)

type replayFlags struct {
	inputFlags
	replayOptionFlags
	format, junit, write string
}

func replayCommand() *cobra.Command {
	var flags replayFlags
	command := &cobra.Command{
		Use:   "replay FILE|DIR...",
		Short: "Check that a server answers as it did in a capture",
		Long: `Send what the recorded clients sent to a server, and compare its answers with
the recorded ones. By default the server is the built-in one on a virtual clock,
so a minute of recording takes milliseconds. --target tests a server of your
own. Nothing is ever sent to an address that comes from a capture.

Exit status: 0 no session diverged, 1 one did, 2 the replay could not be done or
finished, or every session was skipped.`,
		Example: `  playtap replay match.pcap
  playtap replay --target 127.0.0.1:48879 --junit report.xml captures/
  playtap replay --loss 10% --jitter 40ms --seed 7 match.pcap
  playtap replay --target :48879 -w baseline.pcapng old.pcap`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.inputFlags.register(command)
	flags.replayOptionFlags.register(command)
	formatFlag(command, &flags.format, "text", "json")
	command.Flags().StringVar(&flags.junit, "junit", "", "write a JUnit report to `FILE`")
	command.Flags().StringVarP(&flags.write, "write", "w", "", "save the replayed traffic as the pcapng `FILE`")
	return command
}

var captureName = regexp.MustCompile(`(?i)\.(pcap|pcapng|cap)\d*(\.(gz|zst|lz4))?$`)

// expand replaces each folder with the captures below it.
func expand(inputs []input.Files) (expanded []input.Files, _ error) {
	for _, in := range inputs {
		if info, err := os.Stat(in[0]); len(in) > 1 || err != nil || !info.IsDir() {
			expanded = append(expanded, in)
			continue
		}
		before := len(expanded)
		// The separator makes a link to a folder count as that folder.
		err := filepath.WalkDir(in[0]+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && captureName.MatchString(path) {
				expanded = append(expanded, input.Files{filepath.Clean(path)})
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if len(expanded) == before {
			return nil, fmt.Errorf("%s: nothing to replay: the folder holds no .pcap, .pcapng or .cap file", in)
		}
	}
	return expanded, nil
}

func (f *replayFlags) run(command *cobra.Command, args []string) error {
	inputs, err := f.all(command, args)
	if err == nil {
		inputs, err = expand(inputs)
	}
	if err != nil {
		return err
	}
	if f.write == "-" || f.junit == "-" {
		return usageError(command, "-w and --junit need a file, since the results go to standard output")
	}
	if f.write != "" && filepath.Clean(f.write) == filepath.Clean(f.junit) {
		return usageError(command, "-w and --junit need different files")
	}
	if f.write != "" && len(inputs) > 1 {
		return usageError(command, "-w saves the replay of one capture, and got %d", len(inputs))
	}
	if err := errors.Join(checkOutput(f.write, inputs...), checkOutput(f.junit, inputs...)); err != nil {
		return err
	}
	options, err := f.options(command)
	if err != nil {
		return err
	}
	ctx, style := command.Context(), text.Style{Color: wantsColor(os.Stdout)}
	var outcomes []text.Outcome
	unreachable := map[string]bool{} // the errors that have been shown
	var writeErr error
	for _, in := range inputs {
		began := time.Now()
		result, err := f.replay(ctx, options, in)
		outcomes = append(outcomes, text.Outcome{File: in.String(), Result: result, Err: err, Took: time.Since(began)})
		if result != nil && f.format == "json" {
			writeErr = writeJSON(os.Stdout, result)
		} else if result != nil {
			writeErr = text.Replay(os.Stdout, result, style, len(inputs) > 1)
		}
		// The next file may use a transport that the target has, so the run goes on.
		if errors.Is(err, replay.ErrUnreachable) {
			if cause := errors.Unwrap(err).Error(); !unreachable[cause] {
				unreachable[cause] = true
				warn("%v", err)
			}
		} else if err != nil {
			warn("%v", err)
		}
		if ctx.Err() != nil || writeErr != nil {
			break
		}
	}
	if f.junit != "" {
		if err := writeStaged(f.junit, func(out io.Writer) error { return text.JUnit(out, outcomes) }); err != nil {
			return err
		}
	}
	if len(unreachable) == 1 && text.Tally(outcomes).Compared > 0 {
		warn("if the target has only one transport, choose it with --transport udp or --transport tcp")
	}
	return cmp.Or(writeErr, f.conclude(outcomes, style))
}

func (f *replayFlags) conclude(outcomes []text.Outcome, style text.Style) error {
	totals := text.Tally(outcomes)
	if f.format == "text" && totals.Against != "" {
		if err := text.ReplayCauses(os.Stdout, outcomes, style); err != nil {
			return err
		}
		if _, err := fmt.Println(totals.Summary(style)); err != nil {
			return err
		}
	}
	switch {
	case totals.Failed > 0:
		return jobFailed
	case totals.Diverged > 0:
		return checkFailed
	case totals.Matched == 0 && totals.Skipped == 0:
		return fmt.Errorf("nothing to replay: no %s session was found", games.AnyName())
	case totals.Matched == 0:
		return errors.New("nothing to replay: every session was skipped")
	}
	return nil
}

func (f *replayFlags) replay(ctx context.Context, options replay.Options, in input.Files) (result *replay.Result, err error) {
	opened, err := input.OpenUnless(ctx.Done(), in)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	run := func(out io.Writer) (err error) {
		options.Write = out
		result, err = replay.Run(ctx, opened, options)
		return err
	}
	if f.write == "" {
		err = run(nil)
	} else {
		err = f.saveTraffic(run)
	}
	if ctx.Err() != nil {
		err = input.ErrInterrupted
	} else if err != nil {
		err = fmt.Errorf("%s: %w", in, err)
	}
	if result != nil {
		result.File = in.String()
		for _, finding := range result.Findings {
			if finding.Severity >= report.Warning {
				warn("%s: %s", in, finding.Text)
			}
		}
	}
	return result, err
}

// saveTraffic leaves an earlier baseline alone unless the run gives a new one.
func (f *replayFlags) saveTraffic(run func(io.Writer) error) error {
	var traffic bytes.Buffer
	err := run(&traffic)
	switch {
	case err != nil:
		warn("%s is not written, since the replay did not finish", f.write)
	case traffic.Len() == 0:
		warn("%s is not written, since the server answered nothing", f.write)
	default:
		return writeStaged(f.write, func(out io.Writer) error { _, err := traffic.WriteTo(out); return err })
	}
	return err
}
