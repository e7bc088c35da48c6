package games

import (
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Sessions is what a game tells of its sessions.
type Sessions interface {
	// Traits is what holds for all of them. Callers do not change it.
	Traits() *describe.Traits
	// Describe describes one of them.
	Describe(s *report.Session) describe.Session
	// Sample says what a message adds to its session's timeline. Only for Bytes may it
	// read the message's Data beyond its length, since the viewer loads no other.
	Sample(m *dissector.Message) describe.Sample
}

// Describe asks a session's game to describe it.
func Describe(s *report.Session) describe.Session { return Of(s.Protocol).Describe(s) }

// TraitsOf returns the traits of a session's game.
func TraitsOf(s *report.Session) *describe.Traits { return Of(s.Protocol).Traits() }

// SameRoster reports whether two sessions are clients that are shown together.
func SameRoster(a, b *report.Session) bool {
	if a.Server != b.Server {
		return false
	}
	traits := TraitsOf(a)
	return traits.Roster != nil && traits.Name == TraitsOf(b).Name
}

// AnyName names all games as alternatives, for saying that none was found.
func AnyName() string {
	var names []string
	for _, game := range all {
		names = append(names, game.Traits().Name)
	}
	return prose.Join(names, "or")
}
