package games

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	openCityGreetingSize = 4 + 1 // a CNT's version and mode
	openCityCommandSize  = 16
	openCityOpcodeSize   = 4
	openCityLegacyHeader = openCityOpcodeSize + 4 // and the length
)

// NoteNames has nothing to note: a client is known by its address.
func (openCity) NoteNames(*field.Layout, []byte, StandIns) {}

func (openCity) Redact(layout *field.Layout, value field.Value, standIns StandIns) []byte {
	switch {
	case value.Name == "length" && (value.Role&field.Volatile != 0 || value.Number != opencity.LegacySize-openCityLegacyHeader):
		return nil // leftover memory, as in every legacy NCK
	case value.Name == "opcode":
		return openCitySmallNumber(value.Raw)
	case value.Name == "command":
		return openCityWord(value.Raw)
	case (value.Name == "size" || value.Name == "version") && holdsText(value.Raw):
		return sameLength(value.Raw, standIns) // such as the answer to a request that the capture lacks
	case value.Name == "data" && layout.Name == opencity.CNT.String() && holdsText(value.Raw[:min(len(value.Raw), openCityGreetingSize)]):
		return sameLength(value.Raw, standIns)
	case value.Name == "data" && layout.Name == opencity.CNT.String():
		return value.Raw[:min(len(value.Raw), openCityGreetingSize)]
	case value.Name == "data" && layout.Name == opencity.DAT.String():
		return value.Raw
	}
	return plainRedaction{}.Redact(layout, value, standIns)
}

// Vet ends a DAT at the first header in it: one that is shorter than it says takes in
// the frames that follow.
func (openCity) Vet(layout *field.Layout, data []byte, _ bool) ([]byte, int) {
	if layout.Name != opencity.DAT.String() {
		return data, 0
	}
	piece, _ := layout.Find(data, "data")
	offset, found := opencity.Search(piece.Raw)
	if !found {
		return data, 0
	}
	vetted := bytes.Clone(data)
	clear(vetted[piece.Offset+offset:])
	return vetted, len(piece.Raw) - offset
}

// OutlineStream keeps every header's start, since the analyzer searches for them.
func (openCity) OutlineStream(protocol report.Protocol, data []byte, atBoundary bool) ([]byte, int) {
	if atBoundary {
		if outline := openCityOutline(data); outline != nil {
			return outline, 0
		}
		return openCityLegacyOutline(data), 0
	}
	out := make([]byte, len(data))
	for at := 0; at < len(data); at++ {
		offset, found := opencity.Search(data[at:])
		at += offset
		// The last header may be too short to be found.
		rest := data[at:]
		word := openCityWord(rest)
		cutOff := protocol == report.ProtocolOpenCity && len(word) == len(rest)
		if begun, whole := openCityListed(word); found || whole || begun && cutOff {
			copy(out[at:], openCityOutline(rest))
		}
	}
	return out, 0
}

func (openCity) OutlineDatagram(data []byte, _ int) []byte {
	if outline := openCityOutline(data); outline != nil {
		return outline
	}
	// A legacy NCK has too little to tell it from another game's datagram.
	if outline := openCityLegacyOutline(data); len(outline) == openCityLegacyHeader {
		return outline
	}
	return nil
}

func openCityLegacyOutline(data []byte) []byte {
	command, isHeader := opencity.SniffLegacy(data)
	switch {
	case !isHeader:
		return nil
	case command == opencity.NCK:
		return data[:openCityOpcodeSize] // its length is leftover memory
	}
	return data[:openCityLegacyHeader]
}

// openCityOutline is the command and lengths of what starts like a header, as sound or
// as broken as they were.
func openCityOutline(data []byte) []byte {
	word := openCityWord(data)
	if len(word) == 0 {
		return nil
	}
	out := make([]byte, min(len(data), opencity.PrefixSize))
	_, err := opencity.ParsePrefix(data)
	begun, whole := openCityListed(word)
	if err != nil && !begun {
		word = bytes.Repeat([]byte{'X'}, len(word)) // it may be anyone's text
	}
	copy(out, word)
	if len(out) == opencity.PrefixSize && (err == nil || whole) {
		for at := openCityCommandSize; at < len(out); at += 4 {
			copy(out[at:], openCitySmallNumber(data[at:at+4]))
		}
	}
	return out
}

// openCityWord is the capitals that data starts with.
func openCityWord(data []byte) []byte {
	data = data[:min(len(data), openCityCommandSize)]
	return data[:len(data)-len(bytes.TrimLeft(data, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))]
}

// openCityListed reports whether a word starts one of the protocol's commands, and whether it is one.
func openCityListed(word []byte) (begun, whole bool) {
	for command := range opencity.Unknown + 1 {
		name := command.String()
		if command == opencity.Unknown {
			name = "NACK"
		}
		begun = begun || len(word) > 0 && strings.HasPrefix(name, string(word))
		whole = whole || name == string(word)
	}
	return begun, whole
}

// openCitySmallNumber keeps four bytes that are a small number in either order. Any
// others become a number that is too large in both.
func openCitySmallNumber(raw []byte) []byte {
	if min(binary.BigEndian.Uint32(raw), binary.LittleEndian.Uint32(raw)) <= math.MaxUint16 {
		return raw
	}
	return []byte{0xff, 0xff, 0xff, 0xff}
}
