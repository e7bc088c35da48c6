package games

import (
	_ "embed"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
)

//go:embed opencity_wireshark.lua
var openCityScript string

// Dissector has a layout for each content. The script sets its name and byte order.
func (openCity) Dissector() Dissector {
	layout := func(command, answers opencity.Command, data string) *field.Layout {
		return (&opencity.Frame{Command: command, Data: []byte(data)}).Layout(answers)
	}
	var commands []string
	for command := range opencity.Unknown {
		commands = append(commands, command.String())
	}
	return Dissector{
		Script:    openCityScript,
		NameField: "command",
		Layouts: map[string]*field.Layout{
			"opaque":         layout(opencity.DAT, opencity.Unknown, ""),
			"lacking":        layout(opencity.CNT, opencity.Unknown, ""),
			"greeting":       layout(opencity.CNT, opencity.Unknown, "\x00\x00\x00\x04"),
			"mode_request":   layout(opencity.CNT, opencity.Unknown, "\x00\x00\x00\x04\x01"),
			"chat":           layout(opencity.MSG, opencity.Unknown, ""),
			"reason":         layout(opencity.NCK, opencity.Unknown, ""),
			"description":    layout(opencity.ACK, opencity.NFO, ""),
			"binary_size":    layout(opencity.ACK, opencity.MAP, "\x00\x00\x00\x01"),
			"text_size":      layout(opencity.ACK, opencity.MAP, "1"),
			"legacy":         new(opencity.NewLegacyFrame(opencity.ACK)).Layout(),
			"legacy_refusal": new(opencity.NewLegacyFrame(opencity.NCK)).Layout(),
			"no_header":      opencity.FlawOf(nil).Layout,
			"broken_header":  opencity.FlawOf(new(opencity.Frame).Append(nil)).Layout,
		},
		Numbers: map[string]int64{
			"header_size":      opencity.HeaderSize,
			"prefix_size":      opencity.PrefixSize,
			"padded_size":      opencity.PaddedSize,
			"max_data":         opencity.MaxData,
			"max_oversize":     opencity.MaxOversize,
			"legacy_size":      opencity.LegacySize,
			"legacy_length":    int64(opencity.NewLegacyFrame(opencity.ACK).Length),
			"reply_deadline_s": int64(opencity.ReplyDeadline.Seconds()),
		},
		Lists: map[string][]string{"commands": commands, "legacy_commands": commands[:opencity.MSG+1]},
	}
}
