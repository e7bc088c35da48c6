// Package games holds all that the commands know about each game. The packages
// that filter, word and draw sessions ask it, and name no game themselves.
package games

import (
	"slices"

	"playtap/dissector/report"
)

// Game is one game's messages and sessions, as the commands show them.
type Game interface {
	// Protocols are those under which the analyzer reports the game.
	Protocols() []report.Protocol
	Messages
	Sessions
}

// All returns every game.
func All() []Game { return all }

// Of returns the game that speaks a protocol. The analyzer's list of games and the
// one here must agree, and a test holds them to it.
func Of(protocol report.Protocol) Game {
	for _, game := range all {
		if slices.Contains(game.Protocols(), protocol) {
			return game
		}
	}
	panic("games: no game speaks " + protocol)
}
