package main

import (
	"bytes"
	"path/filepath"
	"testing"

	"playtap/cmd/playtap/internal/input"
	"playtap/dissector"
)

func TestEarlyEncodingGivesTheSameBytes(t *testing.T) {
	paths, _ := filepath.Glob("../../pcaps/*/*.pcap*")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		whole, err := input.Files{path}.Analyze(t.Context(), input.Pass{})
		if err != nil {
			t.Fatal(err)
		}
		encoder := newEarlyEncoder()
		result, err := input.Files{path}.Analyze(t.Context(), input.Pass{Options: dissector.Options{OnSession: encoder.add, Forget: true}})
		if encoder.stop(); err != nil {
			t.Fatal(err)
		}
		var want, got bytes.Buffer
		if err := newEncoder(&want).Encode(whole); err != nil {
			t.Fatal(err)
		}
		if err := encoder.write(&got, result); err != nil || got.String() != want.String() {
			t.Errorf("%s: %v\n got %s\nwant %s", path, err, &got, &want)
		}
		if worst := max(encoder.worst, result.Worst()); worst != whole.Worst() {
			t.Errorf("%s: the worst finding is %v, want %v", path, worst, whole.Worst())
		}
	}
}
