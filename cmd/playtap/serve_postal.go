package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func init() { serveCommands = append(serveCommands, servePostalCommand) }

// lobbyPause lets players who come together all get in before the start.
const lobbyPause = 500 * time.Millisecond

// haltNotice outlasts two retransmissions of NEXT_REALM.
const haltNotice = time.Second

type servePostalFlags struct {
	playerFlags
	listen, hostName string
	players, lag     int
	level            int16
	levels           int
	recover, console bool
	timeout          time.Duration
}

func servePostalCommand() *cobra.Command {
	var flags servePostalFlags
	command := &cobra.Command{
		Use:   "postal",
		Short: "Host POSTAL matches, with a bot as the host's player",
		Long: `Host POSTAL matches. A match starts when --players have joined, the host's own
bot included, and ends when the last guest leaves; then a new lobby opens. With
--frames, one match is played and the command ends.

With --console, standard input takes the operator's commands: start, next,
proceed, finish, abort, kick ID and say TEXT.`,
		Example: `  playtap serve postal --players 4 --frames 300
  playtap serve postal --listen 0.0.0.0:61663 --players 0 --console`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.register(command, "Host", "end each level after about `N` frames")
	flags.impair.register(command, "")
	set := command.Flags()
	set.StringVar(&flags.listen, "listen", "127.0.0.1:61663", "base `HOST:PORT`; the next 18 UDP ports are used too")
	set.StringVar(&flags.hostName, "host-name", "playtap", "the name that browsers see")
	set.IntVar(&flags.players, "players", 2, "start at `N` players, the host's included; 0 waits for the console")
	set.IntVar(&flags.lag, "lag", lockstep.DefaultLag, "send inputs `N` frames ahead")
	set.Int16Var(&flags.level, "level", 0, "the level's `NUMBER`")
	set.IntVar(&flags.levels, "levels", 1, "with --frames, play `N` levels")
	set.BoolVar(&flags.recover, "recover-inputs", false, "fetch a leaver's missing inputs; the published game cannot take this")
	set.BoolVar(&flags.console, "console", false, "read operator commands from standard input")
	set.DurationVar(&flags.timeout, "timeout", lockstep.DefaultTimeout, "drop a client that is silent for this long")
	return command
}

func (f *servePostalFlags) run(command *cobra.Command) error {
	switch {
	case f.players < 0 || f.players > postal.MaxPlayers:
		return usageError(command, "--players must be between 0 and %d", postal.MaxPlayers)
	case f.lag < 0 || f.lag > postal.MaxLag:
		return usageError(command, "--lag must be between 0 and %d", postal.MaxLag)
	}
	log := eventLog()
	player, err := f.config(command, f.name)
	if err != nil {
		return err
	}
	config := lockstep.HostConfig{Name: f.hostName, Player: player, RecoverInputs: f.recover, Timeout: f.timeout, HaltNotice: haltNotice, Log: log}
	if config.Listen, err = resolveAddress(f.listen, postal.DefaultPort); err != nil {
		return err
	}
	var commands <-chan string
	if f.console {
		commands = consoleLines()
	}
	for ctx := command.Context(); ctx.Err() == nil; {
		host := lockstep.NewHost(config)
		if err := f.match(ctx, host, commands, log); err != nil || f.frames > 0 {
			return err
		}
		config.Listen = host.Address()
	}
	return nil
}

func consoleLines() <-chan string {
	lines := make(chan string)
	go func() {
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

func (f *servePostalFlags) match(ctx context.Context, host *lockstep.Host, commands <-chan string, log *slog.Logger) error {
	network := machine.NewSockets(ctx)
	defer network.Stop()
	if err := network.Add(f.impair.impairment().Wrap(host)); err != nil {
		return err
	}
	level := lockstep.Level{Number: f.level, Options: postal.Options{Difficulty: 5, Rejuvenate: 1, KillLimit: 20}}
	start := func() error { return host.StartGame(level, f.lag, lockstep.DefaultMaxFrame) }
	network.Do(func() {
		_ = host.Setup(lockstep.Level{Number: -1, Name: fmt.Sprint("Level ", f.level), Options: level.Options})
	})

	running, stop := context.WithCancel(ctx)
	var operators sync.WaitGroup
	operators.Go(func() { f.operate(running, network, host, start) })
	operators.Go(func() {
		for running.Err() == nil {
			select {
			case <-running.Done():
			case line := <-commands:
				network.Do(func() {
					if err := obey(host, line, start); err != nil {
						log.Warn("command failed", "command", line, "error", err)
					}
				})
			}
		}
	})
	_ = network.Wait(ctx, host.Player().Done)
	stop()
	operators.Wait()

	// After a signal, end on a frame that everyone has run if that can be quick.
	for _, end := range []func(){func() { _ = host.Finish() }, func() { host.Abort(postal.AbortByHost) }} {
		patience, cancel := context.WithTimeout(context.Background(), haltNotice+time.Second)
		network.Do(end)
		_ = network.Wait(patience, func() bool { return host.Player().Done() || host.Phase() == lockstep.Lobby })
		cancel()
	}
	network.Do(func() { printHashes([]string{f.name}, []*lockstep.Player{host.Player()}) })
	return nil
}

// operate stands in for the host's operator.
func (f *servePostalFlags) operate(ctx context.Context, network *machine.Sockets, host *lockstep.Host, start func() error) {
	full := func() bool { return f.players > 0 && len(host.Members()) >= f.players }
	for inLobby := true; inLobby; {
		if network.Wait(ctx, func() bool { return full() || host.Phase() != lockstep.Lobby }) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lobbyPause):
		}
		network.Do(func() { inLobby = host.Phase() == lockstep.Lobby && (!full() || start() != nil) })
	}
	deserted := func() bool { return f.players != 1 && len(host.Members()) == 1 }
	for level := 1; ; {
		due := func() bool { return f.frames > 0 && host.Player().Frame()+host.HaltLead() >= int64(level)*f.frames }
		if network.Wait(ctx, func() bool { return host.Phase() == lockstep.Playing && !host.Dropping() && (due() || deserted()) }) != nil {
			return
		}
		network.Do(func() {
			if deserted() || level >= f.levels {
				_ = host.Finish()
			} else if host.NextLevel() == nil {
				level++
			}
		})
	}
}

func obey(host *lockstep.Host, line string, start func() error) error {
	switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
	case "":
	case "start":
		return start()
	case "next":
		return host.NextLevel()
	case "finish":
		return host.Finish()
	case "proceed":
		host.Proceed()
	case "abort":
		host.Abort(postal.AbortByHost)
	case "say":
		host.Player().Say(0xffff, rest)
	case "kick":
		id, err := strconv.Atoi(strings.TrimSpace(rest))
		if err != nil {
			return errors.New("kick needs a player's id")
		}
		return host.Kick(id)
	default:
		return errors.New("the commands are start, next, proceed, finish, abort, kick ID and say TEXT")
	}
	return nil
}
