package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"playtap/replay"
)

func init() { serverFlags = append(serverFlags, postalServerFlags) }

func postalServerFlags(set *pflag.FlagSet, settings *replay.ServerSettings) serverFlagCheck {
	set.StringVar(&settings.HostName, "host-name", "", "built-in server: the POSTAL host's `NAME`")
	return func(*cobra.Command) error { return nil }
}
