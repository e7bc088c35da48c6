package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"playtap/dissector/postal"
	"playtap/internal/safe"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func init() { joinCommands = append(joinCommands, joinPostalCommand) }

const (
	browseTime = 5 * time.Second
	// leavePause lets the others run the frames that a leaving bot has run. If it
	// left at once, its last inputs might not count for them.
	leavePause = 250 * time.Millisecond
	// dropPatience is how long the host may take to drop a bot. The game's host reads
	// nothing while it shows the scores, for up to 7 s.
	dropPatience = 10 * time.Second
	// checkpoint is the step of the frames at which players that stop at slightly
	// different frames can compare their hashes.
	checkpoint = 50
)

// playerFlags describe a bot, the host's included.
type playerFlags struct {
	name   string
	bits   string
	fps    float64
	frames int64
	impair impairFlags
}

func (f *playerFlags) register(command *cobra.Command, name, framesUsage string) {
	f.bits = "64"
	command.Flags().StringVar(&f.name, "name", name, "the player's name")
	choiceFlag(command, &f.bits, "input-bits", "", "the width of an input word; 1990s builds have 32", "32", "64")
	command.Flags().Float64Var(&f.fps, "fps", 30, "run at most `N` frames a second")
	command.Flags().Int64Var(&f.frames, "frames", 0, framesUsage)
}

func (f *playerFlags) config(command *cobra.Command, name string) (lockstep.PlayerConfig, error) {
	if !(f.fps >= 1 && f.fps <= 1e6) || f.frames < 0 {
		return lockstep.PlayerConfig{}, usageError(command, "--fps must be between 1 and 1000000, and --frames not negative")
	}
	const fastLAN = 7
	config := lockstep.PlayerConfig{Name: name, Bandwidth: fastLAN, FrameTime: time.Duration(float64(time.Second) / f.fps)}
	if f.bits == "32" {
		config.Width = postal.Narrow
	}
	return config, nil
}

type joinPostalFlags struct {
	playerFlags
	bots   int
	browse bool
	say    string
}

