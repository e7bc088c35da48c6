package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay"
	"playtap/replay/zen"
)

// replayOptionFlags are those that become replay.Options.
type replayOptionFlags struct {
	replay.Options
	target, speed, loss, only string
	minVersion, mode, mapFile string
}

func (f *replayOptionFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.SortFlags = false
	set.StringVar(&f.target, "target", "", "test the server at `HOST:PORT`")
	set.BoolVar(&f.Sockets, "sockets", false, "run the built-in server on real loopback sockets")
	set.StringVar(&f.speed, "speed", "1", "in real time, go `N` times as fast, or max")
	set.DurationVar(&f.Timeout, "timeout", 0, "wait this long for an answer (default 5s; operators 1m)")
	set.DurationVar(&f.Tolerance, "tolerance", replay.DefaultTolerance, "an answer may be this late")
	set.StringSliceVar(&f.Ignore, "ignore", nil, "do not compare `FIELD`; may be repeated")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("ignore", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return replay.Fields(), cobra.ShellCompDirectiveNoFileComp
	}))
	set.StringVar(&f.only, "only", "", "replay only `PROTOCOL`: opencity, opencity-legacy, postal")
	set.StringVar(&f.loss, "loss", "0", "drop a `SHARE` of injected datagrams, as 5% or 0.05")
	set.DurationVar(&f.Impair.Delay, "delay", 0, "delay injected datagrams")
	set.DurationVar(&f.Impair.Jitter, "jitter", 0, "delay them further, by up to this")
	set.Uint64Var(&f.Impair.Seed, "seed", 1, "the `N` that decides loss and jitter")
	set.IntVar(&f.Server.Capacity, "capacity", 0, "built-in server: admit `N` OpenCity clients")
	set.StringVar(&f.minVersion, "min-version", "", "built-in server: refuse clients below `A.B.C`")
	set.StringVar(&f.mode, "mode", "", "built-in server: `MODE` cooperation or one-man-show")
	set.StringVar(&f.mapFile, "map", "", "built-in server: serve `FILE` as the map")
	set.StringVar(&f.Server.Description, "description", "", "built-in server: answer NFO with `TEXT`")
	set.StringVar(&f.Server.HostName, "host-name", "", "built-in server: the POSTAL host's `NAME`")
}

func (f *replayOptionFlags) options(command *cobra.Command) (replay.Options, error) {
	options, err := f.Options, error(nil)
	options.Only, options.OnWait = report.Protocol(f.only), func(what string) { warn("%s", what) }
	if f.target != "" {
		if options.Target, err = resolveAddress(f.target, 0); err != nil {
			return options, err
		} else if options.Target.Port() == 0 {
			return options, usageError(command, "--target needs a port, as in 127.0.0.1:48879")
		}
		for _, name := range []string{"sockets", "capacity", "min-version", "mode", "map", "description", "host-name"} {
			if command.Flags().Changed(name) {
				return options, usageError(command, "--%s is for the built-in server, and cannot go with --target", name)
			}
		}
	}
	if options.Speed, err = strconv.ParseFloat(strings.TrimSuffix(f.speed, "x"), 64); f.speed == "max" {
		options.Speed = replay.MaxSpeed
	} else if err != nil || !(options.Speed >= 0.001) {
		return options, usageError(command, "--speed takes a number from 0.001 up, or max")
	}
	if command.Flags().Changed("speed") && f.target == "" && !f.Sockets {
		warn("--speed has no effect on the virtual clock; add --sockets or --target for real time")
	}
	if command.Flags().Changed("timeout") && f.Timeout == 0 {
		return options, usageError(command, "--timeout must be above 0")
	}
	if options.Impair.Loss, err = parseShare(f.loss); err != nil {
		return options, usageError(command, "--loss takes a share such as 5%% or 0.05")
	}
	if err := f.serverSettings(command, &options.Server); err != nil {
		return options, err
	}
	if err := options.Validate(); err != nil {
		return options, usageError(command, "%v", err)
	}
	return options, nil
}

// parseShare wants the percent sign from 1 on, since a bare 1 could mean either.
func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	} else if share >= 1 {
		err = strconv.ErrRange
	}
	return share, err
}

func (f *replayOptionFlags) serverSettings(command *cobra.Command, settings *replay.ServerSettings) (err error) {
	if command.Flags().Changed("capacity") && settings.Capacity < 1 {
		return usageError(command, "--capacity must be at least 1")
	}
	if f.minVersion != "" {
		if settings.MinVersion, err = opencity.ParseVersion(f.minVersion); err != nil {
			return usageError(command, "--min-version: %v", err)
		}
	}
	if f.mode != "" {
		mode, known := map[string]zen.Mode{"cooperation": zen.Cooperation, "one-man-show": zen.OneManShow}[f.mode]
		if settings.Mode = &mode; !known {
			return usageError(command, "--mode is cooperation or one-man-show")
		}
	}
	if f.mapFile != "" {
		settings.Map, err = os.ReadFile(f.mapFile)
	}
	return err
}
