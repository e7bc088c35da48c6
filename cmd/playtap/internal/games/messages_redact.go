package games

import (
	"bytes"
	"fmt"
	"unicode"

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
	// Vet overwrites, in a copy, what a message may hold of another: bytes that were
	// decoded in the wrong place. It says how many those are. aligned says that the
	// message is known to start where it was taken to.
	Vet(layout *field.Layout, data []byte, aligned bool) (vetted []byte, blanked int)
	// OutlineStream stands in for TCP bytes that make no message. It gives no more than
	// the types and sizes that make them read as before; zeros follow. With atBoundary
	// it is about the one message that may start with data, and size is that message's,
	// if it is known. Without, it is about those that can be told anywhere in data.
	OutlineStream(protocol report.Protocol, data []byte, atBoundary bool) (outline []byte, size int)
	// OutlineDatagram does the same for the captured part of a datagram of that size,
	// which may be any game's. It returns nil for another's.
	OutlineDatagram(data []byte, size int) []byte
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

func (plainRedaction) NoteNames(*field.Layout, []byte, StandIns)                 {}
func (plainRedaction) OutlineDatagram([]byte, int) []byte                        { return nil }
func (plainRedaction) OutlineStream(report.Protocol, []byte, bool) ([]byte, int) { return nil, 0 }
func (plainRedaction) Vet(_ *field.Layout, data []byte, _ bool) ([]byte, int)    { return data, 0 }

func (plainRedaction) Redact(_ *field.Layout, value field.Value, standIns StandIns) []byte {
	personal := value.Role&field.Personal != 0
	isText := value.Kind == field.Latin1 || value.Kind == field.UTF8
	switch {
	case personal && isText:
		return sameLength(value.Raw, standIns)
	case personal, value.Kind == field.Bytes:
		return nil // opaque bytes may be anything
	case isText:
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

// shortestText is how many printable bytes in a row are taken for text. Numbers often have three.
const shortestText = 4

// holdsText reports whether bytes that should be numbers could be words.
func holdsText(data []byte) bool {
	run := 0
	for _, b := range data {
		if run++; !unicode.IsPrint(rune(b)) || b == 0xff { // which fills a negative number
			run = 0
		}
		if run == shortestText {
			return true
		}
	}
	return false
}
