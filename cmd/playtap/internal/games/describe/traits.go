package describe

import (
	"time"

	"playtap/dissector/report"
)

// Traits is what holds for all of a game's sessions. Only Name and Noun are needed.
type Traits struct {
	Name string
	Noun string // for one session, in lower case
	// MaxPlayers bounds the player ids. With 0, a session's timeline has one lane.
	MaxPlayers int
	// Roster is set if a session is one client, to be shown with the others of its
	// server. Such a session has no players. Without it, each session stands alone.
	Roster Roster
	// Marks are the kinds that the viewer's legend explains, beside findings.
	Marks []Kind
	// ReplyDeadline is the time that the protocol allows for answering a keepalive,
	// and SlowReply the time past which the viewer shows an answer in red. 0 is none.
	ReplyDeadline, SlowReply time.Duration
	// ClosingCodes are those of the findings that sum up a whole session. A live
	// capture prints them at its end, since they are not known before.
	ClosingCodes []report.Code
	// Examples are filters for the viewer's help.
	Examples Examples
}

// SessionName is the game's name with its noun.
func (t *Traits) SessionName() string { return t.Name + " " + t.Noun }

// ServerTitle heads the clients of one server.
func (t *Traits) ServerTitle(address string) string { return t.Name + " server " + address }

// Roster lists many clients in the same tables.
type Roster interface {
	// Clients has a row for each session. Each table is about one server, and its
	// title starts with the ServerTitle.
	Clients(sessions []*report.Session) []Table
	// Tables follow the clients. With all, they include those that few readers need.
	Tables(sessions []*report.Session, all bool) []Table
}

// Examples has a filter, or "", for each topic.
type Examples struct{ Compare, Search, Sets, Presence string }
