package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const outsideProgram = `package main

import (
	"context"
	"fmt"
	"os"

	"playtap/dissector"
	"playtap/replay"
)

func main() {
	report, err := dissector.AnalyzeFile(os.Args[1])
	if err != nil {
		panic(err)
	}
	result, err := replay.File(context.Background(), os.Args[1], replay.Options{})
	if err != nil {
		panic(err)
	}
	match := report.Sessions[0]
	fmt.Print(match.PlayerLabel(match.Stalls[0].Player), " ", result.Sessions[0].Verdict)
}
`

func TestAProgramOutsideTheModuleCanAnalyzeAndReplay(t *testing.T) {
	t.Parallel()
	module, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	sums, err := os.ReadFile(filepath.Join(module, "go.sum"))
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, content := range map[string]string{
		"main.go": outsideProgram, "go.sum": string(sums),
		"go.mod": fmt.Sprintf("module outside\n\ngo 1.26.0\n\nrequire playtap v0.0.0\n\nreplace playtap => %q\n", module),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".", filepath.Join(module, "pcaps/postal/stall3.pcap"))
	command.Dir, command.Stderr = folder, t.Output()
	if out, err := command.Output(); string(out) != "Hob match" {
		t.Errorf("it prints %q, with the error %v", out, err)
	}
}
