package games

import (
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

var diceTraits = &describe.Traits{Name: "Dice", Noun: "session"}

func (diceGame) Traits() *describe.Traits { return diceTraits }

func (diceGame) Sample(*dissector.Message) describe.Sample { return describe.Sample{} }

func (diceGame) Describe(s *report.Session) describe.Session {
	return diceSession{describe.Plain{Traits: diceTraits, Session: s}}
}

type diceSession struct{ describe.Plain }

func (d diceSession) Facts() []string {
	return []string{prose.Count(d.Session.Messages["ROLL"], "roll") + "."}
}
