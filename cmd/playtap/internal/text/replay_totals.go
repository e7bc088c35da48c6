package text

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"playtap/internal/prose"
	"playtap/replay"
)

// Outcome is what became of one capture. Result is nil if it could not be replayed.
type Outcome struct {
	File   string
	Result *replay.Result
	Err    error
	Took   time.Duration
}

// Totals count files, and sessions by verdict.
type Totals struct {
	Files, Failed, Matched, Diverged, Skipped, Compared int
	Against                                             string
}

// Tally sums up outcomes.
func Tally(outcomes []Outcome) (t Totals) {
	for _, outcome := range outcomes {
		if t.Files++; outcome.Err != nil {
			t.Failed++
		}
		if r := outcome.Result; r != nil {
			t.Against = r.Against
			t.Matched += r.Count(replay.Match)
			t.Diverged += r.Count(replay.Diverged)
			t.Skipped += r.Count(replay.Skipped)
			for _, s := range r.Sessions {
				t.Compared += s.Compared
			}
		}
	}
	return t
}

var builtInServers = map[string]string{"virtual": "the built-in server on a virtual clock", "sockets": "the built-in server on loopback"}

// Summary is the text that ends a replay. Its last line has the verdicts.
func (t Totals) Summary(style Style) string {
	scope := "Compared " + prose.Count(t.Compared, "answer")
	if t.Files > 1 {
		scope += " in " + prose.Count(t.Files, "file")
	}
	scope += " with " + cmp.Or(builtInServers[t.Against], "the server at "+t.Against) + "."
	verdicts := fmt.Sprintf("%d matched, %d diverged, %d skipped", t.Matched, t.Diverged, t.Skipped)
	if t.Failed > 0 {
		verdicts += "; " + prose.Count(t.Failed, "file") + " not finished"
	}
	paint := Green
	if t.Diverged > 0 || t.Failed > 0 || t.Matched == 0 {
		paint = Red
	}
	return strings.Join(Wrap(scope, Width), "\n") + "\n" + style.Paint(paint, verdicts+".")
}
