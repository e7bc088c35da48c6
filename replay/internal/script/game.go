// Package script plays the recorded clients of any game against a server, and
// compares its answers with the recorded ones.
//
// A [Game] writes a script with a [Builder]: steps that send, wait and expect. The
// engine takes the steps in order, on a virtual network or on sockets.
package script

import (
	"net/netip"
	"slices"

	"playtap/dissector/field"
	"playtap/dissector/report"
	"playtap/replay/machine"
)

// Game is the part of a replay that depends on the protocol.
type Game interface {
	Traits() Traits
	// Obstacle says why a session cannot be replayed, or is empty. It is asked only
	// about sessions that the capture holds whole.
	Obstacle(*Member, *Options) string
	// Script adds the steps for the sessions of one server, and returns the way to
	// make the built-in one.
	Script(*Builder) NewServer
}

// Traits are what a replay must know of a game before any script is written. Only
// Protocols and Layouts are required.
type Traits struct {
	Protocols []report.Protocol
	Layouts   []*field.Layout
	// DerivedFields are compared, and can be ignored, although no message has them.
	DerivedFields []string
	// LeftOpen holds the fields in which correct servers differ, each with the name that ignores it.
	LeftOpen map[string]string
	// Faults are the findings that fail a target, although its answers match.
	Faults []Fault
	// ServerPerSession gives each session a server of its own. Otherwise those that
	// were recorded with one server are replayed together.
	ServerPerSession bool
	// Label adds to a session's outcome whatever tells it from the others.
	Label func(recorded *report.Session, outcome *Outcome)
	// Load may change a message's event as the capture is read. Its Data is copied
	// afterwards, so what Load takes away costs no memory.
	Load func(*Event)
}

// NewServer makes a built-in server. It is not called if there is a target, and is
// called again after an [ErrPortTaken].
type NewServer func(listen netip.AddrPort) Server

// Server is a built-in server.
type Server interface {
	machine.Machine
	// Address is where it listens, once it has started.
	Address() netip.AddrPort
}

// Games is a list of games.
type Games []Game

// Speaks reports whether one of the games has a protocol.
func (games Games) Speaks(protocol report.Protocol) bool {
	return slices.ContainsFunc(games, func(game Game) bool { return slices.Contains(game.Traits().Protocols, protocol) })
}

// Fields lists the names under which a difference can be reported.
func (games Games) Fields() []string {
	names := []string{"time"}
	for _, game := range games {
		traits := game.Traits()
		names = append(names, traits.DerivedFields...)
		for _, fault := range traits.Faults {
			names = append(names, string(fault.Code))
		}
		for _, layout := range traits.Layouts {
			for spec := range layout.Specs() {
				if spec.Size != 0 && spec.Kind != field.Leftover {
					names = append(names, layout.Prefix+"."+spec.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LeftOpen is the name that ignores a field in which correct servers differ, or else empty.
func (games Games) LeftOpen(fieldName string) string {
	for _, game := range games {
		if ignore := game.Traits().LeftOpen[fieldName]; ignore != "" {
			return ignore
		}
	}
	return ""
}

// knownGame has the traits at hand, since they are needed for every message. The
// zero value stands for a protocol that no game speaks.
type knownGame struct {
	Game
	traits Traits
}

func (games Games) byProtocol() map[report.Protocol]knownGame {
	known := map[report.Protocol]knownGame{}
	for _, game := range games {
		traits := game.Traits()
		for _, protocol := range traits.Protocols {
			known[protocol] = knownGame{game, traits}
		}
	}
	return known
}
