package main

import (
	"bytes"
	"testing"

	"playtap/dissector"
	"playtap/internal/truth"
)

func TestEarlyEncodingGivesTheSameBytes(t *testing.T) {
	for _, recording := range truth.Recordings(t, "../../pcaps") {
		encoder := newEarlyEncoder()
		result, err := input{recording.Path}.analyze(t.Context(), pass{Options: dissector.Options{OnSession: encoder.add}})
		if encoder.stop(); err != nil {
			t.Fatal(err)
		}
		var want, got bytes.Buffer
		if err := newEncoder(&want).Encode(result); err != nil {
			t.Fatal(err)
		}
		if err := encoder.write(&got, result); err != nil || got.String() != want.String() {
			t.Errorf("%s: %v\n got %s\nwant %s", recording.Name, err, &got, &want)
		}
	}
}
