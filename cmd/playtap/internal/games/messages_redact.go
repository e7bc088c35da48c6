package games

import (
	"bytes"
	"fmt"

	"playtap/dissector/field"
	"playtap/dissector/report"
)

// Redaction is what cut --redact needs of a game. It deals with IPv4 and Leftover
// fields itself, and blanks the bytes that are in no message.
type Redaction interface {
	// NoteNames tells of a message's player names. All are noted before any is
	// replaced, so that no stand-in is one of them.
	NoteNames(layout *field.Layout, data []byte, standIns StandIns)
	// Redact gives the bytes to write for a field. They are cut to its size, or
	// padded with zeros.
	Redact(layout *field.Layout, value field.Value, standIns StandIns) []byte
	// OutlineSegment gives the harmless start of a message whose rest the capture
	// lacks, or nil: its type and size, which keep it from reading as garbage. Unless
	// atBoundary is set, data may come from the middle of a message.
	OutlineSegment(protocol report.Protocol, data []byte, atBoundary bool) []byte
	// OutlineDatagram is the same for a datagram, which may be any game's.
	OutlineDatagram(data []byte) []byte
}

// StandIns replaces each name and text in the same way throughout a capture.
type StandIns interface {
	NoteName(name string)
	KnowsName(name string) bool
	// Name is the stand-in for a player's name.
	Name(original string) string
	// Number tells texts apart, from 1.
	Number(text string) int
}

// plainRedaction goes by the fields' kinds and roles alone.
type plainRedaction struct{}

func (plainRedaction) NoteNames(*field.Layout, []byte, StandIns)           {}
func (plainRedaction) OutlineSegment(report.Protocol, []byte, bool) []byte { return nil }
func (plainRedaction) OutlineDatagram([]byte) []byte                       { return nil }

func (plainRedaction) Redact(_ *field.Layout, value field.Value, standIns StandIns) []byte {
	personal := value.Role&field.Personal != 0
	isText := value.Kind == field.Latin1 || value.Kind == field.UTF8
	switch {
	case personal && isText:
		return sameLength(value.Raw, standIns)
	case personal, value.Kind == field.Bytes:
		return nil // opaque bytes may be anything
	case value.Kind == field.Latin1:
		return field.BeforeNUL(value.Raw)
	}
	return value.Raw
}

// sameLength is a stand-in as long as the text, since a game's rules may be about lengths.
func sameLength(original []byte, standIns StandIns) []byte {
	number := standIns.Number(string(original))
	text := fmt.Sprint("redacted-", number)
	if len(original) < len(text) {
		text = fmt.Sprint("x", number)
	}
	out := bytes.Repeat([]byte{'.'}, len(original))
	copy(out, text)
	return out
}
