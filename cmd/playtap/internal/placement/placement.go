// Package placement decides which message shows each finding.
//
// A finding is at its packet's messages or signal, even if those are another session's.
// Where the packet has neither, it goes to its session's last message before that, or else to the first. For a
// finding about the capture, the messages of all sessions count.
package placement

import (
	"math"
	"slices"

	"playtap/dissector/report"
)

// Capture stands for a session's ID in the findings about the capture itself.
const Capture = 0

// noPacket is no packet's number, since they count from 1.
const noPacket = 0

// Search looks for the messages that show one session's findings. Its size depends
// on the findings alone, however many messages it sees.
type Search struct {
	session  int
	findings []*report.Finding
	// limits are the findings' packets, in order. They divide the messages into runs,
	// and latest has the last message of the run that ends with each.
	limits, latest []int64
	first          int64 // of all messages
	run            int   // of the message seen last
}

// NewSearch starts on a session's findings, less those before the packet since.
func NewSearch(session int, findings []report.Finding, since int64) *Search {
	s := &Search{session: session, first: math.MaxInt64}
	for i, finding := range findings {
		if finding.Packet != noPacket && finding.Packet >= since {
			s.findings = append(s.findings, &findings[i])
			s.limits = append(s.limits, finding.Packet)
		}
	}
	// The messages after the last finding are a run too.
	s.limits = append(s.limits, math.MaxInt64)
	slices.Sort(s.limits)
	s.latest = make([]int64, len(s.limits))
	return s
}

// See takes the packet of one of the session's messages, in any order.
func (s *Search) See(packet int64) {
	// Messages come nearly in order, so most are in the same run as the last.
	if packet > s.limits[s.run] || s.run > 0 && packet <= s.limits[s.run-1] {
		s.run, _ = slices.BinarySearch(s.limits, packet)
	}
	s.latest[s.run] = max(s.latest[s.run], packet)
	s.first = min(s.first, packet)
}

// Place is a packet's messages in one session, or for Capture in any.
type Place struct {
	Session int
	Packet  int64
}

// Table has the findings at each place.
type Table map[Place][]*report.Finding

// Add enters the findings of a search that has seen all its messages. isListed says
// whether a packet has a message in any session or none.
func (t Table) Add(s *Search, isListed func(packet int64) bool) {
	// A run without messages takes the last message before it, or else the first.
	shown := s.first
	for run, packet := range s.latest {
		shown = max(shown, packet)
		s.latest[run] = shown
	}
	for _, finding := range s.findings {
		run, _ := slices.BinarySearch(s.limits, finding.Packet)
		at := Place{s.session, s.latest[run]}
		if at.Packet != finding.Packet && isListed(finding.Packet) {
			at = Place{Capture, finding.Packet}
		} else if s.first == math.MaxInt64 {
			continue // there is no message to show it
		}
		t[at] = append(t[at], finding)
	}
}

// Append appends the findings at a message: its session's, then the capture's.
func (t Table) Append(out []*report.Finding, session int, packet int64) []*report.Finding {
	if session != Capture {
		out = append(out, t[Place{session, packet}]...)
	}
	return append(out, t[Place{Capture, packet}]...)
}
