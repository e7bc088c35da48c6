package games

import "playtap/dissector/report"

// all is the list of games.
var all = []Game{
	openCity{},
	postalGame{},
}

type openCity struct{}

func (openCity) Protocols() []report.Protocol {
	return []report.Protocol{report.ProtocolOpenCity, report.ProtocolLegacy}
}

type postalGame struct{}

func (postalGame) Protocols() []report.Protocol { return []report.Protocol{report.ProtocolPostal} }
