// Playtap analyzes packet captures of the games OpenCity and POSTAL, and replays
// them as regression tests. Run "playtap help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/console"
	"playtap/internal/staged"
)

// version is set by the release script.
var version string

// exitStatus ends the command when its output has already said why.
type exitStatus int

const (
	checkFailed exitStatus = 1
	jobFailed   exitStatus = 2
	// readerLeft is what a shell reports after SIGPIPE, which Windows lacks.
	readerLeft exitStatus = 141
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	ctx := untilSignal()
	root := rootCommand()
	err := explainUnknownCommand(root, root.ExecuteContext(ctx))
	staged.DiscardAll()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if console.StdoutClosed(err) {
		os.Exit(int(readerLeft))
	} else if err != nil {
		warn("%v", err)
		os.Exit(int(jobFailed))
	}
}

func warn(format string, args ...any) { console.Warn(format, args...) }

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "playtap",
		Short: "Analyze and replay captures of the games OpenCity and POSTAL",
		Long: `playtap reads packet captures of the games OpenCity and POSTAL. It finds their
sessions on any port, says what went wrong and because of whom, and replays
them as regression tests.

Exit status: 0 done, 1 a check failed, 2 the job could not be done.`,
		Example: `  playtap analyze match.pcap
  dumpcap -i eth0 -w - | playtap dump -`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		// Suggestions take several lines, and an error gets one.
		DisableSuggestions: true,
	}
	root.SetVersionTemplate("playtap {{.Version}}\n")
	root.AddCommand(demoCommand(), analyzeCommand(), dumpCommand(), fieldsCommand(), extractCommand(), cutCommand(), wiresharkCommand(), sniffCommand(), viewCommand(), replayCommand(), checkCommand(), serveCommand(), joinCommand())
	tidyUsage(root)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development build"
}
