package games

import (
	"playtap/dissector/dice"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

type diceGame struct{ plainMessages }

func (diceGame) Protocols() []report.Protocol { return []report.Protocol{dice.Protocol} }
func (diceGame) Layouts() []*field.Layout     { return dice.Layouts() }
