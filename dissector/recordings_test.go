package dissector_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
)

func eachRecording(t *testing.T, test func(*testing.T, truth.Recording, []capture.Packet)) {
	for _, recording := range truth.Recordings(t, "../pcaps") {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			test(t, recording, capturetest.Load(t, recording.Path))
		})
	}
}

func TestRecordingsMatchTheirAnswers(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording truth.Recording, _ []capture.Packet) {
		got, err := dissector.AnalyzeFile(recording.Path)
		if err != nil {
			t.Fatal(err)
		}
		for _, difference := range recording.Differences(got) {
			t.Error(difference)
		}
	})
}

func analyzeBytes(tb testing.TB, file []byte) *report.Report {
	tb.Helper()
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	got, err := dissector.Analyze(context.Background(), reader, dissector.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return got
}

func jsonOf(tb testing.TB, r *report.Report) string {
	tb.Helper()
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// withoutPacketNumbers is the part of a report that does not depend on how the
// traffic was cut into packets.
func withoutPacketNumbers(tb testing.TB, r *report.Report) []string {
	r.Packets, r.Bytes, r.Traffic = 0, 0, nil
	withoutCopiesNote(r)
	return slices.DeleteFunc(strings.Split(jsonOf(tb, r), "\n"), func(line string) bool { return strings.Contains(line, `packet": `) })
}

func TestRewrappingChangesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		want := withoutPacketNumbers(t, analyze(packets))
		for seed := range uint64(8) {
			file, form := capturetest.Rewrap(rand.New(rand.NewPCG(seed, uint64(len(packets)))), packets)
			if got := withoutPacketNumbers(t, analyzeBytes(t, file)); !slices.Equal(want, got) {
				t.Errorf("seed %d (%s):\n%s", seed, form, cmp.Diff(want, got))
			}
		}
	})
}
