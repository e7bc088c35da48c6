package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/viewer"
	"playtap/dissector/report"
)

const (
	defaultHistoryMB = 64
	maxHistoryMB     = 1 << 20
)

type viewFlags struct {
	inputFlags
	live      liveFlags
	filter    string
	historyMB count
}

func viewCommand() *cobra.Command {
	flags := viewFlags{historyMB: defaultHistoryMB}
	command := &cobra.Command{
		Use:   "view FILE | --merge FILE... | -i IFACE",
		Short: "Explore a capture or a live interface in the terminal",
		Long: `Explore a capture or a live interface: findings, messages with their fields and
bytes, a timeline with a lane for each player, and each session's loss and maps.
Press ? for the keys, and q to quit.`,
		Example: viewExamples,
		RunE:    func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.registerMerge(command)
	flags.live.register(command)
	command.Flags().StringVarP(&flags.filter, "display-filter", "Y", "", "start with the messages that match `FILTER`")
	command.Flags().Var(&flags.historyMB, "history", "with -i, keep the last `MB` million bytes of messages")
	return command
}

func (f *viewFlags) run(command *cobra.Command, args []string) error {
	in, err := f.input(command, args)
	if err != nil {
		return err
	}
	if _, err := compileFilter(f.filter); err != nil {
		return err
	}
	if err := viewer.CheckTerminal(); err != nil {
		return f.explainNoTerminal(err)
	}
	// These signals too must leave the terminal as it was.
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()

	// The input opens first, so that its errors are printed on the ordinary screen.
	options := viewer.Options{Filter: f.filter, CheckOutput: func(path string) error { return checkOutput(path, in) }}
	if in == nil {
		release, err := f.openLive(ctx, command, &options)
		if err != nil {
			return err
		}
		defer release()
		return f.show(ctx, options)
	}
	return f.use(ctx, in, func(ctx context.Context, from input.Capture) error {
		release, err := openForViewing(ctx, in, from, &options)
		if err != nil {
			return err
		}
		defer release()
		return f.show(ctx, options)
	})
}

func (f *viewFlags) show(ctx context.Context, options viewer.Options) error {
	screen, err := viewer.OpenTerminal()
	if err != nil {
		return f.explainNoTerminal(err)
	}
	return viewer.Run(ctx, screen, options)
}

// input is nil for a live capture.
func (f *viewFlags) input(command *cobra.Command, args []string) (input.Files, error) {
	files := len(args)+len(f.read) > 0
	switch {
	case f.live.device == "" && !files:
		return nil, usageError(command, "name a capture file, or an interface with -i")
	case f.live.device != "" && f.merge:
		return nil, usageError(command, "--merge takes files, not -i; save a capture on each machine with 'playtap sniff -w'")
	case f.live.device != "" && (files || f.join):
		return nil, usageError(command, "view takes a file or -i, not both")
	case f.live.device != "":
		return nil, nil
	}
	for _, name := range []string{"host", "port", "filter", "no-promiscuous", "history"} {
		if command.Flags().Changed(name) {
			return nil, usageError(command, "--%s goes with -i; -Y filters a file", name)
		}
	}
	return f.one(command, args)
}

func (f *viewFlags) explainNoTerminal(err error) error {
	if f.live.device != "" {
		return fmt.Errorf("cannot start the viewer: %w; 'playtap sniff' and 'playtap analyze' print plain text", err)
	}
	return fmt.Errorf("cannot start the viewer: %w; 'playtap analyze' prints the report as plain text", err)
}

func (f *viewFlags) openLive(ctx context.Context, command *cobra.Command, options *viewer.Options) (release func(), err error) {
	live, err := f.live.open(ctx, command)
	if err != nil {
		return nil, err
	}
	options.Name, options.MapName, options.History = f.live.device, mapNamer("live"), int64(min(f.historyMB, maxHistoryMB))*1e6
	options.Each = func(_ context.Context, visit func(*capture.Batch) error) error { return live.Each(visit) }
	return live.Close, nil
}

func openForViewing(ctx context.Context, in input.Files, from input.Capture, options *viewer.Options) (release func(), err error) {
	opened, err := input.OpenUnless(ctx.Done(), from)
	if err != nil {
		return nil, err
	}
	options.Name, options.MapName, options.Size = in.String(), mapNamer(in.Stem()), opened.Size
	if len(in) == 1 && in[0] != input.Stdin {
		options.Name = filepath.Base(in[0])
	}
	options.Each = func(ctx context.Context, visit func(*capture.Batch) error) error {
		return capture.Each(ctx, opened, visit)
	}
	if opened.Path == "" {
		return opened.Close, nil
	}
	file, err := os.Open(opened.Path)
	if err != nil {
		opened.Close()
		return nil, err
	}
	options.File = file
	return func() {
		opened.Close()
		file.Close()
	}, nil
}

func mapNamer(stem string) func(session, ordinal int, transfer report.Transfer) string {
	return func(session, ordinal int, transfer report.Transfer) string {
		return mapName(stem, session, ordinal, transfer, int(transfer.Received))
	}
}
