package opencity

import (
	"encoding/binary"

	"playtap/dissector/internal/layer"
)

// LegacySize is the size of every legacy frame.
const LegacySize = 8 + legacyLength

const legacyLength = 1024

// LegacyFrame is what the shipped game sends: a memory image whose 1024 data
// bytes are always garbage.
type LegacyFrame struct {
	Opcode    uint32
	Length    uint32 // 1024 whatever the content; garbage in NCK
	BigEndian bool   // the sender's native order

	decoded
}

// NewLegacyFrame is the frame that the game sends for a command on a
// little-endian machine.
func NewLegacyFrame(command Command) LegacyFrame {
	if command == NCK {
		return LegacyFrame{Opcode: uint32(NCK)}
	}
	return LegacyFrame{Opcode: uint32(command), Length: legacyLength}
}

// Command is the opcode's meaning.
func (f *LegacyFrame) Command() Command {
	if f.Opcode > uint32(MSG) {
		return Unknown
	}
	return Command(f.Opcode)
}

// Decode reads the first LegacySize bytes of data.
func (f *LegacyFrame) Decode(data []byte) error {
	if len(data) < LegacySize {
		return ErrShort
	}
	*f = decodeLegacyHeader(data)
	f.decoded = layer.Split(data, LegacySize)
	return nil
}

func decodeLegacyHeader(data []byte) LegacyFrame {
	// Opcodes are small, so the order that gives the smaller one is right.
	little := LegacyFrame{Opcode: binary.LittleEndian.Uint32(data), Length: binary.LittleEndian.Uint32(data[4:])}
	big := LegacyFrame{Opcode: binary.BigEndian.Uint32(data), Length: binary.BigEndian.Uint32(data[4:]), BigEndian: true}
	if big.Opcode < little.Opcode || big.Opcode == little.Opcode && big.Length == legacyLength {
		return big
	}
	return little
}

// SniffLegacy reports which command data starts with, if its first 8 bytes are
// a header that the game could have sent.
func SniffLegacy(data []byte) (Command, bool) {
	if len(data) < 8 {
		return Unknown, false
	}
	frame := decodeLegacyHeader(data)
	command := frame.Command()
	return command, command == NCK || command != Unknown && frame.Length == legacyLength
}

// Append encodes the frame, with zeros where the game sends leftovers.
func (f *LegacyFrame) Append(out []byte) []byte {
	order := Dialect{LittleEndian: !f.BigEndian}.order()
	out = order.AppendUint32(order.AppendUint32(out, f.Opcode), f.Length)
	return append(out, make([]byte, legacyLength)...)
}
