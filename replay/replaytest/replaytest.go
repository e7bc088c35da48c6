// Package replaytest runs a capture against a server from "go test".
package replaytest

import (
	"strings"
	"testing"

	"playtap/internal/safe"
	"playtap/replay"
)

// Check replays the capture at path, and fails the test for each session that
// diverges, or if none could be replayed. Set options.Target to test a server of
// your own.
func Check(tb testing.TB, path string, options replay.Options) *replay.Result {
	tb.Helper()
	result, err := replay.File(tb.Context(), path, options)
	if err != nil {
		tb.Fatalf("replaying: %v", err)
		return nil
	}
	for _, session := range result.Sessions {
		switch session.Verdict {
		case replay.Diverged:
			lines := append([]string{session.Reason}, session.Exchange...)
			for i := range lines {
				lines[i] = safe.Text(lines[i])
			}
			tb.Errorf("%s: session %d diverged: %s", path, session.Number, strings.Join(lines, "\n\t"))
		case replay.Skipped:
			tb.Logf("%s: session %d skipped: %s", path, session.Number, session.Reason)
		}
	}
	if result.Count(replay.Skipped) == len(result.Sessions) {
		tb.Errorf("%s: nothing to replay", path)
	}
	return result
}
