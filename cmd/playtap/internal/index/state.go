package index

import (
	"hash/maphash"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/placement"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

// State is all that is known of a capture at one moment.
type State struct {
	*Messages
	Report *report.Report
	// Blame, Findings and Sessions are worst first.
	Blame    []Blame
	Findings []report.Ranked
	Sessions []*report.Session
	Verdict  string   // what there is to say beside the blame
	Captures []string // the short name of each merged capture
	// Outline changes when a finding comes, goes or moves, a session is renumbered, or a name is learnt.
	Outline uint64

	Offset  int64 // how far the input has been read
	Dropped int64 // packets that the capture missed
	Done    bool
	Err     error // why loading stopped early

	byID   map[int]*report.Session
	placed placement.Table
}

var outlineSeed = maphash.MakeSeed()

// Empty is the state before any packet.
func Empty() *State { return newState(&Messages{chunks: make([]chunk, 1)}, &report.Report{}) }

func newState(messages *Messages, r *report.Report) *State {
	s := &State{
		Messages: messages, Report: r, Findings: r.Ranked(), Sessions: summary.WorstFirst(r.Sessions),
		Blame: costliestFirst(r), Verdict: summary.VerdictBesideBlame(r),
		byID: make(map[int]*report.Session, len(r.Sessions)),
	}
	var files []string
	for _, merged := range r.Captures {
		files = append(files, merged.File)
	}
	s.Captures = input.ShortNames(files)
	for _, session := range r.Sessions {
		s.byID[session.ID] = session
		for _, name := range games.PlayerNames([]*report.Session{session}) {
			s.Outline += maphash.String(outlineSeed, name)
		}
		if session.Number != session.ID {
			s.Outline += maphash.Comparable(outlineSeed, [2]int{session.ID, session.Number})
		}
	}
	type mark struct {
		code report.Code
		at   placement.Place
	}
	s.placed = messages.placeFindings(r)
	for at, findings := range s.placed {
		for _, f := range findings {
			s.Outline += maphash.Comparable(outlineSeed, mark{f.Code, at})
		}
	}
	return s
}

// Session is the session with that ID, or nil.
func (s *State) Session(id int) *report.Session { return s.byID[id] }

// Number is the number in the report of the session with that ID.
func (s *State) Number(id int) int {
	if session := s.byID[id]; session != nil {
		return session.Number
	}
	return id
}
