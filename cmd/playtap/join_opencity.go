package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"playtap/dissector/opencity"
	"playtap/internal/prose"
	"playtap/internal/safe"
	"playtap/internal/staged"
	"playtap/replay/zen"
)

func init() { joinCommands = append(joinCommands, joinOpenCityCommand, joinLegacyCommand) }

type joinOpenCityFlags struct {
	config          zen.ClientConfig
	mapFile, to     string
	lines           []string
	overwrite, chat bool
	stay            time.Duration
	impair          impairFlags
}

func joinOpenCityCommand() *cobra.Command {
	flags := joinOpenCityFlags{config: zen.ClientConfig{Version: opencity.ProtocolVersion}}
	command := flags.command(&cobra.Command{
		Use:   "opencity HOST:PORT",
		Short: "Join a server of OpenCity's documented protocol",
		Long: `Join a server of OpenCity's documented protocol, print its description, do what
the flags ask, and leave. Messages that arrive meanwhile are printed, and PIN is
answered. Broadcasts are spaced out to keep the rule of one a second.`,
		Example: `  playtap join opencity localhost -o city.save
  playtap join opencity localhost:48879 --tcp --say hello --stay 30s
  playtap join opencity localhost --chat`,
	})
	set := command.Flags()
	set.StringVarP(&flags.mapFile, "output", "o", "", "fetch the map into `FILE`")
	set.BoolVar(&flags.overwrite, "force", false, "overwrite an existing file")
	set.StringArrayVar(&flags.lines, "say", nil, "send `TEXT`; may be repeated")
	set.BoolVar(&flags.chat, "chat", false, "send each line of standard input, until it ends")
	set.StringVar(&flags.to, "to", "", "send to the client at `HOST:PORT`, not to everyone")
	set.BoolVar(&flags.config.TCP, "tcp", false, "use TCP, not UDP")
	set.BoolVar(&flags.config.Dialect.LittleEndian, "little-endian", false, "send little-endian integers")
	set.BoolVar(&flags.config.Dialect.Padded, "padded", false, "pad each frame to 576 bytes")
	set.BoolVar(&flags.config.Cooperating, "cooperate", false, "join to cooperate, not as a visitor")
	set.Var((*openCityVersion)(&flags.config.Version), "client-version", "the version to announce")
	return command
}

func joinLegacyCommand() *cobra.Command {
	flags := joinOpenCityFlags{config: zen.ClientConfig{Legacy: true}}
	return flags.command(&cobra.Command{
		Use:     "opencity-legacy HOST:PORT",
		Short:   "Join a server as the released OpenCity game does",
		Long:    "Connect as the released OpenCity game does: wait for the greeting, and leave.",
		Example: `  playtap join opencity-legacy localhost --stay 10s`,
	})
}

// command adds what both protocols share.
func (f *joinOpenCityFlags) command(command *cobra.Command) *cobra.Command {
	command.RunE = f.run
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Flags().DurationVar(&f.stay, "stay", 0, "stay this long before leaving, such as 30s")
	command.Flags().DurationVar(&f.config.Timeout, "timeout", zen.DefaultTimeout, "how long to wait for an answer")
	f.impair.register(command, "")
	return command
}

func (f *joinOpenCityFlags) check(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(command, "name one server, as HOST:PORT")
	} else if f.config.Timeout <= 0 || f.stay < 0 {
		return usageError(command, "--timeout must be above 0, and --stay may not be below it")
	}
	for _, line := range f.lines {
		if len(line) > opencity.MaxChat {
			return usageError(command, "--say has %d bytes, and %v", len(line), zen.ErrTooLong)
		}
	}
	if _, err := os.Lstat(f.mapFile); err == nil && !f.overwrite {
		return explainExisting(fmt.Errorf("%s: %w", f.mapFile, os.ErrExist))
	}
	return nil
}

