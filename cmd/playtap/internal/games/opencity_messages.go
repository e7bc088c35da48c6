package games

import (
	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

func (openCity) Layouts() []*field.Layout     { return opencity.Layouts() }
func (openCity) IsBulk(*capture.Segment) bool { return false }
func (openCity) PortBlock() capture.PortRange { return capture.PortRange{} }

func (openCity) Class(layout *field.Layout) Class {
	switch layout.Name {
	case opencity.MAP.String():
		return MapRequest
	case opencity.DAT.String():
		return MapPiece
	case opencity.Unknown.String():
		return Unrecognised
	}
	return 0
}

func (openCity) Parties(s *report.Session, m *dissector.Message) (from, to string) {
	return plainMessages{}.Parties(s, m)
}

func (openCity) Vocabulary() Vocabulary {
	var commands []ValueName
	for command := range opencity.Unknown + 1 {
		commands = append(commands, ValueName{Name: command.String()})
	}
	commands[opencity.NCK].Alias = "NACK"
	return Vocabulary{
		Messages: commands,
		Protocols: map[report.Protocol]string{
			report.ProtocolOpenCity: "OpenCity in either format",
			report.ProtocolLegacy:   "OpenCity as the shipped game speaks it",
		},
		Descriptions: openCityDescriptions,
		Computed: []ComputedField{{
			Name: "opencity.command", Description: "The name in either format, or an unknown command's word",
			Values: commands, NeedsData: true, Read: openCityCommand,
		}},
		Example: "message in {PIN PON}",
	}
}

// openCityDescriptions are spelled out because the layouts go by content, not by command.
var openCityDescriptions = map[string]string{
	"command_length":   "In the header",
	"data_length":      "In the header",
	"source_ip":        "In the header",
	"source_port":      "In the header",
	"destination_ip":   "In the header",
	"destination_port": "In the header",
	"reserved":         "The header's unused bytes",
	"data":             "In DAT, and wherever data has no known form",
	"bytes":            "In MALFORMED: all that follows the lengths, or all of it",
	"padding":          "Unused bytes at the end",
	"version":          "In CNT",
	"mode":             "In a CNT that asks for one",
	"text":             "In MSG",
	"reason":           "In NCK, and the ACK to CNT or DNT",
	"description":      "In the ACK to NFO",
	"size":             "In the ACK to MAP, if binary",
	"size_text":        "In the ACK to MAP, if text",
	"opcode":           "In the legacy format",
	"length":           "In the legacy format",
}

// openCityCommand widens the header's field to legacy frames, which have no such word.
func openCityCommand(m *dissector.Message, index int) (Computed, bool) {
	command := Computed{Form: AsText, Name: m.Layout.Name}
	if index == 0 && m.Layout.Name == opencity.Unknown.String() {
		word, _ := m.Layout.Find(m.Data, "command") // a legacy frame has none
		command.Text = word.Raw
	}
	return command, index == 0
}
