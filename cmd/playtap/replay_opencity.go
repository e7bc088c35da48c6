package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"playtap/dissector/opencity"
	"playtap/replay"
	"playtap/replay/zen"
)

func init() { serverFlags = append(serverFlags, openCityServerFlags) }

// replayOpenCityFlags are those that must be parsed or read to become settings.
type replayOpenCityFlags struct {
	minVersion, mode, mapFile string
}

func openCityServerFlags(set *pflag.FlagSet, settings *replay.ServerSettings) serverFlagCheck {
	var f replayOpenCityFlags
	set.IntVar(&settings.Capacity, "capacity", 0, "built-in server: admit `N` OpenCity clients")
	set.StringVar(&f.minVersion, "min-version", "", "built-in server: refuse clients below `A.B.C`")
	set.StringVar(&f.mode, "mode", "", "built-in server: `MODE` cooperation or one-man-show")
	set.StringVar(&f.mapFile, "map", "", "built-in server: serve `FILE` as the map")
	set.StringVar(&settings.Description, "description", "", "built-in server: answer NFO with `TEXT`")
	return func(command *cobra.Command) error { return f.complete(command, settings) }
}

func (f *replayOpenCityFlags) complete(command *cobra.Command, settings *replay.ServerSettings) (err error) {
	if command.Flags().Changed("capacity") && settings.Capacity < 1 {
		return usageError(command, "--capacity must be at least 1")
	}
	if f.minVersion != "" {
		settings.MinVersion, err = opencity.ParseVersion(f.minVersion)
		if err != nil {
			return usageError(command, "--min-version: %v", err)
		}
	}
	if f.mode != "" {
		mode, known := map[string]zen.Mode{"cooperation": zen.Cooperation, "one-man-show": zen.OneManShow}[f.mode]
		settings.Mode = &mode
		if !known {
			return usageError(command, "--mode is cooperation or one-man-show")
		}
	}
	if f.mapFile != "" {
		settings.Map, err = os.ReadFile(f.mapFile)
	}
	return err
}