func (f *joinOpenCityFlags) run(command *cobra.Command, args []string) error {
	if err := f.check(command, args); err != nil {
		return err
	}
	server, err := resolveAddress(args[0], opencity.DefaultPort)
	if err != nil {
		return err
	}
	var to netip.AddrPort
	if f.to != "" {
		if to, err = resolveAddress(f.to, 0); err != nil || to.Port() == 0 {
			return usageError(command, "--to takes a client's HOST:PORT, not %q", f.to)
		}
	}
	ctx := command.Context()
	f.config.Log, f.config.Impairment = eventLog(), f.impair.impairment()
	client, err := zen.Dial(ctx, server, f.config)
	if err != nil {
		return err
	}
	f.config.Log.Info("joined", "the server at", server, "as", client.Address(), "ping", client.Ping())
	return f.visit(ctx, client, to)
}

// visit does the work while messages are printed, and then leaves. An interrupt is
// a way to leave, unless the map is still missing.
func (f *joinOpenCityFlags) visit(ctx context.Context, client *zen.Client, to netip.AddrPort) error {
	session, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	if err := f.query(session, client); err != nil {
		f.leave(client)
		return err
	}
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		lose(printMessages(client))
	}()
	err := f.talk(session, client, to)
	if err == nil {
		select {
		case <-time.After(f.stay):
		case <-session.Done():
		}
	}
	if ctx.Err() != nil {
		err = nil
	} else {
		err = cmp.Or(context.Cause(session), err)
	}
	f.leave(client)
	<-printed
	return err
}

func (f *joinOpenCityFlags) leave(client *zen.Client) {
	if err := client.Close(); err != nil {
		f.config.Log.Warn("left without the server's ACK", "error", err)
	} else {
		f.config.Log.Info("left")
	}
}

func (f *joinOpenCityFlags) query(ctx context.Context, client *zen.Client) error {
	if f.config.Legacy {
		return nil
	}
	description, err := client.Describe(ctx)
	if _, refused := errors.AsType[*zen.RefusedError](err); refused {
		f.config.Log.Warn("no description", "error", err)
	} else if err != nil {
		return err
	} else {
		fmt.Println(safe.Text(description))
	}
	if f.mapFile == "" {
		return nil
	}
	city, err := client.FetchMap(ctx)
	if err != nil {
		return fmt.Errorf("cannot fetch the map: %w", err)
	}
	return f.saveMap(city)
}

func (f *joinOpenCityFlags) saveMap(city []byte) error {
	err := staged.Write(f.mapFile, f.overwrite, func(out io.Writer) error { _, err := out.Write(city); return err })
	if err != nil {
		return explainExisting(err)
	}
	fmt.Printf("%s  %s\n", safe.Text(f.mapFile), prose.Count(len(city), "byte"))
	return nil
}

func (f *joinOpenCityFlags) talk(ctx context.Context, client *zen.Client, to netip.AddrPort) error {
	say := func(line string) error {
		if to.IsValid() {
			return client.Send(to, line)
		}
		return client.Broadcast(ctx, line)
	}
	for _, line := range f.lines {
		if err := say(line); err != nil {
			return err
		}
	}
	if !f.chat {
		return nil
	}
	// A read from standard input cannot be interrupted, so it may be left behind.
	done := make(chan error, 1)
	go func() { done <- sayTyped(say) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sayTyped(say func(string) error) error {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		if err := say(lines.Text()); errors.Is(err, zen.ErrTooLong) {
			warn("a line of %d bytes was not sent: %v", len(lines.Bytes()), err)
		} else if err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	}
	return nil
}

// printMessages returns why the session ended.
func printMessages(client *zen.Client) error {
	for {
		message, err := client.Receive(context.Background())
		if err != nil {
			return err
		}
		to := "everyone"
		if message.To.IsValid() {
			to = message.To.String()
		}
		fmt.Printf("%v to %s: %s\n", message.From, to, safe.Text(message.Text))
	}
}
