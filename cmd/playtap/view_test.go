package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/index"
)

// indexed loads a capture as the viewer does.
func indexed(t *testing.T, path string) (last *index.State) {
	t.Helper()
	file, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	each := func(ctx context.Context, visit func(*capture.Batch) error) error {
		return capture.Each(ctx, file, visit)
	}
	index.Load(ctx, index.Input{Each: each}, func(state *index.State) {
		if state.Done {
			last = state
			cancel()
		}
	})
	return last
}

func TestViewAndDumpPutFindingsOnTheSameMessages(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "/*/*.pcap")
	for _, path := range paths {
		var dumped, viewed []string
		for _, row := range dumpedRows(t, "-Y", "finding", "-e", "frame.number", "-e", "finding", path) {
			for code := range strings.SplitSeq(row[1], ",") {
				dumped = append(dumped, row[0]+" "+code)
			}
		}
		state := indexed(t, path)
		for _, m := range state.Reader().Scan(index.Scope{}, 0) {
			for _, finding := range state.AppendFindings(nil, m) {
				viewed = append(viewed, fmt.Sprint(m.At.Packet, " ", finding.Code))
			}
		}
		slices.Sort(dumped)
		slices.Sort(viewed)
		if !slices.Equal(viewed, dumped) {
			t.Errorf("%s: view has %q, and dump %q", path, viewed, dumped)
		}
	}
}
