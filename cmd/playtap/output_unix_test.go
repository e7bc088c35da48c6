//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const withMaps = recordings + "/opencity/faults-udp.pcap"

func listFolder(t *testing.T, folder string) (visible, hidden int) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			hidden++
		}
	}
	return len(entries) - hidden, hidden
}

func TestSignalsLeaveNoHiddenFile(t *testing.T) {
	file, err := os.ReadFile(withMaps)
	if err != nil {
		t.Fatal(err)
	}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		folder := t.TempDir()
		extract := startPlaytap(t, "extract", "-", "-o", folder)
		if _, err := extract.in.Write(file); err != nil {
			t.Fatal(err)
		}
		for hidden, began := 0, time.Now(); hidden == 0; _, hidden = listFolder(t, folder) {
			if time.Sleep(5 * time.Millisecond); time.Since(began) > time.Minute {
				t.Fatal("no map was staged")
			}
		}
		extract.command.Process.Signal(signal)
		extract.in.Close() // under nohup, SIGHUP does not end it
		extract.command.Wait()
		if _, hidden := listFolder(t, folder); hidden > 0 {
			t.Errorf("%v left %d hidden files", signal, hidden)
		}
	}
}

func TestAClosedPipeCostsNoMap(t *testing.T) {
	folder := t.TempDir()
	if err := exec.Command("playtap", "extract", withMaps, "-o", folder).Run(); err != nil {
		t.Fatal(err)
	}
	want, _ := listFolder(t, folder)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	// The first run writes to standard output only. The second warns of each existing file.
	folder = t.TempDir()
	for range 2 {
		extract := exec.Command("playtap", "extract", withMaps, "-o", folder)
		extract.Stdout, extract.Stderr = writer, writer
		extract.Run()
		if visible, hidden := listFolder(t, folder); visible != want || want < 2 || hidden > 0 {
			t.Errorf("%d of %d maps, and %d hidden files", visible, want, hidden)
		}
	}
}

func TestAFailedWriteNamesTheOutputAndLeavesNothing(t *testing.T) {
	for _, args := range [][]string{{"cut", "-w"}, {"replay", "-w"}, {"replay", "--junit"}, {"extract", "-o"}} {
		folder := t.TempDir()
		output := filepath.Join(folder, "out")
		said, err := exec.Command("sh", "-c", `ulimit -f 0 && exec playtap "$@"`, "sh", args[0], withMaps, args[1], output).CombinedOutput()
		if err == nil || !strings.Contains(string(said), output+": file too large") {
			t.Errorf("%s ended with %v: %s", args, err, said)
		}
		if args[0] == "extract" {
			folder = output
		}
		if visible, hidden := listFolder(t, folder); visible+hidden > 0 {
			t.Errorf("%s left %d files", args, visible+hidden)
		}
	}
}
