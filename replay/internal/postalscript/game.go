// Package postalscript turns a POSTAL match into a script.
//
// The writer goes through the events. It leaves connections and stand-ins to
// seating, the host's decisions to operator, departures to drops, and the frames of
// the host's player to pacer. They share the match and the recorded serverState.
// During the run, each guest plays a control connection, and peers the datagrams.
package postalscript

import (
	"net/netip"

	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
)

// Game implements script.Game.
type Game struct{ Settings Settings }

// Settings override the built-in host's. Zero values leave them as recorded.
type Settings struct{ HostName string }

// Traits implements script.Game.
func (Game) Traits() script.Traits {
	return script.Traits{
		Protocols:        []report.Protocol{report.ProtocolPostal},
		Layouts:          postal.Layouts(),
		ServerPerSession: true,
		Faults: []script.Fault{
			{Code: report.ProtocolMalformed},
			{Code: report.ProtocolVariant},
			{Code: report.InputConflict},
			{Code: report.InputCheat},
			{Code: report.LockstepAhead, Lapse: true},
			{Code: report.ProtocolUnknownCommand, Overlaps: true},
		},
		Label: func(recorded *report.Session, outcome *script.Outcome) { outcome.HostName = recorded.HostName },
		Load:  func(e *script.Event) { e.Broadcast = e.Name() == "BROWSE" },
	}
}

// Obstacle implements script.Game.
func (Game) Obstacle(m *script.Member, options *script.Options) string {
	switch {
	case options.Targeted() && !options.Target.Addr().Is4():
		return "POSTAL speaks only IPv4, and the target's address is IPv6"
	case !netip.MustParseAddrPort(m.Server).Addr().Is4():
		return "it is on IPv6, and POSTAL speaks only IPv4"
	}
	return ""
}

// Script implements script.Game.
func (g Game) Script(b *script.Builder) script.NewServer {
	w := newWriter(newMatch(b, g.Settings))
	w.write(script.Serialise(b.Group.Events))
	b.OnStart = w.peers.reserve
	return w.newServer
}
