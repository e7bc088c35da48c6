package engine

import (
	"time"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// NoPlayer stands in a Message for a player that is unknown or does not apply.
const NoPlayer = -1

// Message is one decoded message of any game.
type Message struct {
	// At is the packet that completed the message.
	At capture.Moment
	// Session is the session's ID. It is 0 for a search that no server has answered
	// before, since a broadcast belongs to whichever server replies.
	Session  int
	Protocol report.Protocol
	Flow     capture.Flow
	TCP      bool
	// FromServer is false for a client's messages and for peer datagrams.
	FromServer bool

	Layout *field.Layout // has the message's name, and reads its fields from Data
	Data   []byte
	Spans  []Span // where Data came from, in order

	// Request is the packet of the request that the message answers, or 0, and
	// Elapsed the time since then.
	Request int64
	Elapsed time.Duration

	// From and To are player ids, in a game that has them. A server is NoPlayer.
	From, To int
	// Frame is a peer datagram's first frame, unwrapped, and Skipped the number
	// of rounds that are missing on its link just before it.
	Frame   int64
	Skipped int
}

// Peer reports whether the message goes straight from one player to another.
func (m *Message) Peer() bool { return m.From != NoPlayer && m.To != NoPlayer }

// Span is a run of a message's bytes within one packet.
type Span struct {
	Packet int64
	// Offset is the place in the packet's data, and Position that in the
	// uncompressed input. Both are -1 for bytes from IP fragments.
	Position       int64
	Offset, Length int32
}

// Connection is the opening or closing of a session's TCP connection.
type Connection struct {
	At      capture.Moment
	Session int
	Flow    capture.Flow // from the client to the server
	// Closed is false for the opening, which is reported only if it was captured.
	Closed, ByServer bool
}

func spanOf(chunk *capture.Chunk) Span {
	return Span{Packet: chunk.Packet, Position: chunk.Position, Offset: chunk.Offset, Length: int32(len(chunk.Data))}
}

// NewMessage starts a message of a session, for Emit.
func NewMessage(session *track.Session, flow capture.Flow, layout *field.Layout) Message {
	return Message{Session: session.ID, Protocol: session.Protocol, Flow: flow, Layout: layout, From: NoPlayer, To: NoPlayer}
}
