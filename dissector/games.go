// Package dissector finds OpenCity and POSTAL sessions in packets, decodes their
// messages and says what went wrong.
//
// Games are recognised by content, on any port. The analysis streams: it reads
// no clock but the capture's, and keeps no packet. [AnalyzeFile] does the whole
// job; [Options] has callbacks for those who want each message too.
package dissector

import (
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/opencitytrack"
	"playtap/dissector/internal/postaltrack"
)

// games lists the games, in the order in which new traffic is offered to them.
func games(host *engine.Host, options Options) []engine.Game {
	return []engine.Game{
		opencitytrack.NewGame(host, opencitytrack.Maps{OnMap: options.OnMap, OnRefused: options.OnMapRefused}),
		postaltrack.NewGame(host, options.OnPulse),
	}
}
