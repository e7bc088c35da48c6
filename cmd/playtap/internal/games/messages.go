package games

import (
	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// Messages is what a game tells of its messages. A game that embeds plainMessages
// has only Layouts left to write.
type Messages interface {
	// Layouts hold every field between them. Filters can name each as prefix.name.
	Layouts() []*field.Layout
	// Vocabulary is what filters can name beyond that.
	Vocabulary() Vocabulary
	// Class says how the messages of a layout are treated.
	Class(*field.Layout) Class
	// IsBulk reports whether a packet of a session is among the many that a cut may
	// leave out, and the session still be recognised.
	IsBulk(*capture.Segment) bool
	// Parties names a message's sender and receiver, or gives "" to show the address.
	Parties(*report.Session, *dissector.Message) (from, to string)
	// PortBlock is the ports that a live capture of the first of them needs. It is
	// zero for a game that has one port.
	PortBlock() capture.PortRange
	Redaction
}

// Class is a set of traits.
type Class uint8

// The traits.
const (
	// Broadcast belongs to the session that claims its packet later.
	Broadcast Class = 1 << iota
	// Trouble is sent only when something is wrong, and stands out in a list.
	Trouble
	// Unrecognised has only its first field to name it, so summaries show that.
	Unrecognised
	// Serial starts with a serial number, which a narrow screen leaves out.
	Serial
	// Anonymous holds no name, address or leftover memory, so redaction keeps it.
	Anonymous
	// MapRequest starts a transfer.
	MapRequest
	// MapPiece has the transfer's next bytes in its field "data".
	MapPiece
)

// Is reports whether the class has a trait.
func (c Class) Is(trait Class) bool { return c&trait != 0 }

// ClassOf is the class of a message.
func ClassOf(m *dissector.Message) Class {
	switch {
	case m.Signal():
		return 0
	case !m.Layout.Decoded():
		return Trouble
	case m.Layout.Malformed:
		return Trouble | Of(m.Protocol).Class(m.Layout)
	}
	return Of(m.Protocol).Class(m.Layout)
}

// plainMessages suits clients that talk to one server, in messages that their
// layouts describe in full.
type plainMessages struct{ plainRedaction }

func (plainMessages) Vocabulary() Vocabulary       { return Vocabulary{} }
func (plainMessages) Class(*field.Layout) Class    { return 0 }
func (plainMessages) IsBulk(*capture.Segment) bool { return false }
func (plainMessages) PortBlock() capture.PortRange { return capture.PortRange{} }

func (plainMessages) Parties(_ *report.Session, m *dissector.Message) (from, to string) {
	if m.FromServer {
		return "server", ""
	}
	return "", "server"
}
