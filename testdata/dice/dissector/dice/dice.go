// Package dice is the wire format of a toy game, which exists to prove that a game
// can be added without touching the others. Over UDP, a client sends HELLO and gets
// WELCOME, and each ROLL gets the SCORE so far.
package dice

import (
	"encoding/binary"
	"errors"

	"playtap/dissector/field"
	"playtap/dissector/report"
)

// Protocol is the game's name in reports.
const Protocol report.Protocol = "dice"

// Type tells the messages apart.
type Type uint8

// The types.
const (
	Hello Type = iota
	Welcome
	Roll
	Score
)

const (
	magic = "DICE"
	size  = len(magic) + 1 + 2
)

// Message is any of the four. Number is a ROLL's pips or a SCORE's total.
type Message struct {
	Type   Type
	Number uint16
}

// FromServer reports whether it is the server that sends the message.
func (m Message) FromServer() bool { return m.Type == Welcome || m.Type == Score }

// Decode reads a datagram.
func (m *Message) Decode(data []byte) error {
	if len(data) != size || string(data[:len(magic)]) != magic || Type(data[len(magic)]) > Score {
		return errors.New("dice: not a message")
	}
	*m = Message{Type: Type(data[len(magic)]), Number: binary.BigEndian.Uint16(data[len(magic)+1:])}
	return nil
}

// Append encodes the message.
func (m Message) Append(out []byte) []byte {
	return binary.BigEndian.AppendUint16(append(append(out, magic...), byte(m.Type)), m.Number)
}

// Layout describes the message's fields.
func (m Message) Layout() *field.Layout { return layouts[m.Type] }

// Layouts returns every layout of the protocol.
func Layouts() []*field.Layout { return layouts }

var layouts = []*field.Layout{layout("HELLO", "unused"), layout("WELCOME", "unused"), layout("ROLL", "pips"), layout("SCORE", "total")}

func layout(name, number string) *field.Layout {
	return &field.Layout{Prefix: string(Protocol), Name: name, Fields: []field.Spec{
		{Name: "magic", Size: len(magic), Kind: field.Hex, Role: field.Quiet},
		{Name: "type", Size: 1, Role: field.Quiet},
		{Name: number, Size: 2},
	}}
}
