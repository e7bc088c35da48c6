package games

import (
	"fmt"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

var postalTraits = &describe.Traits{
	Name:       "POSTAL",
	Noun:       "match",
	MaxPlayers: postal.MaxPlayers,
	Marks:      []describe.Kind{describe.Stall, describe.Waiting, describe.Level, describe.Keepalive, describe.ChatLine, describe.Drop},
	// The game sets no deadline for a PING's echo. This is far past any playable round trip.
	SlowReply:    2 * time.Second,
	ClosingCodes: []report.Code{report.SequenceLoss, report.BandwidthExceeded},
	Examples: describe.Examples{
		Compare:  `postal.from == 2 && time > 3.5`,
		Search:   `postal.text contains "lag" or postal.name matches "^H"`,
		Presence: `finding || postal.missing_rounds`,
	},
}

func (postalGame) Traits() *describe.Traits { return postalTraits }

func (postalGame) Describe(s *report.Session) describe.Session {
	return postalSession{describe.Plain{Traits: postalTraits, Session: s}}
}

// postalSession describes one match with all its players.
type postalSession struct{ describe.Plain }

func (d postalSession) Title() string {
	title := d.Traits.SessionName()
	if d.Session.HostName != "" {
		title += ` "` + d.Session.HostName + `"`
	}
	if d.Session.Server != "" {
		title += " on " + d.Session.Server
	}
	return title
}

func (d postalSession) Who() string {
	s := d.Session
	var names []string
	for i := range s.Players {
		names = append(names, s.Players[i].Label())
	}
	switch {
	case s.HostName == "":
		return prose.List(names)
	case len(names) == 0:
		return s.HostName
	}
	return s.HostName + ": " + prose.List(names)
}

// Playing goes by the lag, which only START_GAME carries.
func (d postalSession) Playing() bool {
	return d.Session.Settings != nil && d.Session.Settings.Lag != nil
}

func (d postalSession) Facts() (facts []string) {
	if d.Session.Settings != nil {
		facts = append(facts, d.settingsFact())
	}
	if d.Session.LastFrame != nil {
		facts = append(facts, d.playFact())
	}
	for _, k := range d.Keepalives() {
		facts = append(facts, fmt.Sprintf("%s: %d of %s echoed, the slowest in %s.",
			k.Who, k.Answered, prose.Count(k.Pings, "PING"), describe.Milliseconds(k.MaxRTTMS)))
	}
	return facts
}

func (d postalSession) settingsFact() string {
	settings := d.Session.Settings
	level := fmt.Sprint("Level ", settings.Level)
	if settings.LevelName != "" {
		level = `Level "` + settings.LevelName + `"`
	}
	parts := []string{level, fmt.Sprint("difficulty ", settings.Difficulty)}
	if settings.KillLimit > 0 {
		parts = append(parts, fmt.Sprint("kill limit ", settings.KillLimit))
	}
	if settings.TimeLimit > 0 {
		parts = append(parts, fmt.Sprintf("time limit %d min", settings.TimeLimit))
	}
	if settings.Lag != nil {
		parts = append(parts, fmt.Sprint("lag ", *settings.Lag))
	}
	return strings.Join(parts, ", ") + "."
}

func (d postalSession) playFact() string {
	s := d.Session
	played := fmt.Sprint("Played to frame ", *s.LastFrame)
	if len(s.Levels) > 1 {
		played += " over " + prose.Count(len(s.Levels), "level")
	}
	if s.FrameRate != nil {
		played += fmt.Sprintf(" at %.1f frames/s", *s.FrameRate)
	}
	if s.InputBits != 0 {
		played += fmt.Sprintf(" with %d-bit inputs", s.InputBits)
	}
	return played + "."
}

func (d postalSession) Label(player int) string {
	if player == dissector.NoPlayer {
		return d.Traits.Noun
	}
	return d.Session.PlayerLabel(player)
}

func (d postalSession) Keepalives() (all []describe.Keepalives) {
	for _, p := range d.Session.Players {
		if p.Ping != nil {
			all = append(all, describe.Keepalives{Who: p.Label(), Keepalive: *p.Ping})
		}
	}
	return all
}

func (d postalSession) Players() []report.Player { return d.Session.Players }
func (d postalSession) Links() []report.Link     { return d.Session.Links }
func (d postalSession) Stalls() []report.Stall   { return d.Session.Stalls }
func (d postalSession) Blame() []report.Blame    { return d.Session.Blame }
