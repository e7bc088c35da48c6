package keep_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/keep"
	"playtap/dissector"
	"playtap/internal/capturetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, path string, rotation keep.Rotation) *keep.File {
	t.Helper()
	file, err := keep.Create(path, rotation)
	must(t, err)
	return file
}

func blank(size int, dropped uint32) *capture.Packet {
	return &capture.Packet{Data: make([]byte, size), Time: 1e18, Link: capture.LinkEthernet, Dropped: dropped}
}

func TestRotationKeepsTheLastFiles(t *testing.T) {
	folder := t.TempDir()
	file := create(t, filepath.Join(folder, "a.pcapng"), keep.Rotation{Size: 1000, Files: 3})
	// Two of these fill a file, and a larger packet gets one to itself.
	for _, size := range []int{300, 300, 300, 300, 300, 5000, 300, 300} {
		file.Write(blank(size, 1))
	}
	file.WriteDrops(1)
	must(t, file.Close())
	entries, err := os.ReadDir(folder)
	must(t, err)
	var names []string
	var counts []int
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		packets := capturetest.Load(t, filepath.Join(folder, entry.Name()))
		if names, counts = append(names, entry.Name()), append(counts, len(packets)); info.Size() > 1000 && len(packets) > 1 {
			t.Errorf("%s has %d bytes", entry.Name(), info.Size())
		}
	}
	if !slices.Equal(names, []string{"a_00003.pcapng", "a_00004.pcapng", "a_00005.pcapng"}) || !slices.Equal(counts, []int{1, 1, 2}) {
		t.Errorf("got %v with %v packets", names, counts)
	}
}

func TestFileRecordsEachDropOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pcapng")
	file := create(t, path, keep.Rotation{})
	file.Write(blank(60, 40))
	file.WriteDrops(2)
	must(t, file.Close())
	got, err := dissector.AnalyzeFile(path)
	must(t, err)
	if len(got.Findings) != 1 || !strings.Contains(got.Findings[0].Text, "dropped 42 packets") {
		t.Errorf("got %+v", got.Findings)
	}
}

func TestFailedRotationKeepsTheOldFile(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Mkdir(filepath.Join(folder, "a_00002"), 0o777))
	file := create(t, filepath.Join(folder, "a"), keep.Rotation{Size: 1, Files: 1})
	for range 3 {
		file.Write(blank(60, 0))
	}
	for _, err := range []error{file.Flush(), file.Close()} {
		if err == nil || !strings.Contains(err.Error(), "a_00002") {
			t.Errorf("got %v", err)
		}
	}
	if packets := capturetest.Load(t, filepath.Join(folder, "a")); len(packets) != 1 {
		t.Errorf("the first file has %d packets", len(packets))
	}
}
