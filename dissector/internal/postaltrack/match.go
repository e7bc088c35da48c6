// Package postaltrack recognises POSTAL's traffic, and follows each match: its
// lobby, its roster, and the lockstep traffic between its players.
package postaltrack

import (
	"fmt"
	"time"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

const (
	// endedLinger keeps a match after its end, for stragglers.
	endedLinger = 30 * time.Second
	// rejoinWindow is how long after its last connection closed a started match
	// is still taken to be running.
	rejoinWindow = 5 * time.Second
)

type phase uint8

const (
	lobby    phase = iota
	loading        // from START_GAME, or the first READY_REALM of a later level
	playing        // also up to the halt frame after NEXT_REALM
	dropping       // from a DROPPED in game to the next START_REALM
	aborted
)

// Match is the state of one match.
type Match struct {
	track.Session
	// Server is the host's TCP endpoint. It is zero while only peer datagrams
	// have been seen.
	Server capture.Endpoint
	Base   uint16 // the base port
	// OnAddress is called when a player's UDP endpoint becomes known.
	OnAddress func(capture.Endpoint)

	phase      phase
	ending     report.Ending
	abortedAt  int64 // the packet
	hostName   string
	hostToken  *uint32
	conns      []*Conn // the open ones
	hadConn    bool
	sawRestart bool // datagrams showed a START_REALM
	hostGone   bool // it closed the last player's connection with no abort

	controls         [postal.Rand + 1]int // index 0 counts invalid types
	browses, replies int
	inputs, requests int
	malformed        int         // datagrams with no valid header
	variants         players.Set // their datagrams have another layout
	roster           roster
	course           course
	chat             chat
	cheats           []report.Cheat
	histories        [postal.MaxPlayers]*history
	peers            players.Set // seen at either end of a datagram
	plays            []*play     // one for each capture
	panel            *blame.Panel
	captures         captures
	host             *engine.Host
	beat             *beat // nil unless someone listens
	onPulse          func(session int, pulse *report.Pulse)
}

// New starts tracking at the match's first packet.
func New(host *engine.Host, common track.Session, base uint16) *Match {
	m := &Match{Session: common, Base: base, host: host}
	m.roster.host = -1
	m.panel = blame.NewPanel(lobbyFacts{m})
	if !host.Merged() {
		m.playOf(0)
	}
	m.Timer.Fire = m.tick
	m.schedule()
	return m
}

// Midstream says that the match was under way when the capture started.
func (m *Match) Midstream(inGame bool) {
	if !m.Has(report.CaptureMidstream) {
		m.Raise(report.CaptureMidstream, 0, m.First, "The capture does not show the players joining, so some names and settings may be unknown")
	}
	if inGame && m.phase == lobby {
		m.phase = playing
		for _, p := range m.running() {
			p.watch.Play(m.Env.Now.Clock)
		}
		m.startBeat()
	}
}

// explainMidstream says so where it is a filter, and not a late start, that hides the
// lobby. Only the end of the capture can show that no connection ever spoke.
func (m *Match) explainMidstream(findings []report.Finding) {
	for i := range findings {
		if f := &findings[i]; f.Code == report.CaptureMidstream && !m.hadConn && m.sawRestart {
			f.Text = "The capture lacks the match's control connections, so names, settings, chat, drops and level changes are unknown"
			f.Advice = fmt.Sprintf("Capture TCP port %d too, from before anyone connects", m.Base)
		}
	}
}

// Over reports whether a new connection to the server belongs to another match.
func (m *Match) Over(now track.Event) bool {
	return m.phase == aborted || m.hostGone || m.phase != lobby && m.hadConn && len(m.conns) == 0 && now.Past(m.Last.Clock+rejoinWindow)
}

// AbortedAfter reports whether the match ran on to an abort after that moment.
func (m *Match) AbortedAfter(at capture.Moment) bool { return m.abortedAt > at.Packet }

// Playing reports whether peer datagrams have been seen just now.
func (m *Match) Playing(now track.Event) bool {
	return m.peers != 0 && !now.Past(m.Last.Clock+rejoinWindow)
}

// InLobby reports whether the host should be answering browsers.
func (m *Match) InLobby() bool { return m.phase == lobby }

// SameHost reports whether a BROWSE_REPLY comes from this match's host, and not
// from one that has started afresh.
func (m *Match) SameHost(reply *postal.Discovery, now track.Event) bool {
	return !m.Over(now) && (m.hostToken == nil || *m.hostToken == reply.HostToken)
}

// HostName is the name in the host's BROWSE_REPLY, or "".
func (m *Match) HostName() string { return m.hostName }

// Browse counts BROWSE datagrams, the first of them at that moment.
func (m *Match) Browse(count, size int, at capture.Moment) {
	m.Touch(&at)
	m.browses += count
	m.Bytes += int64(count * size)
}

// BrowseReply takes the host's answer.
func (m *Match) BrowseReply(reply *postal.Discovery, size int, at capture.Moment) {
	m.Touch(&at)
	m.replies++
	m.Bytes += int64(size)
	m.hostName, m.hostToken = reply.HostName, new(reply.HostToken)
}

func (m *Match) tick(event track.Event) {
	m.Enter(event)
	for _, conn := range m.conns {
		conn.expire()
		conn.expireDuties()
	}
	m.expireDrop()
	m.expireLevel()
	m.expirePlay()
	m.announceStall()
	if m.Env.Past(m.endDeadline()) {
		m.OnDone()
	} else {
		m.schedule()
	}
}

func (m *Match) schedule() {
	deadline := min(m.endDeadline(), m.dropDeadline(), m.levelDeadline(), m.playDeadline(), m.stallDeadline())
	for _, conn := range m.conns {
		deadline = min(deadline, conn.deadline(), conn.dutiesDeadline())
	}
	m.Env.Wake(&m.Timer, deadline)
}

func (m *Match) endDeadline() time.Duration {
	if m.phase == aborted || m.hadConn && len(m.conns) == 0 {
		return m.Last.Clock + endedLinger
	}
	return m.Last.Clock + track.IdleLimit
}

// Finish closes what is still open, when no more packets will come.
func (m *Match) Finish() {
	m.stopBeat()
	for _, p := range m.plays {
		p.finish()
	}
	for _, h := range m.histories {
		if h != nil {
			h.release()
		}
	}
	m.nameOwners()
}

// Report describes the match so far.
func (m *Match) Report() *report.Session {
	details := &report.Postal{HostName: m.hostName, Settings: m.course.settings, Levels: track.Listed(m.course.levels), Chat: track.Listed(m.chat.typed)}
	m.reportRoster(details)
	derived := m.reportPlay(details)
	derived = append(derived, m.reportBlame(details)...)

	out := m.Outline(derived...)
	out.Postal, out.Ended = details, m.ending
	m.explainMidstream(out.Findings)
	if m.Server != (capture.Endpoint{}) {
		out.Server = m.Server.String()
	}
	if out.Ended == "" && m.hadConn && len(m.conns) == 0 {
		out.Ended = report.EndClosed
	} else if out.Ended == "" {
		out.Ended = report.EndOpen
	}
	count := func(layout *field.Layout, n int) {
		if n > 0 {
			out.Messages[layout.Name] = n
		}
	}
	for kind, n := range m.controls {
		count(postal.Type(kind).Layout(), n)
	}
	count(malformedLayout, m.malformed)
	count(new(postal.Discovery).Layout(), m.browses)
	count((&postal.Discovery{Reply: true}).Layout(), m.replies)
	count(new(postal.PeerHeader).Layout(postal.Wide), m.inputs)
	count((&postal.PeerHeader{Request: true}).Layout(postal.Wide), m.requests)
	return out
}
