package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/text"
	"playtap/cmd/playtap/internal/viewer"
	"playtap/internal/capturetest"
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
		for _, m := range state.Reader().Scan(index.Scope{Signals: true}, 0) {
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

func TestViewHasTheMessagesOfAMergeThatDumpPrints(t *testing.T) {
	// Plain files are the ones that the viewer would otherwise read again by offset.
	var files input.Files
	for _, name := range []string{"gus", "hana", "ivo"} {
		packets := capturetest.Load(t, recordings+"/matches/downlink3/"+name+".pcap.gz")
		path := filepath.Join(t.TempDir(), name+".pcap")
		if err := os.WriteFile(path, capturetest.PcapFile(packets[0].Link, packets), 0o666); err != nil {
			t.Fatal(err)
		}
		files = append(files, path)
	}
	dumped, err := exec.Command("playtap", append([]string{"dump", "--merge", "-x"}, files...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	var viewed []byte
	err = files.Merge(t.Context(), func(ctx context.Context, from input.Capture) error {
		var options viewer.Options
		release, err := openForViewing(ctx, files, from, &options)
		if err != nil {
			return err
		}
		defer release()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		index.Load(ctx, options.Input, func(state *index.State) {
			if state.Done {
				viewed = dumpOf(t, state, files)
				cancel()
			}
		})
		return nil
	})
	if err != nil || !bytes.Contains(viewed, []byte("lost on the way")) || !bytes.Equal(viewed, dumped) {
		t.Errorf("view has %d bytes of text (%v), which differ from dump's %d", len(viewed), err, len(dumped))
	}
}

func dumpOf(t *testing.T, state *index.State, files []string) (out []byte) {
	messages := text.Messages{Detail: text.Detail{Bytes: true}}
	messages.NameCaptures(files, state.Captures)
	reader := state.Reader()
	for _, m := range reader.Scan(index.Scope{}, 0) {
		if err := reader.LoadData(); err != nil {
			t.Error(err)
		}
		out = messages.AppendText(out, m)
	}
	return out
}
