package main

import (
	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/check"
	"playtap/cmd/playtap/internal/check/opencityrules"
	"playtap/dissector/opencity"
)

func init() { checkCommands = append(checkCommands, checkOpenCityCommand, checkLegacyCommand) }

func checkOpenCityCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "opencity HOST:PORT",
		Short: "Test a server of OpenCity's documented protocol",
		Long: `Test a server of OpenCity's documented protocol. It finds out the transport, the
byte order and the padding, unless flags set them. It joins up to 16 clients and
chats, so use a server that nobody is playing on.`,
		Example: `  playtap check opencity localhost --quick
  playtap check opencity localhost:48879 --tcp --junit report.xml -w traffic.pcapng`,
	}
	options := opencityrules.Options{Version: opencity.ProtocolVersion}
	var dialect opencity.Dialect
	set := command.Flags()
	set.BoolVar(&options.OnlyTCP, "tcp", false, "use only TCP")
	set.BoolVar(&options.OnlyUDP, "udp", false, "use only UDP")
	set.BoolVar(&dialect.LittleEndian, "little-endian", false, "send little-endian integers")
	set.BoolVar(&dialect.Padded, "padded", false, "pad each frame to 576 bytes")
	set.Var((*openCityVersion)(&options.Version), "client-version", "the version to announce")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if options.OnlyTCP && options.OnlyUDP {
			return usageError(command, "give --tcp or --udp, or neither to test both")
		}
		return nil
	}
	return checkProtocol(command, opencity.DefaultPort, func() check.Suite {
		if set.Changed("little-endian") || set.Changed("padded") {
			options.Dialect = &dialect
		}
		return opencityrules.Suite(options)
	})
}

func checkLegacyCommand() *cobra.Command {
	return checkProtocol(&cobra.Command{
		Use:     "opencity-legacy HOST:PORT",
		Short:   "Test a server for the released OpenCity game",
		Long:    "Test a server for the released OpenCity game. Its one place must be free.",
		Example: `  playtap check opencity-legacy localhost --quick`,
	}, opencity.DefaultPort, opencityrules.LegacySuite)
}
