package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/check"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/text"
)

// checkCommands has a subcommand for each protocol, as serveCommands does.
var checkCommands []func() *cobra.Command

func checkCommand() *cobra.Command {
	return protocolParent(&cobra.Command{
		Use:   "check PROTOCOL HOST:PORT",
		Short: "Test a server against its protocol's rules",
		Long: `Test a server against its protocol's rules, with no recording. It ends within
60 s, and talks only to the given address.

Exit status: 0 no rule failed, 1 one did, 2 the server could not be tested.`,
	}, checkCommands)
}

type checkFlags struct {
	format, junit, write string
	quick                bool
}

// checkProtocol adds what all protocols share. suite is called once the flags are read.
func checkProtocol(command *cobra.Command, defaultPort uint16, suite func() check.Suite) *cobra.Command {
	var flags checkFlags
	formatFlag(command, &flags.format, "text", "json")
	command.Flags().StringVar(&flags.junit, "junit", "", "write a JUnit report to `FILE`")
	command.Flags().StringVarP(&flags.write, "write", "w", "", "save the traffic as the pcapng `FILE`")
	command.Flags().BoolVar(&flags.quick, "quick", false, "leave out the slow timers, and end within 5 s")
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.SetHelpFunc(func(command *cobra.Command, args []string) {
		command.Root().HelpFunc()(command, args)
		_ = text.CheckRules(command.OutOrStdout(), suite()) // as for the rest of the help
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := flags.validate(command, args); err != nil {
			return err
		}
		server, err := resolveAddress(args[0], defaultPort)
		if err != nil {
			return err
		}
		return flags.run(command, suite(), check.Options{Server: server, Quick: flags.quick})
	}
	return command
}

func (f *checkFlags) validate(command *cobra.Command, args []string) error {
	switch {
	case len(args) != 1:
		return usageError(command, "name one server, as HOST:PORT")
	case f.write == "-" || f.junit == "-":
		return usageError(command, "-w and --junit need a file, since the results go to standard output")
	case f.write != "" && filepath.Clean(f.write) == filepath.Clean(f.junit):
		return usageError(command, "-w and --junit need different files")
	}
	return errors.Join(checkOutput(f.write), checkOutput(f.junit))
}

func (f *checkFlags) run(command *cobra.Command, suite check.Suite, options check.Options) (err error) {
	began := time.Now()
	var result *check.Result
	run := func(traffic io.Writer) (err error) {
		result, err = check.Run(command.Context(), suite, options, traffic)
		return err
	}
	if f.write == "" {
		err = run(nil)
	} else {
		err = writeStaged(f.write, run)
	}
	if command.Context().Err() != nil {
		return input.ErrInterrupted
	} else if err != nil {
		return err
	}
	if err := f.report(result, time.Since(began)); err != nil {
		return err
	}
	switch {
	case result.Count(check.Fail) > 0:
		return checkFailed
	case result.Count(check.Pass) == 0:
		return errors.New("nothing was checked: every rule was skipped")
	}
	return nil
}

func (f *checkFlags) report(result *check.Result, took time.Duration) error {
	var err error
	if f.format == "json" {
		err = writeJSON(os.Stdout, result)
	} else {
		err = text.Check(os.Stdout, result, text.Style{Color: wantsColor(os.Stdout)})
	}
	if err != nil || f.junit == "" {
		return err
	}
	return writeStaged(f.junit, func(out io.Writer) error { return text.CheckJUnit(out, result, took) })
}
