// Package check tests a server against a protocol's rules, with no recording.
//
// A game gives a [Suite]: its rules, and a function that talks to the server and
// judges them. That function is plain sequential code, but runs inside a state
// machine, so the same suite works on real sockets and on the virtual clock.
package check

import (
	"fmt"
	"slices"
)

// Suite is one protocol's rules.
type Suite struct {
	Protocol string
	Rules    []*Rule // in the order of the report
	// Run judges the rules. An error means that the server could not be tested.
	Run func(*Task) error
}

// Rule is one statement of a protocol.
type Rule struct {
	Name  string
	Wants string
	// Slow rules wait for a long timer, and a quick check leaves them out.
	Slow bool
	// Needs are the rules whose failure leaves this one untested.
	Needs []*Rule
}

// Verdict is what became of a rule.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
	Skip Verdict = "skip"
)

// Exhibit is one side of a failure: what happened in words, and its bytes if any.
type Exhibit struct {
	Text  string
	Bytes []byte
}

// Sayf is an exhibit without bytes.
func Sayf(format string, args ...any) Exhibit { return Exhibit{Text: fmt.Sprintf(format, args...)} }

// shownBytes holds a header and the start of its data, in either game.
const shownBytes = 96

// Evidence is an exhibit as a report shows it.
type Evidence struct {
	Text   string `json:"text"`
	Hex    string `json:"hex,omitempty"`    // the first bytes
	Length int    `json:"length,omitempty"` // of all the bytes
}

func (e Exhibit) evidence() *Evidence {
	return &Evidence{e.Text, fmt.Sprintf("%x", e.Bytes[:min(len(e.Bytes), shownBytes)]), len(e.Bytes)}
}

// Outcome is one rule's line of the report.
type Outcome struct {
	Name    string    `json:"name"`
	Verdict Verdict   `json:"verdict"`
	Text    string    `json:"text"`
	Wants   string    `json:"wants"`
	Sent    *Evidence `json:"sent,omitempty"`
	Got     *Evidence `json:"got,omitempty"`
}

// Result is the report, which is also the JSON.
type Result struct {
	Protocol string `json:"protocol"`
	Server   string `json:"server"`
	// Notes say how the server was spoken to, where the protocol leaves a choice.
	Notes []string  `json:"notes,omitempty"`
	Rules []Outcome `json:"rules"`
}

// Count is the number of rules with that verdict.
func (r *Result) Count(verdict Verdict) (n int) {
	for _, outcome := range r.Rules {
		if outcome.Verdict == verdict {
			n++
		}
	}
	return n
}

// ledger holds the verdicts. A rule may be judged many times: its first failure
// stands, and a pass outranks a skip.
type ledger struct {
	outcomes map[*Rule]Outcome
	notes    []string
}

// Pass records that the server kept a rule, and what showed it.
func (l *ledger) Pass(rule *Rule, format string, args ...any) {
	if !l.Failed(rule) {
		l.outcomes[rule] = Outcome{Verdict: Pass, Text: fmt.Sprintf(format, args...)}
	}
}

// Fail records that the server broke a rule.
func (l *ledger) Fail(rule *Rule, sent, got Exhibit) {
	if !l.Failed(rule) {
		outcome := Outcome{Verdict: Fail, Sent: sent.evidence(), Got: got.evidence()}
		outcome.Text = fmt.Sprintf("Sent %v. The rule: %s. Got %v.", outcome.Sent, rule.Wants, outcome.Got)
		l.outcomes[rule] = outcome
	}
}

// String is the words and then the bytes.
func (e *Evidence) String() string {
	switch {
	case e.Length == 0:
		return e.Text
	case e.Length > shownBytes:
		return fmt.Sprintf("%s [%s...]", e.Text, e.Hex)
	}
	return fmt.Sprintf("%s [%s]", e.Text, e.Hex)
}

// Skip records why a rule could not be tested.
func (l *ledger) Skip(rule *Rule, format string, args ...any) {
	if _, judged := l.outcomes[rule]; !judged {
		l.outcomes[rule] = Outcome{Verdict: Skip, Text: fmt.Sprintf(format, args...)}
	}
}

// Passed reports whether the server has kept a rule so far.
func (l *ledger) Passed(rule *Rule) bool { return l.outcomes[rule].Verdict == Pass }

// Failed reports whether the server has broken a rule.
func (l *ledger) Failed(rule *Rule) bool { return l.outcomes[rule].Verdict == Fail }

// Note adds a line to the head of the report.
func (l *ledger) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

// blocker is the failed rule that this one needs, directly or not.
func (l *ledger) blocker(rule *Rule) *Rule {
	for _, needed := range rule.Needs {
		if l.Failed(needed) {
			return needed
		} else if deeper := l.blocker(needed); deeper != nil {
			return deeper
		}
	}
	return nil
}
