package games

import (
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

var openCityTraits = &describe.Traits{
	Name:          "OpenCity",
	Noun:          "session",
	Roster:        openCityRoster{},
	Marks:         []describe.Kind{describe.Transfer, describe.Keepalive, describe.ChatLine, describe.Drop},
	ReplyDeadline: opencity.ReplyDeadline,
	SlowReply:     opencity.ReplyDeadline,
	Examples:      describe.Examples{Sets: `message in {PIN PON} and not ip.addr == 10.0.0.0/8`},
}

func (openCity) Traits() *describe.Traits { return openCityTraits }

func (openCity) Describe(s *report.Session) describe.Session {
	return openCitySession{describe.Plain{Traits: openCityTraits, Session: s}}
}

// openCitySession describes one client's conversation with a server.
type openCitySession struct{ describe.Plain }

func (d openCitySession) Game() string {
	if d.Session.Protocol == report.ProtocolLegacy {
		return d.Traits.Name + " (legacy)"
	}
	return d.Traits.Name
}

func (d openCitySession) Title() string {
	return fmt.Sprintf("%s client %s, server %s", d.Game(), d.Session.Client, d.Session.Server)
}

func (d openCitySession) Who() string { return d.Session.Client + " to " + d.Session.Server }

func (d openCitySession) Label(int) string { return d.Session.Client }

func (d openCitySession) Ending() string {
	if d.Session.Ended == report.EndDisconnected {
		return "left with DNT"
	}
	return d.Plain.Ending()
}

func (d openCitySession) Facts() []string {
	s := d.Session
	format := openCityDialect(s)
	if s.Version != "" {
		format += ", version " + s.Version
	}
	facts := []string{format + "."}
	k := s.Keepalive
	if k.Pings == 0 {
		return facts
	}
	answers := fmt.Sprintf("%d of %s answered", k.Answered, prose.Count(k.Pings, "PIN"))
	if k.MaxRTTMS != nil {
		answers += "; the slowest took " + describe.Milliseconds(k.MaxRTTMS)
	}
	return append(facts, answers+".")
}

// openCityDialect says how a session's frames are sent.
func openCityDialect(s *report.Session) string {
	parts := []string{strings.ToUpper(s.Transport)}
	if s.Protocol == report.ProtocolLegacy {
		parts = append(parts, "the shipped game's format")
	}
	if s.ByteOrder != "" {
		parts = append(parts, s.ByteOrder+"-endian")
	}
	if s.Framing != "" {
		parts = append(parts, s.Framing)
	}
	return strings.Join(parts, ", ")
}

func (d openCitySession) Tables() []describe.Table {
	return openCityRoster{}.Tables([]*report.Session{d.Session}, false)
}

func (d openCitySession) Keepalives() []describe.Keepalives {
	return []describe.Keepalives{{Who: d.Session.Client, Keepalive: d.Session.Keepalive}}
}

func (d openCitySession) Transfers() []report.Transfer { return d.Session.Transfers }
