package main

import (
	"context"
	"math/bits"
	"slices"

	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/input"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// survey is what only a whole pass can tell about a message: its session's number
// and its findings. Sessions go by the analyzer's ID, which is the same in each pass.
type survey struct {
	numbers    map[int]int
	broadcasts map[int64]int                 // the session of each, by packet
	classes    map[*field.Layout]games.Class // saves asking for each message
	findings   map[place][]*report.Finding

	// The packets that hold messages, if findings are to be placed.
	inSession map[int][]int64 // until the session is over
	inCapture packetSet
}

// place is a packet's messages of one session, or of any if that is 0.
type place struct {
	session int
	packet  int64
}

func surveyCapture(ctx context.Context, from input.Capture, withFindings bool) (*survey, error) {
	s := &survey{numbers: map[int]int{}, broadcasts: map[int64]int{}, classes: map[*field.Layout]games.Class{}}
	options := dissector.Options{OnMessage: s.addMessage, OnPacket: s.claim}
	if withFindings {
		s.findings, s.inSession, options.OnSession = map[place][]*report.Finding{}, map[int][]int64{}, s.placeFindings
	}
	result, err := from.Analyze(ctx, input.Pass{Options: options, NoWarnings: true})
	if err != nil {
		return nil, err
	}
	for _, session := range result.Sessions {
		s.numbers[session.ID] = session.Number
	}
	for i, finding := range result.Findings {
		if packet, ok := s.inCapture.nearest(finding.Packet); ok && finding.Packet != 0 {
			s.attach(place{0, packet}, &result.Findings[i])
		}
	}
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

// placeFindings puts each finding at its packet's message. If that has none, as a
// FIN has not, it goes to the session's last message before it, or else its first.
func (s *survey) placeFindings(session *report.Session) {
	packets := s.inSession[session.ID]
	delete(s.inSession, session.ID)
	if len(packets) == 0 || len(session.Findings) == 0 {
		return
	}
	slices.Sort(packets)
	for i, finding := range session.Findings {
		if finding.Packet != 0 {
			after, _ := slices.BinarySearch(packets, finding.Packet+1)
			s.attach(place{session.ID, packets[max(after-1, 0)]}, &session.Findings[i])
		}
	}
}

func (s *survey) attach(at place, finding *report.Finding) {
	s.findings[at] = append(s.findings[at], finding)
}

func (s *survey) describe(subject *filter.Subject) {
	session, packet := subject.Session, subject.At.Packet
	if s.broadcasts[packet] != 0 && s.isBroadcast(subject.Message) {
		session = s.broadcasts[packet]
	}
	subject.Number, subject.Findings = s.numbers[session], s.findings[place{session, packet}]
	if general := s.findings[place{0, packet}]; general != nil && session != 0 {
		subject.Findings = slices.Concat(subject.Findings, general)
	}
}

// packetSet has a bit for each packet number.
type packetSet []uint64

func (set *packetSet) add(packet int64) {
	for int64(len(*set)) <= packet/64 {
		*set = append(*set, 0)
	}
	(*set)[packet/64] |= 1 << (packet % 64)
}

// nearest is the last member up to packet, or else the first of all.
func (set packetSet) nearest(packet int64) (int64, bool) {
	for at := min(packet, int64(len(set))*64-1); at >= 0; at-- {
		if set[at/64]>>(at%64)&1 != 0 {
			return at, true
		}
	}
	for i, word := range set {
		if word != 0 {
			return int64(i)*64 + int64(bits.TrailingZeros64(word)), true
		}
	}
	return 0, false
}
