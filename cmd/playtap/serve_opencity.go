package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/zen"
)

func init() { serveCommands = append(serveCommands, serveOpenCityCommand, serveLegacyCommand) }

// silentTimeout frees the released game, which hangs while it waits for a greeting. A client
// of the documented protocol speaks at once, and this leaves TCP time to resend that.
const silentTimeout = 3 * time.Second

type serveOpenCityFlags struct {
	config         zen.Config
	listen, mode   string
	mapFile        string
	noMap          bool
	capacity, rate count
	from           string
	session        count
	impair         impairFlags
}

func serveOpenCityCommand() *cobra.Command {
	flags := serveOpenCityFlags{capacity: zen.DefaultCapacity, rate: zen.DefaultRate, mode: zen.Cooperation.String()}
	command := flags.command(&cobra.Command{
		Use:   "opencity",
		Short: "Serve OpenCity's documented protocol on UDP and TCP",
		Long: `Serve OpenCity's documented protocol on UDP and TCP, and answer each client in
its own byte order and framing. The released game needs opencity-legacy instead.

Each --fault breaks one rule of 'playtap check opencity':
` + faultTable(),
		Example: `  playtap serve opencity
  playtap serve opencity --listen 0.0.0.0:48879 --map city.save --capacity 8
  playtap serve opencity --fault short-map,no-ping
  playtap serve opencity --from bug.pcap --session 3`,
	})
	choiceFlag(command, &flags.mode, "mode", "", "a one-man-show admits only visitors", zen.Cooperation.String(), zen.OneManShow.String())
	set := command.Flags()
	set.Var((*openCityVersion)(&flags.config.MinVersion), "min-version", "refuse clients below this version")
	set.StringVar(&flags.mapFile, "map", "", "serve `FILE` as the map, instead of a generated one")
	set.BoolVar(&flags.noMap, "no-map", false, "refuse requests for the map")
	set.Var(&flags.rate, "rate", "bytes of map per second for each UDP client")
	set.StringVar(&flags.config.Description, "description", "", "answer NFO with `TEXT`")
	set.StringSliceVar(&flags.config.Faults, "fault", nil, "break a rule on purpose, for each `NAME,...` above")
	return command
}

func faultTable() string {
	var table strings.Builder
	for _, fault := range zen.Faults() {
		fmt.Fprintf(&table, "\n  %-16s  %s", fault.Name, fault.Does)
	}
	return table.String()
}

func serveLegacyCommand() *cobra.Command {
	flags := serveOpenCityFlags{config: zen.Config{Legacy: true}, capacity: 1, noMap: true}
	return flags.command(&cobra.Command{
		Use:   "opencity-legacy",
		Short: "Serve the released OpenCity game",
		Long: `Behave as the server of the released OpenCity game does: greet each connection,
and do no more. The game connects when z is pressed, always to port 48879 of the
zenServer in its opencity.xml.`,
		Example: `  playtap serve opencity-legacy`,
	})
}

// command adds what both protocols share.
func (f *serveOpenCityFlags) command(command *cobra.Command) *cobra.Command {
	command.RunE = f.run
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Flags().StringVar(&f.listen, "listen", fmt.Sprint("127.0.0.1:", opencity.DefaultPort), "listen on `HOST:PORT`; port 0 picks one")
	command.Flags().Var(&f.capacity, "capacity", "how many clients may join")
	command.Flags().StringVar(&f.from, "from", "", "answer as the server in the capture `FILE` did, faults included")
	command.Flags().Var(&f.session, "session", "with --from, the session's number in the report of analyze")
	f.impair.register(command, "")
	return command
}

func (f *serveOpenCityFlags) run(command *cobra.Command, args []string) (err error) {
	config := f.config
	switch {
	case len(args) > 0:
		return usageError(command, "unexpected argument %q: an address goes after --listen", args[0])
	case f.session != 0 && f.from == "":
		return usageError(command, "--session needs --from")
	case f.from != "" && len(config.Faults) > 0:
		return usageError(command, "--from and --fault exclude each other")
	case f.noMap && f.mapFile != "":
		return usageError(command, "--map and --no-map exclude each other")
	case len(config.Description) > opencity.MaxData:
		return usageError(command, "a description holds at most %d bytes", opencity.MaxData)
	case f.mapFile != "":
		if config.Map, err = readMap(f.mapFile); err != nil {
			return fmt.Errorf("cannot serve the map %s: %w", f.mapFile, cmp.Or(errors.Unwrap(err), err))
		}
	case !f.noMap:
		config.Map = zen.DefaultMap()
	}
	if config.Listen, err = resolveAddress(f.listen, opencity.DefaultPort); err != nil {
		return err
	}
	if f.from != "" {
		if config.Recording, err = readRecording(command.Context(), f.from, int(f.session), report.Protocol(command.Name())); err != nil {
			return err
		}
	}
	if f.mode == zen.OneManShow.String() {
		config.Mode = zen.OneManShow
	}
	config.Capacity, config.Rate, config.Log = int(f.capacity), int(f.rate), eventLog()
	config.Impairment, config.SilentTimeout = f.impair.impairment(), silentTimeout
	host, err := zen.Listen(config)
	if err != nil {
		return err
	}
	<-command.Context().Done()
	host.Close()
	config.Log.Info("stopped")
	return nil
}

func readMap(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	city, err := io.ReadAll(io.LimitReader(file, zen.MaxMap+1))
	if len(city) > zen.MaxMap {
		return nil, fmt.Errorf("it is larger than %s", prose.Count(zen.MaxMap, "byte"))
	}
	return city, err
}

// openCityVersion is a flag that takes a version. It is 0 when not given.
type openCityVersion opencity.Version

func (v *openCityVersion) Type() string { return "A.B.C" }

func (v *openCityVersion) String() string {
	if *v == 0 {
		return ""
	}
	return opencity.Version(*v).String()
}

func (v *openCityVersion) Set(text string) error {
	version, err := opencity.ParseVersion(text)
	*v = openCityVersion(version)
	return err
}
