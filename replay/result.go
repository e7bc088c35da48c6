package replay

import (
	"fmt"
	"slices"

	"playtap/dissector/report"
)

// maxDifferences bounds those that are kept per session.
const maxDifferences = 100

// Result is the outcome for one capture, and also its JSON form.
type Result struct {
	Schema int    `json:"schema"`
	File   string `json:"file,omitempty"`
	// Against is "virtual", "sockets" or the target's address.
	Against string `json:"against"`
	// Replayed is how much time passed for the server, on its own clock.
	Replayed report.Seconds `json:"replayed"`
	// Lateness says how well a real-time run at a set speed kept its pace.
	Lateness *Lateness `json:"lateness,omitempty"`
	// Impaired is set if loss, delay or jitter was asked for.
	Impaired *Impaired `json:"impaired,omitempty"`
	// Findings are the analyzer's about the capture itself.
	Findings []report.Finding `json:"findings"`
	Sessions []*Session       `json:"sessions"`
}

// Lateness is how long after their scheduled times the steps were taken.
type Lateness struct {
	Steps  int     `json:"steps"`
	MeanMS float64 `json:"mean_ms"`
	MaxMS  float64 `json:"max_ms"`
	LastMS float64 `json:"last_ms"`
}

// Verdict is the outcome for one session.
type Verdict string

// The verdicts. A session in which nothing was compared is never a Match.
const (
	Match    Verdict = "match"
	Diverged Verdict = "diverged"
	Skipped  Verdict = "skipped"
)

// Session is the outcome for one session of the analyzer's report.
type Session struct {
	Number   int             `json:"number"`
	Protocol report.Protocol `json:"protocol"`
	Client   string          `json:"client,omitempty"`
	Server   string          `json:"server,omitempty"` // as recorded
	HostName string          `json:"host_name,omitempty"`
	Verdict  Verdict         `json:"verdict"`
	Reason   string          `json:"reason,omitempty"` // why it was skipped or diverged
	Compared int             `json:"compared"`         // answers
	// Frames counts those that the built-in POSTAL player ran on the recorded inputs.
	Frames      int64        `json:"frames,omitempty"`
	Differences []Difference `json:"differences"`
	// Exchange is what passed on the connection up to the first difference.
	Exchange []string `json:"exchange,omitempty"`
	// Taken lists what the server was given from the recording, and so was not tested.
	Taken     []string `json:"taken,omitempty"`
	StandIns  []string `json:"stand_ins,omitempty"` // the absent clients that the replay played
	KnownBugs []string `json:"known_bugs,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"` // what this way of replaying cannot check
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
)

// Difference is one way in which the server did not answer as recorded.
type Difference struct {
	Kind Kind `json:"kind"`
	// Packet holds the recorded answer. For an extra answer it is the last
	// recorded packet of the connection before it.
	Packet  int64  `json:"packet"`
	To      string `json:"to"` // the client or player that the answer is for
	Message string `json:"message"`
	Field   string `json:"field"`
	Want    string `json:"want"`
	Got     string `json:"got"`
}

func (d Difference) String() string {
	switch d.Kind {
	case Missing:
		return fmt.Sprintf("packet %d: %s to %s is missing: got %s", d.Packet, d.Message, d.To, d.Got)
	case Extra:
		return fmt.Sprintf("after packet %d: extra %s to %s: got %s", d.Packet, d.Message, d.To, d.Got)
	}
	return fmt.Sprintf("packet %d: %s to %s: %s: want %s, got %s", d.Packet, d.Message, d.To, d.Field, d.Want, d.Got)
}

// Count is the number of sessions with a verdict.
func (r *Result) Count(verdict Verdict) (n int) {
	for _, session := range r.Sessions {
		if session.Verdict == verdict {
			n++
		}
	}
	return n
}

func newResult(analysis *report.Report, options *Options) *Result {
	result := &Result{Schema: report.Schema, Against: "virtual", Findings: analysis.Findings, Sessions: []*Session{}}
	if options.targeted() {
		result.Against = options.Target.String()
	} else if options.Sockets {
		result.Against = "sockets"
	}
	if i := options.Impair; i.Loss > 0 || i.Delay > 0 || i.Jitter > 0 {
		result.Impaired = &Impaired{Seed: i.Seed}
	}
	for _, s := range analysis.Sessions {
		session := &Session{Number: s.Number, Protocol: s.Protocol, Server: s.Server, Verdict: Skipped, Differences: []Difference{}}
		if s.OpenCity != nil {
			session.Client = s.Client
		} else {
			session.HostName = s.HostName
		}
		result.Sessions = append(result.Sessions, session)
	}
	return result
}

func (l *Lateness) add(ms float64) {
	l.Steps++
	l.MeanMS = l.MeanMS + (ms-l.MeanMS)/float64(l.Steps)
	l.MaxMS = max(l.MaxMS, ms)
	l.LastMS = ms
}

// note adds a remark to a list, once.
func note(list *[]string, remark string) {
	if len(*list) < maxDifferences && !slices.Contains(*list, remark) {
		*list = append(*list, remark)
	}
}
