package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/wireshark"
)

func wiresharkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wireshark",
		Short: "Print a Lua plug-in for Wireshark and tshark",
		Long: `Print a Lua plug-in with which Wireshark and tshark decode the games' messages,
on any port and with the field names of dump. Save it in the folder that
Wireshark names under Help > About > Folders > Personal Lua Plugins.`,
		Example: `  playtap wireshark > playtap.lua
  tshark -X lua_script:playtap.lua -r match.pcap -Y 'message == "JOINED"'`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(command, "wireshark takes no arguments")
			}
			_, err := fmt.Print(wireshark.Plugin(buildVersion()))
			return err
		},
	}
}
