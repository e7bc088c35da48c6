package track

import (
	"fmt"
	"slices"

	"playtap/capture"
	"playtap/dissector/report"
)

// Limits on what is kept per session. docs/limits.md states them.
const (
	MaxFindings  = 200
	MaxChatLines = 10_000
	MaxEvents    = 1000 // each of transfers, players, levels, drops, stalls and cheats
)

// Limit tells apart the limits that can each give a capture.limit finding.
type Limit = uint64

// The limits.
const (
	LimitFindings Limit = iota
	LimitChat
	LimitTransfers
	LimitMap
	LimitMapsUnderWay
	LimitPlayers
	LimitLevels
	LimitDrops
	LimitCheats
	LimitSessions
	LimitFlows
	LimitReassembly
	LimitFragments
	LimitSuspects
	LimitHosts
	LimitKeepalives
)

// Findings collects the findings of a session, or of the capture itself.
// Repeats with the same code and subject fold into the first.
type Findings struct {
	Env      Env
	ID       int // of the session, or 0
	Protocol report.Protocol

	entries []entry
}

type entry struct {
	subject uint64
	report.Finding
}

// Raise records a finding, or counts a repeat.
func (f *Findings) Raise(code report.Code, subject uint64, at capture.Moment, format string, args ...any) {
	f.RaiseAbout(0, code, subject, at, format, args...)
}

// RaiseAbout is Raise for a finding about some players.
func (f *Findings) RaiseAbout(players report.PlayerSet, code report.Code, subject uint64, at capture.Moment, format string, args ...any) {
	if f.Repeat(code, subject) {
		return
	}
	// The first of each code is always kept, so that no kind of fault is hidden.
	if len(f.entries) >= MaxFindings && code != report.CaptureLimit && f.Has(code) {
		f.Limit(LimitFindings, at, MaxFindings, "findings")
		return
	}
	finding := f.New(code, at, fmt.Sprintf(format, args...))
	finding.Players = players
	f.entries = append(f.entries, entry{subject, finding})
	f.Announce(finding)
}

// Repeat counts a finding again if it has been raised. It lets a hot path skip
// the cost of Raise's arguments.
func (f *Findings) Repeat(code report.Code, subject uint64) bool {
	index := f.index(code, subject)
	if index >= 0 {
		f.entries[index].Count++
	}
	return index >= 0
}

// Advise replaces a finding's advice, where its code alone does not tell what to do.
func (f *Findings) Advise(code report.Code, subject uint64, advice string) {
	if index := f.index(code, subject); index >= 0 {
		f.entries[index].Advice = advice
	}
}

// Retract takes back one occurrence that later packets disproved.
func (f *Findings) Retract(code report.Code, subject uint64) {
	if index := f.index(code, subject); index >= 0 {
		f.entries[index].Count--
		if f.entries[index].Count == 0 {
			f.entries = slices.Delete(f.entries, index, index+1)
		}
	}
}

// Withdraw takes back a finding with all its repeats.
func (f *Findings) Withdraw(code report.Code, subject uint64) {
	if index := f.index(code, subject); index >= 0 {
		f.entries = slices.Delete(f.entries, index, index+1)
	}
}

// Has reports whether a finding with the code stands.
func (f *Findings) Has(code report.Code) bool {
	return slices.ContainsFunc(f.entries, func(e entry) bool { return e.Code == code })
}

// Limit says that a session had more of something than is kept.
func (f *Findings) Limit(limit Limit, at capture.Moment, kept int, what string) {
	f.Raise(report.CaptureLimit, limit, at, "Only the first %d %s of this session are listed", kept, what)
}

// New makes a finding without recording it.
func (f *Findings) New(code report.Code, at capture.Moment, text string) report.Finding {
	return report.Finding{
		Code: code, Severity: code.Severity(f.Protocol), Packet: at.Packet, Time: TimeOf(at),
		Text: text, Count: 1, Advice: advice[code],
	}
}

// Announce tells a live listener of a finding without recording it.
func (f *Findings) Announce(finding report.Finding) {
	f.Env.Announce(f.ID, finding)
}

// List returns the recorded findings and extra, in packet order.
func (f *Findings) List(extra ...report.Finding) []report.Finding {
	list := make([]report.Finding, 0, len(f.entries)+len(extra))
	for _, e := range f.entries {
		list = append(list, e.Finding)
	}
	list = append(list, extra...)
	slices.SortStableFunc(list, ComparePackets)
	return list
}

func (f *Findings) index(code report.Code, subject uint64) int {
	for i := range f.entries {
		if f.entries[i].subject == subject && f.entries[i].Code == code {
			return i
		}
	}
	return -1
}
