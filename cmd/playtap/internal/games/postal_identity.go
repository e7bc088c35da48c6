package games

import (
	"playtap/dissector"
	"playtap/dissector/postal"
)

// eraFrames is so few that even a sender with 15 peers uses no datagram id twice in them.
const eraFrames = 1024

// SerialOf tells a peer datagram from the others of its match, and is the same in
// every capture. It is false for any other message.
func SerialOf(m *dissector.Message) (serial uint64, ok bool) {
	var header postal.PeerHeader
	if !m.Peer() || header.Decode(m.Data) != nil {
		return 0, false
	}
	return uint64(header.Sender)<<32 | uint64(header.First/eraFrames)<<16 | uint64(header.ID), true
}
