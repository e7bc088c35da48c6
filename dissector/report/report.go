// Package report holds the result of an analysis as plain data, which is also
// its JSON form.
//
// What a capture cannot show is nil or absent, never 0.
package report

import (
	"cmp"
	"time"
)

// Schema is the version of the JSON form.
const Schema = 1

// Seconds is a time since the capture's first packet, or a duration.
type Seconds = float64

// Report describes one capture.
type Report struct {
	Schema   int        `json:"schema"`
	File     string     `json:"file,omitempty"`
	Packets  int64      `json:"packets"`
	Bytes    int64      `json:"bytes"`    // captured
	Start    *time.Time `json:"start"`    // of the first packet
	Duration *Seconds   `json:"duration"` // to the latest packet
	// Traffic counts packets by what they hold, game or not.
	Traffic []Traffic `json:"traffic"`
	// Contents lists the commonest protocols and ports, if no session was found.
	Contents []Content `json:"contents,omitempty"`
	// Captures lists the files of a merge, in the order given.
	Captures []Capture  `json:"captures,omitempty"`
	Findings []Finding  `json:"findings"` // about the capture itself
	Sessions []*Session `json:"sessions"` // in order of first packet
}

// Capture is one of several machines' captures that were merged.
type Capture struct {
	File string `json:"file"`
	// Player is the id of the player at whose machine it was taken, in the session
	// of which it holds most. Owner names that player, or else that end.
	Player *int   `json:"player,omitempty"`
	Owner  string `json:"owner,omitempty"`
	// ClockAhead is how far its clock is ahead of the first merged file's, if delay
	// is the same both ways. DriftPPM is what it gains, in parts per million.
	ClockAhead *Seconds `json:"clock_ahead"`
	DriftPPM   *float64 `json:"drift_ppm,omitempty"`
	// LeftOut says why it is not part of the merge.
	LeftOut string `json:"left_out,omitempty"`
}

// Traffic counts the packets of one kind, such as "TCP".
type Traffic struct {
	Kind    string `json:"kind"`
	Packets int64  `json:"packets"`
}

// Content counts the packets of one protocol or port, such as "WireGuard".
type Content struct {
	Name    string  `json:"name"`
	Packets int64   `json:"packets"`
	Share   float64 `json:"share"` // of all packets, from 0 to 1
	// Advice is set if a game may be hidden inside, and says how to capture it.
	Advice string `json:"advice,omitempty"`
}

// Protocol names a wire protocol.
type Protocol string

// The protocols.
const (
	ProtocolOpenCity Protocol = "opencity"
	ProtocolLegacy   Protocol = "opencity-legacy"
	ProtocolPostal   Protocol = "postal"
)

// Ending says how a session ended.
type Ending string

// The endings.
const (
	EndOpen         Ending = "open"         // still under way when the capture ends
	EndDisconnected Ending = "disconnected" // OpenCity: DNT
	EndRefused      Ending = "refused"      // OpenCity: NCK to the connection
	EndDropped      Ending = "dropped"      // OpenCity: a missed PON or a flood
	EndClosed       Ending = "closed"       // the connections closed without more
	EndHost         Ending = "host-ended"   // POSTAL: ABORT_GAME by the host's choice
	EndError        Ending = "error"        // POSTAL: ABORT_GAME for an error
)

// Session is one OpenCity client's conversation with a server, or one POSTAL
// match with all its players.
//
// Only its own game's part is set. The parts are embedded pointers, so a field of
// the other, such as s.Stalls on an OpenCity session, panics. Test the pointer
// first, or use [Session.AsOpenCity] and [Session.AsPostal].
type Session struct {
	Number int `json:"number"` // from 1, in order of first packet
	// ID is the number that the analyzer's callbacks use. It counts sessions as
	// they are recognised, which is nearly always the same order.
	ID          int            `json:"-"`
	Protocol    Protocol       `json:"protocol"`
	Server      string         `json:"server,omitempty"`
	FirstPacket int64          `json:"first_packet"`
	LastPacket  int64          `json:"last_packet"`
	Time        *Seconds       `json:"time"`
	Duration    *Seconds       `json:"duration"`
	Bytes       int64          `json:"bytes"` // of its messages
	Ended       Ending         `json:"ended"`
	Messages    map[string]int `json:"messages"` // by type
	*OpenCity
	*Postal
	ChatLines []ChatLine `json:"chat_lines"`
	Findings  []Finding  `json:"findings"`
}

// ChatLine is one line as it was typed, however many copies were passed on.
type ChatLine struct {
	Packet  int64    `json:"packet"`
	Time    *Seconds `json:"time"`
	Speaker string   `json:"speaker,omitempty"` // a name, or an OpenCity client's address
	To      string   `json:"to,omitempty"`      // absent when it went to everyone
	Text    string   `json:"text"`
}

// Keepalive sums up probes and their answers: PIN and PON, or PING and its echo.
type Keepalive struct {
	Pings     int      `json:"pings"`
	Answered  int      `json:"answered"` // late answers included
	MaxRTTMS  *float64 `json:"max_rtt_ms,omitempty"`
	MeanRTTMS *float64 `json:"mean_rtt_ms,omitempty"`
}

// MessageCount is the number of messages of all types.
func (s *Session) MessageCount() (total int) {
	for _, count := range s.Messages {
		total += count
	}
	return total
}

// CompareSessions orders sessions as a report lists and numbers them.
func CompareSessions(a, b *Session) int {
	return cmp.Or(cmp.Compare(a.FirstPacket, b.FirstPacket), cmp.Compare(a.ID, b.ID))
}

// Worst is the highest severity among the session's findings, or 0.
func (s *Session) Worst() Severity { return worst(s.Findings) }

// Worst is the highest severity of any finding, or 0.
func (r *Report) Worst() Severity {
	severity := worst(r.Findings)
	for _, session := range r.Sessions {
		severity = max(severity, session.Worst())
	}
	return severity
}

func worst(findings []Finding) (severity Severity) {
	for _, finding := range findings {
		severity = max(severity, finding.Severity)
	}
	return severity
}
