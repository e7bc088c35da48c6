package main

import (
	"context"
	"iter"
	"slices"

	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/placement"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// survey is what only a whole pass can tell about a message: its session's report
// and its findings. Sessions go by the analyzer's ID, which is the same in each pass.
type survey struct {
	sessions   map[int]*report.Session
	broadcasts map[int64]int                 // the session of each, by packet
	classes    map[*field.Layout]games.Class // saves asking for each message
	findings   placement.Table               // nil if they are not wanted

	// The packets that hold messages, if findings are to be placed.
	inSession map[int][]int64 // until the session is over
	inCapture packetSet
}

func surveyCapture(ctx context.Context, from input.Capture, withFindings, withSignals bool) (*survey, error) {
	s := &survey{sessions: map[int]*report.Session{}, broadcasts: map[int64]int{}, classes: map[*field.Layout]games.Class{}}
	options := dissector.Options{OnMessage: s.addMessage, OnPacket: s.claim}
	if withSignals {
		options.OnSignal = s.addMessage
	}
	if withFindings {
		s.findings = placement.Table{}
		s.inSession = map[int][]int64{}
		options.OnSession = s.sessionOver
	}
	result, err := from.Analyze(ctx, input.Pass{Options: options, NoWarnings: true})
	if err != nil {
		return nil, err
	}
	for _, session := range result.Sessions {
		s.sessions[session.ID] = session
	}
	s.place(placement.Capture, result.Findings, s.inCapture.all)
	return s, nil
}

func (s *survey) addMessage(m *dissector.Message) {
	if s.findings != nil {
		s.inCapture.add(m.At.Packet)
	}
	if s.isBroadcast(m) {
		s.broadcasts[m.At.Packet] = 0
	} else {
		s.note(m.Session, m.At.Packet)
	}
}

func (s *survey) isBroadcast(m *dissector.Message) bool {
	class, known := s.classes[m.Layout]
	if !known {
		class = games.ClassOf(m)
		s.classes[m.Layout] = class
	}
	return class.Is(games.Broadcast)
}

// claim learns whose a broadcast is, which shows only when a host has answered.
func (s *survey) claim(session int, packet int64) {
	if owner, ok := s.broadcasts[packet]; ok && owner == 0 {
		s.broadcasts[packet] = session
		s.note(session, packet)
	}
}

func (s *survey) note(session int, packet int64) {
	if s.findings != nil {
		s.inSession[session] = append(s.inSession[session], packet)
	}
}

func (s *survey) sessionOver(session *report.Session) {
	s.place(session.ID, session.Findings, slices.Values(s.inSession[session.ID]))
	delete(s.inSession, session.ID)
}

func (s *survey) place(session int, findings []report.Finding, packets iter.Seq[int64]) {
	if len(findings) == 0 {
		return
	}
	search := placement.NewSearch(session, findings, 0)
	for packet := range packets {
		search.See(packet)
	}
	s.findings.Add(search, s.inCapture.has)
}

func (s *survey) describe(subject *filter.Subject) {
	session, packet := subject.Session, subject.At.Packet
	if s.broadcasts[packet] != 0 && s.isBroadcast(subject.Message) {
		session = s.broadcasts[packet]
	}
	subject.Number, subject.Report = 0, s.sessions[session]
	if subject.Report != nil {
		subject.Number = subject.Report.Number
	}
	subject.Findings = s.findings.Append(subject.Findings[:0], session, packet)
}

// packetSet has a bit for each packet number.
type packetSet []uint64

func (set *packetSet) add(packet int64) {
	for int64(len(*set)) <= packet/64 {
		*set = append(*set, 0)
	}
	(*set)[packet/64] |= 1 << (packet % 64)
}

func (set packetSet) has(packet int64) bool {
	return packet/64 < int64(len(set)) && set[packet/64]>>(packet%64)&1 != 0
}

func (set packetSet) all(yield func(int64) bool) {
	for packet := range int64(len(set)) * 64 {
		if set.has(packet) && !yield(packet) {
			return
		}
	}
}
