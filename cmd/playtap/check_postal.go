package main

import (
	"time"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/check"
	"playtap/cmd/playtap/internal/check/postalrules"
	"playtap/dissector/postal"
)

func init() { checkCommands = append(checkCommands, checkPostalCommand) }

func checkPostalCommand() *cobra.Command {
	config := postalrules.Config{Waiting: func(act string, patience time.Duration) {
		warn("waiting %v for the host's operator to %s", patience.Round(time.Second), act)
	}}
	command := &cobra.Command{
		Use:   "postal HOST:PORT",
		Short: "Test a POSTAL host",
		Long: `Test a POSTAL host whose lobby is open and has no other guests. The check joins
as several players, and spoils the match that they are in.

Only the host's operator can start the game, change the level and end the match.
The check waits for each in turn, and skips the rules of what does not happen.`,
		Example: `  playtap serve postal --players 6 --frames 60 --levels 2 &
  playtap check postal 127.0.0.1:61663`,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if config.Guests < 1 || config.Guests >= postal.MaxPlayers || config.Wait < 0 {
				return usageError(command, "--players must be between 1 and %d, and --wait not negative", postal.MaxPlayers-1)
			}
			return nil
		},
	}
	command.Flags().IntVar(&config.Guests, "players", postalrules.DefaultGuests, "join as `N` players")
	command.Flags().DurationVar(&config.Wait, "wait", postalrules.DefaultWait, "how long to wait for each act of the host's operator")
	command.Flags().BoolVar(&config.BadRealm, "bad-realm", false, "answer START_GAME with BAD_REALM, which ends the match")
	return checkProtocol(command, postal.DefaultPort, func() check.Suite { return postalrules.Suite(config) })
}
