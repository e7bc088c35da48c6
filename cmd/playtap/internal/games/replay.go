package games

import (
	"slices"

	"playtap/dissector/report"
)

// replayTitler is a game whose replayed sessions have more to tell them apart
// than their protocol.
type replayTitler interface {
	replayTitle(protocol report.Protocol, client, hostName string) string
}

// ReplayTitle names a session in a replay's results, from what those hold of it.
func ReplayTitle(protocol report.Protocol, client, hostName string) string {
	for _, game := range all {
		titler, ok := game.(replayTitler)
		if ok && slices.Contains(game.Protocols(), protocol) {
			return titler.replayTitle(protocol, client, hostName)
		}
	}
	return string(protocol)
}
