package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func serveCommand() *cobra.Command {
	return protocolParent(&cobra.Command{
		Use:   "serve PROTOCOL",
		Short: "Run a built-in server",
		Long:  "Run a built-in server until it is interrupted. It listens on loopback unless\n--listen says otherwise, and logs its events to standard error.",
	}, serveOpenCityCommand(), serveLegacyCommand(), servePostalCommand())
}

func joinCommand() *cobra.Command {
	return protocolParent(&cobra.Command{
		Use:   "join PROTOCOL HOST:PORT",
		Short: "Run a built-in client or bot",
	}, joinOpenCityCommand(), joinLegacyCommand(), joinPostalCommand())
}

// protocolParent gives a command one subcommand per protocol.
func protocolParent(parent *cobra.Command, protocols ...*cobra.Command) *cobra.Command {
	parent.AddCommand(protocols...)
	parent.FParseErrWhitelist.UnknownFlags = true
	parent.RunE = func(command *cobra.Command, args []string) error {
		var names []string
		for _, protocol := range protocols {
			names = append(names, protocol.Name())
		}
		if len(args) > 0 {
			return usageError(command, "unknown protocol %q: choose from %s", args[0], strings.Join(names, ", "))
		}
		return usageError(command, "name a protocol: %s", strings.Join(names, ", "))
	}
	return parent
}

// eventLog is where servers and clients say what happens. slog quotes captured text.
func eventLog() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

// resolveAddress reads HOST:PORT, HOST or :PORT. A missing host is loopback.
func resolveAddress(text string, defaultPort uint16) (netip.AddrPort, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = text, strconv.Itoa(int(defaultPort))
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