func joinPostalCommand() *cobra.Command {
	var flags joinPostalFlags
	command := &cobra.Command{
		Use:   "postal [HOST:PORT]",
		Short: "Play POSTAL as one or more bots",
		Long: `Join a POSTAL host and play until the match ends. Each bot then prints a hash of
the inputs that it ran; players who are in sync have the same.

With --browse, the address is where to look for a lobby, and may be a broadcast
address such as 255.255.255.255. Without an address, the bots browse on loopback.`,
		Example: `  playtap join postal 127.0.0.1:61663 --bots 3
  playtap join postal --browse 255.255.255.255 --frames 900`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.register(command, "Bot", "leave after `N` frames")
	flags.impair.register(command, " (first bot only)")
	command.Flags().IntVar(&flags.bots, "bots", 1, "run `N` bots")
	command.Flags().BoolVar(&flags.browse, "browse", false, "join the first host that answers a BROWSE at the address")
	command.Flags().StringVar(&flags.say, "say", "", "send this `TEXT` as chat after joining")
	return command
}

func (f *joinPostalFlags) run(command *cobra.Command, args []string) error {
	if f.bots < 1 || f.bots >= postal.MaxPlayers {
		return usageError(command, "--bots must be between 1 and %d", postal.MaxPlayers-1)
	}
	ctx := command.Context()
	server, err := resolveAddress(append(args, "")[0], postal.DefaultPort)
	if err == nil && (f.browse || len(args) == 0) {
		server, err = browseFor(ctx, server)
	}
	if err != nil {
		return err
	}
	network := machine.NewSockets(ctx)
	defer network.Stop()
	names, bots, err := f.start(command, network, server)
	if err == nil {
		f.play(ctx, network, bots)
	}
	leaveInTurn(network, bots)
	network.Do(func() {
		for i, bot := range bots {
			if bot.Err() != nil {
				warn("%s: %v", names[i], bot.Err())
				err = cmp.Or(err, error(jobFailed))
			}
		}
		printHashes(names, bots)
	})
	return err
}

func (f *joinPostalFlags) start(command *cobra.Command, network *machine.Sockets, server netip.AddrPort) (names []string, bots []*lockstep.Player, _ error) {
	for i := range f.bots {
		name := f.name
		if f.bots > 1 {
			name = fmt.Sprint(f.name, " ", i+1)
		}
		config, err := f.config(command, name)
		if err != nil {
			return names, bots, err
		}
		if config.Server, config.Color = server, uint8(i+1)%8; i == 0 {
			config.Log = eventLog() // the others would only repeat it
		}
		bot := lockstep.NewPlayer(config)
		if f.frames > 0 {
			bot.Limit(f.frames)
		}
		if err := network.Add(f.impair.wrapNth(i, bot)); err != nil {
			return names, bots, err
		}
		names, bots = append(names, name), append(bots, bot)
	}
	return names, bots, nil
}

func (f *joinPostalFlags) play(ctx context.Context, network *machine.Sockets, bots []*lockstep.Player) {
	all := func(ready func(*lockstep.Player) bool) func() bool {
		return func() bool {
			return !slices.ContainsFunc(bots, func(bot *lockstep.Player) bool { return !bot.Done() && !ready(bot) })
		}
	}
	if network.Wait(ctx, all((*lockstep.Player).Joined)) == nil && f.say != "" {
		network.Do(func() { bots[0].Say(math.MaxUint16, f.say) })
	}
	if network.Wait(ctx, all(func(bot *lockstep.Player) bool { return f.frames > 0 && bot.Frame() >= f.frames })) == nil {
		pause, cancel := context.WithTimeout(ctx, leavePause)
		defer cancel()
		_ = network.Wait(pause, all((*lockstep.Player).Done))
	}
}

// leaveInTurn lets each bot go once the host has dropped the one before, because
// the game's host hangs if drops overlap. A host that hangs anyway is waited for once.
func leaveInTurn(network *machine.Sockets, bots []*lockstep.Player) {
	patience := dropPatience
	for _, leaver := range bots {
		network.Do(leaver.Leave)
		unaware := func(bot *lockstep.Player) bool { return !bot.Done() && !bot.SawLeave(leaver.ID()) }
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		if network.Wait(ctx, func() bool { return !slices.ContainsFunc(bots, unaware) }) != nil {
			patience = 0
		}
		cancel()
	}
}

func browseFor(ctx context.Context, where netip.AddrPort) (found netip.AddrPort, err error) {
	network, browser := machine.NewSockets(ctx), lockstep.NewBrowser(where)
	defer network.Stop()
	if err := network.Add(browser); err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, browseTime)
	defer cancel()
	var hosts []lockstep.Listing
	if network.Wait(ctx, func() bool { hosts = browser.Hosts(); return len(hosts) > 0 }) != nil {
		return found, fmt.Errorf("no POSTAL lobby answered at %s", where)
	}
	eventLog().Info("found a host", "name", hosts[0].Name, "address", hosts[0].Address)
	return hosts[0].Address, nil
}

// printHashes gives each player's hash at its last frame, and at the last
// checkpoint that all of them reached.
func printHashes(names []string, players []*lockstep.Player) {
	common := int64(math.MaxInt64)
	for _, player := range players {
		if player.Frame() > 0 {
			common = min(common, player.Frame()/checkpoint*checkpoint)
		}
	}
	for i, player := range players {
		if player.Frame() == 0 {
			continue
		}
		hash, _ := player.Hash(player.Frame())
		line := fmt.Sprintf("%s (id %d) ran %d frames, hash %016x", safe.Text(names[i]), player.ID(), player.Frame(), hash)
		if hash, known := player.Hash(common); known && common > 0 && common != player.Frame() {
			line += fmt.Sprintf(" (at frame %d, %016x)", common, hash)
		}
		fmt.Println(line)
	}
}
