package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/keep"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/report"
)

type sniffFlags struct {
	liveFlags
	list           bool
	format, failOn string
	count          count
	duration       string
	write          string
	rotateMB       float64
	rotateFiles    count
}

// batches is what sniff needs of a [capture.Live].
type batches interface {
	Each(visit func(*capture.Batch) error) error
}

func sniffCommand() *cobra.Command {
	var flags sniffFlags
	command := &cobra.Command{
		Use:   "sniff -i IFACE",
		Short: "Analyze a live interface",
		Long: `Analyze an interface as analyze does a file. Sessions and findings print as they
happen, and the report follows when the run ends or is interrupted. On a
terminal, a table of the players shows who is holding up the match.
On Linux this needs CAP_NET_RAW, and "any" captures on all interfaces.`,
		Example: sniffExamples,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(command, "unexpected %q; name the interface with -i, and narrow it with --host and --port", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.register(command)
	formatFlag(command, &flags.format, "text", "json", "ndjson")
	choiceFlag(command, &flags.failOn, "fail-on", "", "exit 1 on a finding of this severity or worse", "note", "warning", "error")
	set := command.Flags()
	set.BoolVarP(&flags.list, "list-interfaces", "D", false, "list the interfaces and their addresses")
	set.VarP(&flags.count, "count", "c", "stop after `N` packets")
	set.StringVar(&flags.duration, "duration", "", "stop after `TIME`, such as 90s or 2h")
	set.StringVarP(&flags.write, "write", "w", "", "save the game traffic as the pcapng `FILE`; - pipes it")
	set.Float64VarP(&flags.rotateMB, "rotate-size", "C", 0, "start the next file after `MB` million bytes")
	set.VarP(&flags.rotateFiles, "rotate-files", "W", "keep only the last `N` files")
	return command
}

func (f *sniffFlags) check(command *cobra.Command) (duration time.Duration, err error) {
	if f.duration != "" {
		// A bare number is seconds, as in dumpcap.
		if duration, err = time.ParseDuration(f.duration); err != nil {
			duration, err = time.ParseDuration(f.duration + "s")
		}
	}
	switch {
	case f.device == "":
		return 0, usageError(command, "name an interface with -i; -D lists them")
	case err != nil || f.duration != "" && duration <= 0:
		return 0, usageError(command, "--duration takes a time such as 90s or 2h")
	case command.Flags().Changed("rotate-size") && !(f.rotateMB > 0):
		return 0, usageError(command, "-C takes a size above 0, in millions of bytes")
	case f.rotateMB > 0 && (f.write == "" || f.write == "-"):
		return 0, usageError(command, "-C needs a file to rotate; name it with -w FILE")
	case f.rotateFiles > 0 && f.rotateMB == 0:
		return 0, usageError(command, "-W needs the size of each file; give it with -C MB")
	}
	return duration, checkBinaryOutput(command, f.write)
}

func (f *sniffFlags) run(command *cobra.Command) error {
	if f.list {
		return listInterfaces()
	}
	duration, err := f.check(command)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(command.Context(), cmp.Or(duration, 1<<62))
	defer cancel()
	live, err := f.open(ctx, command)
	if err != nil {
		return err
	}
	defer live.Close()

	out := os.Stdout
	if f.write == "-" {
		// The report is still wanted when the pipe's reader has left.
		signal.Ignore(syscall.SIGPIPE)
		out = os.Stderr
	}
	feed := newLiveFeed(out, f.format)
	result, err := f.analyze(live, feed)
	if result == nil {
		return err
	}
	result.File = f.device
	if err := feed.finish(result); err != nil {
		return err
	}
	switch {
	case errors.Is(err, capture.ErrInterfaceGone):
		warn("%s: %v", f.device, err)
	case console.IsClosedPipe(err):
		warn("the reader of the saved capture has left")
	case err != nil:
		return err
	}
	if failsOn(f.failOn, f.device, max(feed.worst, result.Worst())) {
		return checkFailed
	}
	return nil
}

// newStatus draws nothing off a terminal, or while a pipe's reader may be printing to
// the same one.
func (f *sniffFlags) newStatus() *text.Status {
	info, err := os.Stdout.Stat()
	piped := err == nil && info.Mode()&fs.ModeNamedPipe != 0
	if !console.IsTerminal(os.Stderr) || piped && (f.format != "json" || f.write == "-") {
		return text.NewStatus(os.Stderr, nil, f.device)
	}
	status := text.NewStatus(os.Stderr, terminalSize, f.device)
	if console.TakesEscapes(os.Stderr) {
		status.Board = &text.Board{Style: text.Style{Color: wantsColor(os.Stderr)}}
	}
	return status
}

func terminalSize() (width, height int) {
	const usualHeight = 24
	width, height, _ = term.GetSize(int(os.Stderr.Fd()))
	return cmp.Or(max(width, 0), text.Width), cmp.Or(max(height, 0), usualHeight)
}

// analyze returns a report for whatever was captured, even with an error.
func (f *sniffFlags) analyze(live batches, feed *liveFeed) (*report.Report, error) {
	status := f.newStatus()
	feed.status = status
	options := feed.options()
	var file *keep.File
	var keeper *keep.Keeper
	if f.write != "" {
		var err error
		if file, err = keep.Create(f.write, keep.Rotation{Size: int64(math.Ceil(min(f.rotateMB*1e6, 1<<62))), Files: int(f.rotateFiles)}); err != nil {
			return nil, err
		}
		keeper = keep.NewKeeper(file)
		options.OnPacket = keeper.Claim
	}
	analyzer := dissector.NewAnalyzer(options)
	warn("listening on %s; Ctrl-C ends with the report", f.device)

	limit := int64(f.count)
	err := live.Each(func(batch *capture.Batch) error {
		if left := limit - status.Packets; limit > 0 && left < int64(len(batch.Packets)) {
			batch.Packets = batch.Packets[:left]
		}
		status.Count(batch)
		analyzer.Add(batch)
		err := feed.flush()
		if keeper != nil {
			keeper.Add(batch)
			err = cmp.Or(err, file.Flush())
		}
		if status.Show(analyzer.Sessions()); err == nil && limit > 0 && status.Packets == limit {
			return input.ErrStop
		}
		return err
	})
	if err == input.ErrStop {
		err = nil
	}
	feed.ending = true
	result := analyzer.Finish()
	if keeper != nil {
		keeper.Finish()
		err = cmp.Or(err, file.Close())
	}
	status.Sessions = analyzer.Sessions()
	return result, err
}
