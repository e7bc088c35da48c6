package main

import (
	"os"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
)

type dumpFlags struct {
	inputFlags
	format string
	detail text.Detail
	count  count
}

func dumpCommand() *cobra.Command {
	var flags dumpFlags
	command := &cobra.Command{
		Use:   "dump FILE",
		Short: "Print one line per message",
		Long: `Print each game message: packet number, seconds since the first packet, source,
destination, name and main fields. From a pipe, messages print as they arrive.`,
		Example: `  playtap dump match.pcap
  playtap dump -V -x -c 10 match.pcap
  playtap dump -T ndjson match.pcap | jq 'select(.message == "JOINED")'`,
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.register(command)
	formatFlag(command, &flags.format, "text", "ndjson")
	command.Flags().BoolVarP(&flags.detail.Fields, "verbose", "V", false, "show every field")
	command.Flags().BoolVarP(&flags.detail.Bytes, "hex", "x", false, "show the bytes")
	command.Flags().VarP(&flags.count, "count", "c", "stop after `N` messages")
	return command
}

func (f *dumpFlags) run(command *cobra.Command, args []string) error {
	in, err := f.one(command, args)
	if err != nil {
		return err
	}
	var out []byte
	var printed count
	done := func() bool { return f.count > 0 && printed == f.count }
	flush := func() error {
		_, err := os.Stdout.Write(out)
		out = out[:0]
		return err
	}
	result, err := in.analyze(command.Context(), pass{
		Options: dissector.Options{Forget: true, OnMessage: func(message *dissector.Message) {
			if done() {
				return
			}
			if printed++; f.format == "ndjson" {
				out = text.AppendJSON(out, message, message.Session, f.detail)
			} else {
				out = text.AppendMessage(out, message, f.detail)
			}
		}},
		afterBatch: func(*capture.Batch) error {
			if err := flush(); err != nil || !done() {
				return err
			}
			return errStop
		},
		noProgress: isTerminal(os.Stdout),
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	if warnOfCapture(result); printed == 0 {
		warn("%s: no OpenCity or POSTAL messages. %s", in, summary.Contents(result))
	}
	return nil
}
