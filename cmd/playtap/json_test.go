package main

import (
	"bytes"
	"path/filepath"
	"testing"

	"playtap/dissector"
)

func TestEarlyEncodingGivesTheSameBytes(t *testing.T) {
	paths, _ := filepath.Glob("../../pcaps/*/*.pcap*")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		encoder := newEarlyEncoder()
		result, err := input{path}.analyze(t.Context(), pass{Options: dissector.Options{OnSession: encoder.add}})
		if encoder.stop(); err != nil {
			t.Fatal(err)
		}
		var want, got bytes.Buffer
		if err := newEncoder(&want).Encode(result); err != nil {
			t.Fatal(err)
		}
		if err := encoder.write(&got, result); err != nil || got.String() != want.String() {
			t.Errorf("%s: %v\n got %s\nwant %s", path, err, &got, &want)
		}
	}
}
