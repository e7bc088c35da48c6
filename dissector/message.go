package dissector

import "playtap/dissector/internal/engine"

// NoPlayer stands in a Message for a player that is unknown or does not apply.
const NoPlayer = -1

// Message is one decoded message of any game. Its Layout has its name and reads
// its fields from its Data; `go doc playtap/dissector/internal/engine.Message`
// describes the rest.
type Message = engine.Message

// Span is a run of a message's bytes within one packet.
type Span = engine.Span

// Connection is the opening or closing of a session's TCP connection.
type Connection = engine.Connection
