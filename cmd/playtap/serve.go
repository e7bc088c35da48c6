package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
)

// serveCommands and joinCommands have a subcommand for each protocol. Each game's
// own files add to them, and Go runs those in the order of their names.
var serveCommands, joinCommands []func() *cobra.Command

func serveCommand() *cobra.Command {
	return protocolParent(&cobra.Command{
		Use:   "serve PROTOCOL",
		Short: "Run a built-in server",
		Long:  "Run a built-in server until it is interrupted. It listens on loopback unless\n--listen says otherwise, and logs its events to standard error.",
	}, serveCommands)
}

func joinCommand() *cobra.Command {
	return protocolParent(&cobra.Command{
		Use:   "join PROTOCOL HOST:PORT",
		Short: "Run a built-in client or bot",
	}, joinCommands)
}

// protocolParent gives a command one subcommand per protocol.
func protocolParent(parent *cobra.Command, protocols []func() *cobra.Command) *cobra.Command {
	var names []string
	for _, newCommand := range protocols {
		command := newCommand()
		withEventLog(command)
		parent.AddCommand(command)
		names = append(names, command.Name())
	}
	parent.FParseErrWhitelist.UnknownFlags = true
	parent.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(command, "unknown protocol %q: choose from %s", args[0], strings.Join(names, ", "))
		}
		return usageError(command, "name a protocol: %s", strings.Join(names, ", "))
	}
	return parent
}

// events is where servers and clients say what happens.
var events = sync.OnceValue(func() *console.Log { return console.NewLog(os.Stderr) })

func eventLog() *slog.Logger { return slog.New(events()) }

// withEventLog lets the last events out before a command's error, and before it exits.
func withEventLog(command *cobra.Command) {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		err := run(command, args)
		if !events().Flush() && err != nil {
			return jobFailed // nobody reads standard error, so saying why would hang
		}
		return err
	}
}

// resolveAddress reads HOST:PORT, HOST or :PORT. A missing host is loopback.
func resolveAddress(text string, defaultPort uint16) (netip.AddrPort, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = text
		port = strconv.Itoa(int(defaultPort))
	}
	if host == "" {
		host = "127.0.0.1"
	}
	resolved, err := net.ResolveUDPAddr("udp", net.JoinHostPort(host, port))
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%q is not a usable HOST:PORT: %w", text, err)
	}
	return netip.AddrPortFrom(resolved.AddrPort().Addr().Unmap(), resolved.AddrPort().Port()), nil
}
