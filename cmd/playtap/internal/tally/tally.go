// Package tally sums up many captures: each session once, however many of the files
// hold it, and each player over all their matches.
package tally

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

// Summary is the result, and also its JSON form.
type Summary struct {
	Schema   int        `json:"schema"`
	Verdict  string     `json:"verdict"`
	Captures int        `json:"captures"` // that were read
	Players  []*Player  `json:"players"`  // costliest first
	Sessions []*Session `json:"sessions"` // in order of time
	Problems []Problem  `json:"problems"`
	Skipped  []string   `json:"skipped"` // what else the folders hold

	// Worst is the worst finding of any capture, and WorstFile the first that has it.
	Worst     report.Severity `json:"-"`
	WorstFile string          `json:"-"`
}

// Session is the best account of one session.
type Session struct {
	Number   int             `json:"number"`
	Protocol report.Protocol `json:"protocol"`
	Server   string          `json:"server,omitempty"`
	Who      string          `json:"who"`
	Start    *time.Time      `json:"start"`
	Duration *report.Seconds `json:"duration"`
	Ended    report.Ending   `json:"ended"`
	Worst    report.Severity `json:"worst,omitempty"` // in any of its captures
	LostMS   int             `json:"lost_ms"`         // whether the blame is certain or not
	Blame    []Blame         `json:"blame"`
	Files    []string        `json:"files"` // that hold it, the best first
	Merged   bool            `json:"merged,omitempty"`

	traits  *describe.Traits
	seats   []seat
	doubted bool // what the capture missed may hide a problem
}

// Blame is a [report.Blame] with its players by name.
type Blame struct {
	Cause   report.Cause `json:"cause"`
	Players []string     `json:"players"`
	Certain bool         `json:"certain"`
	LostMS  int          `json:"lost_ms"`
	Summary string       `json:"summary"`
	Advice  string       `json:"advice"`

	ids []int
}

// Problem says why a file adds less to the summary than it should.
type Problem struct {
	File string      `json:"file"`
	Kind ProblemKind `json:"kind"`
	Text string      `json:"text"`
}

// ProblemKind sorts problems.
type ProblemKind string

// The kinds.
const (
	Unreadable ProblemKind = "unreadable"
	Damaged    ProblemKind = "damaged"
	NoGame     ProblemKind = "no-game"
	Flawed     ProblemKind = "flawed" // it has a warning that belongs to no session
)

// Sum reads the files, and the captures anywhere in the folders.
func Sum(ctx context.Context, paths []string) (*Summary, error) {
	files := list(paths)
	if err := readAll(ctx, files); err != nil {
		return nil, err
	}
	s := &Summary{Schema: report.Schema, Problems: []Problem{}, Skipped: []string{}}
	var accounts []*account
	for _, f := range files {
		s.addFile(f)
		accounts = append(accounts, f.accounts...)
	}
	if s.Captures == 0 && len(s.Problems) == 0 {
		return nil, errors.New("found no pcap or pcapng file in " + describePaths(paths))
	}
	var err error
	if s.Sessions, err = settle(ctx, group(accounts)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(s.Sessions, func(a, b *Session) int { return a.start().Compare(b.start()) })
	for i, session := range s.Sessions {
		session.Number = i + 1
		s.raise(session.Worst, session.Files[0])
	}
	s.Players = players(s.Sessions)
	s.Verdict = s.verdict()
	return s, nil
}

func (s *Summary) addFile(f *file) {
	switch {
	case f.skipped:
		s.Skipped = append(s.Skipped, f.path)
	case f.problem.Kind != Unreadable:
		s.Captures++
	}
	if f.problem.Kind != "" {
		s.Problems = append(s.Problems, f.problem)
	}
	s.raise(f.worst, f.name())
}

func (s *Summary) raise(severity report.Severity, file string) {
	if severity > s.Worst {
		s.Worst, s.WorstFile = severity, file
	}
}

func (s *Session) start() time.Time { return *cmp.Or(s.Start, new(time.Time)) }

func (s *Session) seconds() report.Seconds { return *cmp.Or(s.Duration, new(report.Seconds)) }

func (s *Session) certainMS() (total int) {
	for _, blame := range s.Blame {
		if blame.Certain {
			total += blame.LostMS
		}
	}
	return total
}
