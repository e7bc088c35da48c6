package games

import "playtap/dissector/field"

// Dissectable is a game that has a part in the Wireshark plug-in.
type Dissectable interface {
	Game
	Dissector() Dissector
}

// Dissector is a script that finds a game's messages, and what it needs to know.
// The plug-in shows each message's fields by its layout.
type Dissector struct {
	// Script is Lua. It finds the rest of this in the table "game", and adds the
	// functions that the plug-in's traffic.lua lists.
	Script  string
	Layouts map[string]*field.Layout
	Numbers map[string]int64
	Lists   map[string][]string
	// NameField holds each message's name, in place of the layouts' field of that name.
	NameField string
}
