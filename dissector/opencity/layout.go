package opencity

import (
	"slices"

	"playtap/dissector/field"
)

// content is what a frame's data holds. For an ACK that depends on what it
// answers, which the frame does not say.
type content uint8

// The contents that have fields of their own.
const (
	opaque      content = iota
	greeting            // a version
	modeRequest         // a version and a mode
	reason              // free text
	description         // the answer to NFO
	chat
	binarySize
	textSize
	lacking // a CNT without its version, or an answer to MAP without its size
	contents
)

var (
	headerFields = []field.Spec{
		{Name: "command", Size: commandSize, Kind: field.Latin1, Role: field.Quiet},
		{Name: "command_length", Size: 4, Role: field.Quiet},
		{Name: "data_length", Size: 4, Role: field.Length | field.Quiet},
		{Name: "source_ip", Size: 4, Kind: field.IPv4, Role: field.Quiet},
		{Name: "source_port", Size: 2, Role: field.NetworkOrder | field.Quiet},
		{Name: "destination_ip", Size: 4, Kind: field.IPv4, Role: field.Quiet},
		{Name: "destination_port", Size: 2, Role: field.NetworkOrder | field.Quiet},
		{Name: "reserved", Size: 28, Kind: field.Leftover},
	}
	versionField = field.Spec{Name: "version", Size: 4, Kind: field.Version}
	dataFields   = [contents][]field.Spec{
		opaque:      {{Name: "data", Size: field.Counted, Kind: field.Bytes}},
		lacking:     {{Name: "data", Size: field.Counted, Kind: field.Bytes}},
		greeting:    {versionField},
		modeRequest: {versionField, {Name: "mode", Size: 1, Enum: map[uint64]string{0: "visitor", 1: "cooperation"}}},
		reason:      {{Name: "reason", Size: field.Counted, Kind: field.UTF8, Role: field.Volatile | field.Personal}},
		description: {{Name: "description", Size: field.Counted, Kind: field.UTF8, Role: field.Personal}},
		chat:        {{Name: "text", Size: field.Counted, Kind: field.UTF8, Role: field.Personal}},
		binarySize:  {{Name: "size", Size: 4}},
		textSize:    {{Name: "size_text", Size: field.Counted, Kind: field.UTF8}},
	}
	paddingField = field.Spec{Name: "padding", Size: field.Rest, Kind: field.Leftover}
)

// The tables are indexed by command and by whether the order is little-endian.
var (
	layouts       [Unknown + 1][2][contents]field.Layout
	legacyLayouts [Unknown + 1][2]field.Layout
)

func init() {
	opcodes := map[uint64]string{}
	for command := CNT; command <= MSG; command++ {
		opcodes[uint64(command)] = command.String()
	}
	var fields [contents][]field.Spec
	for kind := range contents {
		fields[kind] = slices.Concat(headerFields, dataFields[kind], []field.Spec{paddingField})
	}
	for command := range Unknown + 1 {
		legacy := []field.Spec{{Name: "opcode", Size: 4, Enum: opcodes, Role: field.Quiet}, {Name: "length", Size: 4}, paddingField}
		if command == NCK {
			legacy[1].Role = field.Volatile | field.Quiet
		}
		for order := range 2 {
			layout := field.Layout{Prefix: "opencity", Name: command.String(), LittleEndian: order == 1, Fields: legacy}
			legacyLayouts[command][order] = layout
			for kind := range contents {
				layout.Fields = fields[kind]
				layout.Malformed = kind == lacking
				layouts[command][order][kind] = layout
			}
		}
	}
}

// Layout describes the frame's fields. For an ACK, answers is the command that
// it answers or closes, or Unknown.
func (f *Frame) Layout(answers Command) *field.Layout {
	return &layouts[min(f.Command, Unknown)][orderIndex(f.Dialect.LittleEndian)][f.content(answers)]
}

func (f *Frame) content(answers Command) content {
	switch {
	case f.Command == CNT && len(f.Data) < 4:
		return lacking
	case f.Command == CNT && len(f.Data) == 4:
		return greeting
	case f.Command == CNT && len(f.Data) == 5:
		return modeRequest
	case f.Command == MSG:
		return chat
	case f.Command == NCK, f.Command == ACK && (answers == CNT || answers == DNT):
		return reason
	case f.Command == ACK && answers == NFO:
		return description
	case f.Command == ACK && answers == MAP:
		if sizes := len(f.Sizes()); sizes == 1 && len(f.Data) == 4 {
			return binarySize
		} else if sizes > 0 {
			return textSize
		}
		return lacking
	}
	return opaque
}

// Layout describes the frame's fields.
func (f *LegacyFrame) Layout() *field.Layout {
	return &legacyLayouts[f.Command()][orderIndex(!f.BigEndian)]
}

func orderIndex(littleEndian bool) int {
	if littleEndian {
		return 1
	}
	return 0
}

// Layouts returns layouts that between them hold every field of both formats.
func Layouts() []*field.Layout {
	all := []*field.Layout{&legacyLayouts[ACK][0], noHeader}
	for kind := range contents {
		all = append(all, &layouts[ACK][0][kind])
	}
	return all
}
