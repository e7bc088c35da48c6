package replay

import (
	"fmt"

	"playtap/dissector/report"
	"playtap/replay/internal/script"
)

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
	// Causes group the differences of all sessions, in the order of their first.
	Causes []Cause `json:"causes,omitempty"`
}

// Lateness is how long after their scheduled times the steps were taken.
type Lateness struct {
	Steps  int     `json:"steps"`
	MeanMS float64 `json:"mean_ms"`
	MaxMS  float64 `json:"max_ms"`
	LastMS float64 `json:"last_ms"`
}

// Impaired counts the datagrams that an [Impairment] applied to.
type Impaired struct {
	Datagrams int    `json:"datagrams"`
	Dropped   int    `json:"dropped"`
	Seed      uint64 `json:"seed"`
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
	// Frames counts those that the built-in server's player ran on the recorded inputs.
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
	Different = Kind(script.Different)
	Missing   = Kind(script.Missing)
	Extra     = Kind(script.Extra)
	Late      = Kind(script.Late)
	Early     = Kind(script.Early)
	// Faulty is a finding of the analyzer about the answers. Its code is the Field.
	Faulty = Kind(script.Faulty)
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
	case Faulty:
		return d.Field + ": " + d.Got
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

func newResult(run *script.Result, options *Options) *Result {
	result := &Result{
		Schema:   report.Schema,
		Against:  "virtual",
		Replayed: run.Replayed,
		Lateness: (*Lateness)(run.Lateness),
		Impaired: (*Impaired)(run.Impaired),
		Findings: run.Analysis.Findings,
		Sessions: []*Session{},
	}
	if options.Target.IsValid() {
		result.Against = options.Target.String()
	} else if options.Sockets {
		result.Against = "sockets"
	}
	for i, recorded := range run.Analysis.Sessions {
		result.Sessions = append(result.Sessions, newSession(recorded, run.Outcomes[i]))
	}
	result.Causes = causesOf(result.Sessions, run.Outcomes)
	return result
}

func newSession(recorded *report.Session, outcome *script.Outcome) *Session {
	s := &Session{
		Number:      recorded.Number,
		Protocol:    recorded.Protocol,
		Client:      outcome.Client,
		Server:      recorded.Server,
		HostName:    outcome.HostName,
		Compared:    outcome.Compared,
		Frames:      outcome.Frames,
		Differences: []Difference{},
		Exchange:    outcome.Exchange,
		Taken:       outcome.Taken,
		StandIns:    outcome.StandIns,
		KnownBugs:   outcome.KnownBugs,
		Unchecked:   outcome.Unchecked,
	}
	for _, d := range outcome.Differences {
		s.Differences = append(s.Differences, Difference{
			Kind: Kind(d.Kind), Packet: d.Packet, To: d.To, Message: d.Message, Field: d.Field, Want: d.Want, Got: d.Got,
		})
	}
	switch {
	case len(s.Differences) > 0:
		s.Verdict = Diverged
		s.Reason = s.Differences[0].String()
	case outcome.Undecided != "":
		s.Verdict = Skipped
		s.Reason = outcome.Undecided
	default:
		s.Verdict = Match
	}
	return s
}
