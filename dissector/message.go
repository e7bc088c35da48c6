package dissector

import (
	"time"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/engine"
	"playtap/dissector/report"
)

// NoPlayer stands in a Message for a player that is unknown or does not apply.
const NoPlayer = engine.NoPlayer

// NoDelta stands in a Message for a Delta that is unknown.
const NoDelta = engine.NoDelta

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

	// Journey says, in merged captures, where the packet At was seen. It may be nil.
	Journey *capture.Journey

	// Start is the Unix time in nanoseconds that At.Time counts from, and Delta the time
	// from the capture's previous packet, of whatever kind, to the packet At.
	Start int64
	Delta time.Duration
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

// publishMessages turns the engine's messages into the public form, which it reuses.
func publishMessages(listener func(*Message)) func(*engine.Message) {
	if listener == nil {
		return nil
	}
	var out Message
	return func(m *engine.Message) {
		spans := out.Spans[:0]
		for _, span := range m.Spans {
			spans = append(spans, Span(span))
		}
		out = Message{
			At: m.At, Session: m.Session, Protocol: m.Protocol, Flow: m.Flow, TCP: m.TCP, FromServer: m.FromServer,
			Layout: m.Layout, Data: m.Data, Spans: spans, Request: m.Request, Elapsed: m.Elapsed,
			From: m.From, To: m.To, Frame: m.Frame, Skipped: m.Skipped, Journey: m.Journey, Start: m.Start, Delta: m.Delta,
		}
		listener(&out)
	}
}

func publishConnections(listener func(Connection)) func(engine.Connection) {
	if listener == nil {
		return nil
	}
	return func(c engine.Connection) { listener(Connection(c)) }
}
