package opencity

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"playtap/dissector/field"
)

// The layouts of bytes that are no frame: those that start like a header, by whether
// its order is little-endian, and any others.
var (
	brokenHeaders = [2]*field.Layout{brokenHeader(false), brokenHeader(true)}
	noHeader      = field.Undecoded("opencity")
)

func brokenHeader(littleEndian bool) *field.Layout {
	layout := field.Undecoded("opencity", headerFields[:3]...)
	for i := range layout.Fields {
		layout.Fields[i].Role &^= field.Quiet
	}
	layout.LittleEndian = littleEndian
	return layout
}

// Flaw says why some bytes are no frame.
type Flaw struct {
	// Field is the first one that is wrong, and Text has its value and what was expected.
	Field, Text string
	Layout      *field.Layout // shows the bytes
	// Size is how many bytes of a stream go by before another frame may start.
	Size int
}

// FlawOf explains bytes that [Frame.Decode] or a [Splitter] refused.
func FlawOf(data []byte) Flaw {
	flaw := Flaw{Field: "command", Layout: noHeader, Size: untilHeader(data)}
	word := capitals(data)
	if command, legacy := SniffLegacy(data); legacy && command != NCK {
		flaw.Text = fmt.Sprintf("%s in the legacy format; expected a command of capital letters, as in the rest of the session", command)
		return flaw
	}
	switch {
	case len(data) == 0:
		flaw.Text = "an empty datagram; expected a header of 64 bytes"
	case len(word) == 0:
		flaw.Text = fmt.Sprintf("bytes whose command starts with 0x%02x; expected a capital letter", data[0])
	case len(data) < PrefixSize:
		flaw.Field, flaw.Text = "header", fmt.Sprintf("a header of %d bytes; expected %d", len(data), HeaderSize)
	default:
		flaw.explainLengths(word, data)
	}
	return flaw
}

func (f *Flaw) explainLengths(word, data []byte) {
	// The order that gives the smaller number is the likelier one.
	lengths := data[commandSize:]
	little := binary.LittleEndian.Uint32(lengths) < binary.BigEndian.Uint32(lengths) ||
		binary.BigEndian.Uint32(lengths) == 0 && binary.LittleEndian.Uint32(lengths[4:]) < binary.BigEndian.Uint32(lengths[4:])
	order := Dialect{LittleEndian: little}.order()
	commandLength, dataLength := order.Uint32(lengths), order.Uint32(lengths[4:])
	f.Layout = brokenHeaders[orderIndex(little)]
	name := "a frame" // other words may be anyone's text
	if command := commandOf(word); command != Unknown {
		name = command.String()
	}
	switch {
	case commandLength != uint32(len(word)):
		f.Field = "command_length"
		f.Text = fmt.Sprintf("%s with command_length %d; expected %d, the number of capital letters in its command", name, commandLength, len(word))
	case dataLength > MaxOversize:
		f.Field = "data_length"
		f.Text = fmt.Sprintf("%s with data_length %d; expected at most %d, in the byte order of command_length", name, dataLength, MaxData)
	case len(data) < HeaderSize:
		f.Field, f.Text = "header", fmt.Sprintf("%s with a header of %d bytes; expected %d", name, len(data), HeaderSize)
	default:
		f.Field = "data_length"
		f.Text = fmt.Sprintf("%s with data_length %d in a datagram of %d bytes; expected %d, or else padding to %d bytes",
			name, dataLength, len(data), len(data)-HeaderSize, PaddedSize)
	}
}

func capitals(data []byte) []byte {
	letters := 0
	for letters < min(len(data), commandSize) && data[letters]-'A' < 26 {
		letters++
	}
	return data[:letters]
}

// startsWithCommand reports whether data has a listed command, filled up with NUL.
func startsWithCommand(data []byte) bool {
	word := capitals(data)
	return len(data) >= commandSize && commandOf(word) != Unknown && bytes.Count(data[:commandSize], []byte{0}) == commandSize-len(word)
}

// untilHeader passes over at least one byte, up to what is or may become a header.
func untilHeader(data []byte) int {
	for at := 1; at < len(data); at++ {
		rest := data[at:]
		word := capitals(rest)
		if len(word) == 0 {
			continue
		}
		begun := func(name string) bool { return len(rest) <= len(name) && name[:len(rest)] == string(rest) }
		_, err := ParsePrefix(rest)
		if startsWithCommand(rest) || err != ErrNotHeader && commandOf(word) != Unknown ||
			slices.ContainsFunc(commandNames[:Unknown], begun) || begun("NACK") {
			return at
		}
	}
	return len(data)
}
