// Package describe is the vocabulary in which a game describes its sessions. The
// text report, the HTML page and the viewer show a description without knowing
// whose it is. Captured text in it is not escaped yet.
package describe

import (
	"cmp"

	"playtap/dissector/report"
)

// Session describes one session. It is made anew for each use, so it does its work
// only when asked. Embed [Plain], and write the methods that have more to say.
type Session interface {
	// Game names the game, with its variant if it has several.
	Game() string
	// Title names the session.
	Title() string
	// Who names the people or machines in it.
	Who() string
	// Ending says in a few words how it ended.
	Ending() string
	// Playing reports whether it has left its lobby, which a live capture announces.
	Playing() bool
	// Facts are sentences that follow the one on its length and its ending.
	Facts() []string
	// Tables give the details. Those without rows are not shown.
	Tables() []Table

	// Players each get a lane on the timeline.
	Players() []report.Player
	// Owner is who had an id at a packet, or nil if the game does not say.
	Owner(id int, packet int64) *report.Player
	// Subjects are the players on whose lanes a finding belongs. A mark there accuses,
	// so mere suspects are not among them.
	Subjects(f *report.Finding) []int
	// Label names a player, or with dissector.NoPlayer the session's own lane.
	Label(player int) string
	// Marks are its events. The timeline adds keepalives, chat and findings.
	Marks() []Mark

	// Keepalives sums up the probes of each party that sends any.
	Keepalives() []Keepalives
	// Links fill the matrix of loss between players.
	Links() []report.Link
	// Transfers are the maps that were sent.
	Transfers() []report.Transfer
	// Stalls rank the session among others, and place the timeline's cursor.
	Stalls() []report.Stall
	// Blame lists the faults that cost play time. The verdict leads with the costliest.
	Blame() []report.Blame
}

// Keepalives is one party's probes.
type Keepalives struct {
	Who string
	report.Keepalive
}

// Plain describes a session by the fields that all games have.
type Plain struct {
	Traits  *Traits
	Session *report.Session
}

func (p Plain) Game() string { return p.Traits.Name }

func (p Plain) Title() string {
	if p.Session.Server == "" {
		return p.Traits.SessionName()
	}
	return p.Traits.SessionName() + " on " + p.Session.Server
}

func (p Plain) Who() string { return p.Session.Server }

var endings = map[report.Ending]string{
	report.EndOpen:    "still open at the end",
	report.EndDropped: "dropped by the server",
	report.EndClosed:  "connections closed",
	report.EndHost:    "ended by the host",
	report.EndError:   "aborted for an error",
}

func (p Plain) Ending() string { return cmp.Or(endings[p.Session.Ended], string(p.Session.Ended)) }

func (p Plain) Tables() []Table { return []Table{Chat([]*report.Session{p.Session}, nil)} }

func (p Plain) Label(int) string { return p.Traits.Noun }

func (Plain) Owner(int, int64) *report.Player { return nil }

func (Plain) Subjects(f *report.Finding) []int { return f.Players.IDs() }

func (Plain) Playing() bool                { return false }
func (Plain) Facts() []string              { return nil }
func (Plain) Players() []report.Player     { return nil }
func (Plain) Marks() []Mark                { return nil }
func (Plain) Keepalives() []Keepalives     { return nil }
func (Plain) Links() []report.Link         { return nil }
func (Plain) Transfers() []report.Transfer { return nil }
func (Plain) Stalls() []report.Stall       { return nil }
func (Plain) Blame() []report.Blame        { return nil }
