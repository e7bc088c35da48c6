package games

import (
	_ "embed"
	"encoding/binary"
	"fmt"

	"playtap/dissector/field"
	"playtap/dissector/postal"
)

//go:embed postal_wireshark.lua
var postalScript string

func (postalGame) Dissector() Dissector {
	browse := new(postal.Discovery)
	layouts := map[string]*field.Layout{
		"browse":       browse.Layout(),
		"browse_reply": (&postal.Discovery{Reply: true}).Layout(),
		"unknown":      postal.Type(0).Layout(),
		"undecoded":    field.Undecoded(browse.Layout().Prefix),
	}
	for _, width := range []postal.Width{postal.Narrow, postal.Wide} {
		for kind, header := range []postal.PeerHeader{{}, {Request: true}} {
			layouts[fmt.Sprintf("peer_%d_%d", kind, width)] = header.Layout(width)
		}
	}
	lists := map[string][]string{}
	for t := postal.Login; t.Valid(); t++ {
		layouts[fmt.Sprintf("control_%d", t)] = t.Layout()
		for list, server := range map[string]bool{"from_server": true, "from_client": false} {
			if t.SentBy(server) {
				lists[list] = append(lists[list], t.String())
			}
		}
	}
	var unused postal.Input
	for bit := range postal.Wide {
		if input := postal.Input(1) << bit; !input.Plausible() {
			unused |= input
		}
	}
	return Dissector{
		Script:    postalScript,
		NameField: "type",
		Layouts:   layouts,
		Lists:     lists,
		Numbers: map[string]int64{
			"magic":               postal.Magic,
			"discovery_magic":     int64(binary.BigEndian.Uint32(browse.Append(nil))),
			"max_players":         postal.MaxPlayers,
			"max_entries":         postal.MaxEntries,
			"max_lag":             postal.MaxLag,
			"max_turn":            int64(2 * postal.Idle),
			"max_control_size":    postalMaxControlSize(),
			"browser_port_offset": postal.BrowserPortOffset,
			"host_port_offset":    postal.HostPortOffset,
			"peer_port_offset":    postal.PeerPortOffset,
			// Lua 5.2 has no 64-bit integers.
			"unused_bits_low":  int64(uint32(unused)),
			"unused_bits_high": int64(unused >> 32),
		},
	}
}

// postalMaxControlSize asks the decoder for the largest INPUT_DATA that it takes.
func postalMaxControlSize() int64 {
	message := (&postal.Control{Type: postal.InputData}).Append(nil)
	for size := len(message); ; size++ {
		binary.BigEndian.PutUint32(message[1:], uint32(size+1))
		if _, err := postal.ControlSize(message); err != nil {
			return int64(size)
		}
	}
}
