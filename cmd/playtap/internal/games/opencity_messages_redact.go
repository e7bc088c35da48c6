package games

import (
	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	openCityGreetingSize = 4 + 1 // a CNT's version and mode
	openCityOpcodeSize   = 4
	openCityLegacyHeader = openCityOpcodeSize + 4 // and the length
)

// NoteNames has nothing to note: a client is known by its address.
func (openCity) NoteNames(*field.Layout, []byte, StandIns) {}

func (openCity) Redact(layout *field.Layout, value field.Value, standIns StandIns) []byte {
	switch {
	case value.Name == "length" && value.Role&field.Volatile != 0:
		return nil // the game leaves it unset in a legacy NCK
	case value.Name == "data" && layout.Name == opencity.CNT.String():
		return value.Raw[:min(len(value.Raw), openCityGreetingSize)]
	case value.Name == "data" && layout.Name == opencity.DAT.String():
		return value.Raw
	}
	return plainRedaction{}.Redact(layout, value, standIns)
}

// OutlineSegment needs no boundary, since a header can be told from other bytes.
func (openCity) OutlineSegment(protocol report.Protocol, data []byte, _ bool) []byte {
	if protocol == report.ProtocolOpenCity {
		return openCityPrefix(data)
	}
	command, isHeader := opencity.SniffLegacy(data)
	switch {
	case !isHeader:
		return nil
	case command == opencity.NCK:
		return data[:openCityOpcodeSize] // its length is leftover memory
	}
	return data[:openCityLegacyHeader]
}

func (openCity) OutlineDatagram(data []byte) []byte { return openCityPrefix(data) }

// openCityPrefix encodes a frame's command and lengths afresh, without what follows
// the command's NUL.
func openCityPrefix(data []byte) []byte {
	prefix, err := opencity.ParsePrefix(data)
	if err != nil {
		return nil
	}
	frame := opencity.Frame{
		Command: prefix.Command,
		Data:    make([]byte, prefix.DataLength),
		Dialect: opencity.Dialect{LittleEndian: prefix.LittleEndian},
	}
	return frame.Append(nil)[:opencity.PrefixSize]
}
