package script

import (
	"slices"

	"playtap/dissector/report"
)

// maxDifferences bounds those that are kept per session.
const maxDifferences = 100

// Result is what a run found. Package replay makes the public result of it.
type Result struct {
	Analysis *report.Report
	Outcomes []*Outcome // one for each of the analysis's sessions
	Replayed report.Seconds
	Lateness *Lateness // nil unless the run kept a pace in real time
	Impaired *Impaired // nil without impairment

	silences int // waits in vain since the last byte from a server
}

func (r *Result) hung() bool { return r.silences >= maxSilences }

// Lateness is how long after their scheduled times the steps were taken.
type Lateness struct {
	Steps                 int
	MeanMS, MaxMS, LastMS float64
}

// Outcome is what became of one session. It matches if it has no Differences and
// is not Undecided.
type Outcome struct {
	Differences []Difference
	Counts      map[Cause]int // of all differences, listed or not
	Undecided   string        // why it was not replayed, or not to its end
	Compared    int           // answers
	Exchange    []string      // up to the first difference

	// The game fills in those of the rest that it has a use for.
	Client, HostName string
	Frames           int64    // that the built-in server's player ran on the recorded inputs
	Taken            []string // from the recording, and so not tested
	StandIns         []string
	KnownBugs        []string
	Unchecked        []string
}

// Kind is the way in which an answer differs.
type Kind string

// The kinds.
const (
	Different Kind = "different"
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Late      Kind = "late"
	Early     Kind = "early"
	Faulty    Kind = "faulty"
)

// Difference is one way in which the server did not answer as recorded. Whoever
// compares two messages gives only Field, Want and Got.
type Difference struct {
	Kind             Kind
	Packet           int64
	To, Message      string
	Field, Want, Got string
}

func newResult(recorded *recording, options *Options) *Result {
	result := &Result{Analysis: recorded.report}
	if i := options.Impair; i.Loss > 0 || i.Delay > 0 || i.Jitter > 0 {
		result.Impaired = &Impaired{Seed: i.Seed}
	}
	for _, session := range recorded.report.Sessions {
		outcome := new(Outcome)
		if label := recorded.games[session.Protocol].traits.Label; label != nil {
			label(session, outcome)
		}
		result.Outcomes = append(result.Outcomes, outcome)
	}
	return result
}

func (l *Lateness) add(ms float64) {
	l.Steps++
	l.MeanMS += (ms - l.MeanMS) / float64(l.Steps)
	l.MaxMS = max(l.MaxMS, ms)
	l.LastMS = ms
}

// Note adds a remark to a list, once.
func Note(list *[]string, remark string) {
	if len(*list) < maxDifferences && !slices.Contains(*list, remark) {
		*list = append(*list, remark)
	}
}
