package summary

import (
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

type (
	// Table is rows of text under headings.
	Table = describe.Table
	// Column is a table's heading.
	Column = describe.Column
)

// Time is a time in the capture, to the millisecond.
func Time(seconds *report.Seconds) string { return describe.Time(seconds) }

// Heading is a session's number and title.
func Heading(s *report.Session) string {
	return fmt.Sprintf("Session %d: %s", s.Number, games.Describe(s).Title())
}

// Facts sums up a session in a few sentences. The first gives its length and ending.
func Facts(s *report.Session) []string {
	d := games.Describe(s)
	length := prose.Count(s.MessageCount(), "message")
	if s.Duration != nil {
		length += " in " + prose.Seconds(*s.Duration)
	}
	return append([]string{length + "; " + d.Ending() + "."}, d.Facts()...)
}

// Details are the tables about one session that have rows.
func Details(s *report.Session) []Table {
	return slices.DeleteFunc(games.Describe(s).Tables(), func(t Table) bool { return len(t.Rows) == 0 })
}

// Overview has one row per session.
func Overview(sessions []*report.Session) Table {
	t := describe.NewTable("Sessions", describe.Numbers("#"), describe.Words("Game", "Who"), describe.Numbers("Messages"), describe.Words("Worst"))
	for _, s := range sessions {
		d := games.Describe(s)
		t.Add(fmt.Sprint(s.Number), d.Game(), d.Who(), prose.Number(s.MessageCount()), describe.Worst(s))
	}
	return t
}

// Group is the sessions of one game.
type Group struct {
	Traits   *describe.Traits
	Sessions []*report.Session
}

// ByGame has a group for each game that occurs, and keeps the order within each.
// Games whose sessions stand alone come first, as they do in the text report.
func ByGame(sessions []*report.Session) []Group {
	byName := map[string][]*report.Session{}
	for _, s := range sessions {
		name := games.TraitsOf(s).Name
		byName[name] = append(byName[name], s)
	}
	var standalone, rosters []Group
	for _, game := range games.All() {
		traits := game.Traits()
		group := Group{traits, byName[traits.Name]}
		switch {
		case len(group.Sessions) == 0:
		case traits.Roster == nil:
			standalone = append(standalone, group)
		default:
			rosters = append(rosters, group)
		}
	}
	return append(standalone, rosters...)
}
