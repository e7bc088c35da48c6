package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"playtap/capture"
	"playtap/internal/capturetest"
)

const recordings = "../../pcaps"

// TestMain puts playtap on the PATH of scripts and tests.
func TestMain(m *testing.M) {
	// Under the race detector, each process would otherwise wait a second to exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"playtap": main})
}

// TestScripts runs testdata/script. Scripts find the recordings in $PCAPS and
// unusual files in $ODD. PLAYTAP_UPDATE=1 rewrites the files that they cmp with.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("PLAYTAP_UPDATE") != "",
		Setup: func(env *testscript.Env) error {
			root, err := filepath.Abs("../..")
			env.Setenv("PCAPS", filepath.Join(root, "pcaps"))
			env.Setenv("ODD", filepath.Join(root, "capture", "testdata", "odd"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":   scriptCommand("N PROGRAM ARG...", 2, statusCommand),
			"patch":    scriptCommand("FILE OLD NEW", 3, patchCommand),
			"truncate": scriptCommand("FILE SIZE", 2, truncateCommand),
			"rotate": scriptCommand("FILE PACKETS PREFIX", 3, func(ts *testscript.TestScript, args []string) {
				writeParts(ts, capturetest.Load(t, ts.MkAbs(args[0])), number(ts, args[1]), args[2])
			}),
		},
	})
}

func scriptCommand(usage string, needs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < needs {
			ts.Fatalf("takes %s, and no !", usage)
		}
		run(ts, args)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// statusCommand is exec that expects an exact exit status.
func statusCommand(ts *testscript.TestScript, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if want := number(ts, args[0]); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// patchCommand replaces text in a capture by as many bytes, which may be given with Go's escapes.
func patchCommand(ts *testscript.TestScript, args []string) {
	data, old := []byte(ts.ReadFile(args[0])), []byte(args[1])
	replacement, err := strconv.Unquote(`"` + args[2] + `"`)
	ts.Check(err)
	if len(replacement) != len(old) || !bytes.Contains(data, old) {
		ts.Fatalf("%q must be in the file, and as long as %q", old, replacement)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), bytes.ReplaceAll(data, old, []byte(replacement)), 0o666))
}

func truncateCommand(ts *testscript.TestScript, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(number(ts, args[1]))))
}

// writeParts writes PREFIX1.pcap, PREFIX2.pcap and so on.
func writeParts(ts *testscript.TestScript, packets []capture.Packet, each int, prefix string) {
	for i, part := range slices.Collect(slices.Chunk(packets, each)) {
		ts.Check(os.WriteFile(ts.MkAbs(fmt.Sprintf("%s%d.pcap", prefix, i+1)), capturetest.PcapFile(part[0].Link, part), 0o666))
	}
}
