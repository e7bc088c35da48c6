package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/pcaps"
	"playtap/replay"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Analyze and replay built-in recordings",
		Long:  "Analyze a POSTAL match that stalled, and replay it and some OpenCity sessions.\nThe recordings are built in, so no file is needed.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return demo(command.Context()) },
	}
}

func demo(ctx context.Context) error {
	style := text.Style{Color: wantsColor(os.Stdout)}
	say := func(comment, command string) {
		fmt.Printf("%s\n%s\n", style.Paint(text.Faint, "# "+comment), style.Paint(text.Bold, "$ playtap "+command))
	}
	const stall = "postal/stall3.pcap"
	say("Three people play POSTAL, and the game freezes. Why?", "analyze "+stall)
	source, err := embedded(stall)
	if err != nil {
		return err
	}
	analysis, err := dissector.Analyze(ctx, source, dissector.Options{})
	if err != nil {
		return err
	}
	analysis.File = stall
	if err := text.Report(os.Stdout, analysis, style); err != nil {
		return err
	}
	for _, part := range []struct {
		comment, flags, file string
		options              replay.Options
	}{
		{"The same capture as a test of the built-in POSTAL host.", "", stall, replay.Options{}},
		{"Two OpenCity clients. Their 35 s of keepalives take no time.", "", "opencity/clean-udp.pcap", replay.Options{}},
		{"A failing test: the real game's server has one seat, and ours is given two.", "--capacity 2 ", "opencity/real-refused.pcap",
			replay.Options{Server: replay.ServerSettings{Capacity: 2}}},
	} {
		fmt.Println()
		say(part.comment, "replay "+part.flags+part.file)
		if err := demoReplay(ctx, part.file, part.options, style); err != nil {
			return err
		}
	}
	return nil
}

func demoReplay(ctx context.Context, file string, options replay.Options, style text.Style) error {
	source, err := embedded(file)
	if err != nil {
		return err
	}
	result, err := replay.Run(ctx, source, options)
	if err != nil {
		return err
	}
	return text.Replay(os.Stdout, result, style, true)
}

func embedded(name string) (capture.Source, error) {
	data, err := pcaps.Demo.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return capture.NewReader(bytes.NewReader(data))
}
