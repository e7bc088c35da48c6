package main

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
	"playtap/replay"
)

// serverFlags has an entry from each game whose built-in server takes settings in
// a replay. The game's own file adds it.
var serverFlags []func(*pflag.FlagSet, *replay.ServerSettings) serverFlagCheck

// serverFlagCheck checks the parsed flags, and completes the settings from them.
type serverFlagCheck func(*cobra.Command) error

// replayOptionFlags are those that become replay.Options.
type replayOptionFlags struct {
	replay.Options
	target, speed, loss, only string
	server                    *pflag.FlagSet // the settings of the built-in servers
	checks                    []serverFlagCheck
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
	set.StringVar(&f.only, "only", "", "replay only `PROTOCOL`: "+protocolNames())
	set.StringVar(&f.Transport, "transport", "", "replay only the sessions that use just `NAME`: udp or tcp")
	set.IntSliceVar(&f.Sessions, "session", nil, "replay only session `N` of each capture; may be repeated")
	set.StringVar(&f.loss, "loss", "0", "drop a `SHARE` of injected datagrams, as 5% or 0.05")
	set.DurationVar(&f.Impair.Delay, "delay", 0, "delay injected datagrams")
	set.DurationVar(&f.Impair.Jitter, "jitter", 0, "delay them further, by up to this")
	set.Uint64Var(&f.Impair.Seed, "seed", 1, "the `N` that decides loss and jitter")
	f.server = pflag.NewFlagSet("built-in server", pflag.ContinueOnError)
	f.server.SortFlags = false
	for _, register := range serverFlags {
		f.checks = append(f.checks, register(f.server, &f.Server))
	}
	set.AddFlagSet(f.server)
}

func (f *replayOptionFlags) options(command *cobra.Command) (replay.Options, error) {
	var err error
	options := f.Options
	options.Only = report.Protocol(f.only)
	options.OnWait = func(what string) { warn("%s", what) }
	if f.target != "" {
		options.Target, err = f.resolveTarget(command)
		if err != nil {
			return options, err
		}
	}
	options.Speed, err = strconv.ParseFloat(strings.TrimSuffix(f.speed, "x"), 64)
	if f.speed == "max" {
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
	options.Impair.Loss, err = parseShare(f.loss)
	if err != nil {
		return options, usageError(command, "--loss takes a share such as 5%% or 0.05")
	}
	for _, check := range f.checks {
		if err := check(command); err != nil {
			return options, err
		}
	}
	options.Server = f.Server
	if err := options.Validate(); err != nil {
		return options, usageError(command, "%v", err)
	}
	return options, nil
}

// resolveTarget also refuses the flags that make no sense with a target.
func (f *replayOptionFlags) resolveTarget(command *cobra.Command) (netip.AddrPort, error) {
	target, err := resolveAddress(f.target, 0)
	if err != nil {
		return target, err
	}
	if target.Port() == 0 {
		return target, usageError(command, "--target needs a port, as in 127.0.0.1:48879")
	}
	builtInOnly := []string{"sockets"}
	f.server.VisitAll(func(flag *pflag.Flag) { builtInOnly = append(builtInOnly, flag.Name) })
	for _, name := range builtInOnly {
		if command.Flags().Changed(name) {
			return target, usageError(command, "--%s is for the built-in server, and cannot go with --target", name)
		}
	}
	return target, nil
}

func protocolNames() string {
	var names []string
	for _, game := range games.All() {
		for _, protocol := range game.Protocols() {
			names = append(names, string(protocol))
		}
	}
	return strings.Join(names, ", ")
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
