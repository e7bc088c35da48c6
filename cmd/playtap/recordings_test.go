package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"

	"playtap/cmd/playtap/internal/input"
)

func playtap(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command("playtap", args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("playtap %v: %v\n%s", args, err, &stderr)
	}
	return out
}

// truth is the part of a recording's known answers that the commands must pass on.
type truth struct {
	Sessions []struct {
		Messages  map[string]int
		Transfers []struct{ Status, SHA256 string }
	}
}

func eachRecording(t *testing.T, game string, test func(t *testing.T, path string, want truth)) {
	paths, _ := filepath.Glob(filepath.Join(recordings, game, "*.pcap*"))
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		stem := input.Files{path}.Stem()
		t.Run(stem, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(filepath.Join(filepath.Dir(path), stem+".truth.json"))
			if err != nil {
				t.Fatal(err)
			}
			var want truth
			if err := json.Unmarshal(data, &want); err != nil {
				t.Fatal(err)
			}
			test(t, path, want)
		})
	}
}

func checkWidth(t *testing.T, out []byte) {
	t.Helper()
	for line := range strings.Lines(string(out)) {
		if uniseg.StringWidth(line) > 80 {
			t.Errorf("wider than 80 columns: %s", line)
		}
	}
}

func TestReportsFit(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(recordings, "*", "*.pcap*"))
	checkWidth(t, playtap(t, append([]string{"analyze"}, paths...)...))
	checkWidth(t, playtap(t, append([]string{"analyze", "--all"}, paths...)...))
}

func TestHelpFits(t *testing.T) {
	checkWidth(t, playtap(t, "--help"))
	for _, command := range rootCommand().Commands() {
		checkWidth(t, playtap(t, "help", command.Name()))
	}
}

func TestDumpGivesValidJSONForEveryMessage(t *testing.T) {
	eachRecording(t, "*", func(t *testing.T, path string, known truth) {
		got := map[string]int{}
		for line := range bytes.Lines(playtap(t, "dump", "-T", "ndjson", "-V", "-x", path)) {
			var m struct {
				Message, Bytes string
				Length         int
			}
			if err := json.Unmarshal(line, &m); err != nil || m.Length == 0 || len(m.Bytes) != 2*m.Length {
				t.Fatalf("error %v in %s", err, line)
			}
			got[m.Message]++
		}
		want := map[string]int{}
		for _, session := range known.Sessions {
			for name, count := range session.Messages {
				want[name] += count
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("messages (-truth +dump):\n%s", diff)
		}
	})
}

func TestExtractWritesTheKnownMaps(t *testing.T) {
	eachRecording(t, "opencity", func(t *testing.T, path string, known truth) {
		want, got, folder := map[string]string{}, map[string]string{}, t.TempDir()
		for i, session := range known.Sessions {
			for j, transfer := range session.Transfers {
				name := fmt.Sprintf("%s-session%d-map%d.", input.Files{path}.Stem(), i+1, j+1)
				if transfer.Status == "complete" {
					want[name+"save"] = transfer.SHA256
				} else if transfer.Status != "refused" {
					want[name+transfer.Status+".damaged"] = ""
				}
			}
		}
		playtap(t, "extract", path, "-o", folder)
		entries, err := os.ReadDir(folder)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				t.Fatal(err)
			}
			if got[entry.Name()] = ""; strings.HasSuffix(entry.Name(), ".save") {
				got[entry.Name()] = fmt.Sprintf("%x", sha256.Sum256(data))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("files (-truth +written):\n%s", diff)
		}
	})
}
