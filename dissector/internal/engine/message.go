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

// Message, Span and Connection have the fields that package dissector describes. It
// cannot alias them, since a program would then see another type's name.
type (
	Message struct {
		At         capture.Moment
		Session    int
		Protocol   report.Protocol
		Flow       capture.Flow
		TCP        bool
		FromServer bool
		Layout     *field.Layout
		Data       []byte
		Spans      []Span
		Request    int64
		Elapsed    time.Duration
		From, To   int
		Frame      int64
		Skipped    int
		Journey    *capture.Journey
		Start      int64
		Delta      time.Duration
	}

	Span struct {
		Packet         int64
		Position       int64
		Offset, Length int32
	}

	Connection struct {
		At               capture.Moment
		Session          int
		Flow             capture.Flow
		Closed, ByServer bool
	}
)

func spanOf(chunk *capture.Chunk) Span {
	return Span{Packet: chunk.Packet, Position: chunk.Position, Offset: chunk.Offset, Length: int32(len(chunk.Data))}
}

// NewMessage starts a message of a session, for Emit.
func NewMessage(session *track.Session, flow capture.Flow, layout *field.Layout) Message {
	return Message{Session: session.ID, Protocol: session.Protocol, Flow: flow, Layout: layout, From: NoPlayer, To: NoPlayer}
}
