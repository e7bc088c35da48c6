package index

import (
	"hash/maphash"

	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
)

// State is all that is known of a capture at one moment.
type State struct {
	*Messages
	Report *report.Report
	// Findings and Sessions are worst first.
	Findings []report.Ranked
	Sessions []*report.Session
	Verdict  string
	// Outline changes when a finding comes, goes or moves, or a session is renumbered.
	Outline uint64

	Offset  int64 // how far the input has been read
	Dropped int64 // packets that the capture missed
	Done    bool
	Err     error // why loading stopped early

	byID     map[int]*report.Session
	byPacket map[int64][]report.Ranked
}

var outlineSeed = maphash.MakeSeed()

// Empty is the state before any packet.
func Empty() *State { return newState(&Messages{chunks: make([]chunk, 1)}, &report.Report{}) }

func newState(messages *Messages, r *report.Report) *State {
	s := &State{
		Messages: messages, Report: r, Findings: r.Ranked(), Sessions: summary.WorstFirst(r.Sessions), Verdict: summary.Verdict(r),
		byID: make(map[int]*report.Session, len(r.Sessions)),
	}
	for _, session := range r.Sessions {
		if s.byID[session.ID] = session; session.Number != session.ID {
			s.Outline += maphash.Comparable(outlineSeed, [2]int{session.ID, session.Number})
		}
	}
	type place struct {
		code   report.Code
		packet int64
	}
	s.byPacket = make(map[int64][]report.Ranked, len(s.Findings))
	for _, f := range s.Findings {
		s.byPacket[f.Packet] = append(s.byPacket[f.Packet], f)
		s.Outline += maphash.Comparable(outlineSeed, place{f.Code, f.Packet})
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

// AppendFindings appends the findings that point at a message's packet, worst first.
func (s *State) AppendFindings(out []*report.Finding, m *dissector.Message) []*report.Finding {
	for _, f := range s.byPacket[m.At.Packet] {
		if f.Session == nil || f.Session.ID == m.Session {
			out = append(out, f.Finding)
		}
	}
	return out
}
