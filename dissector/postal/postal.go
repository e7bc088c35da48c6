// Package postal decodes and encodes POSTAL's network protocol, version 3:
// [Control] messages on TCP, and [Discovery] and [Peer] datagrams on UDP. All
// three are gopacket layers.
package postal

import (
	"encoding/binary"
	"errors"

	"playtap/dissector/field"
)

// Limits and numbers that the game sets.
const (
	MaxPlayers  = 16
	DefaultPort = 61663
	Magic       = 0x5655595a
	NetVersion  = 3
	MacBit      = 0x1000 // in a version
	MaxName     = 31     // characters
	MaxChat     = 79
	MaxLag      = 30
)

// Offsets of the UDP ports from the base port, on which the host listens for TCP.
const (
	BrowserPortOffset = 1
	HostPortOffset    = 2
	PeerPortOffset    = 3 // plus the player's id
)

// ErrShort means that a message needs more bytes than there are.
var ErrShort = errors.New("postal: message is cut short")

const prefix = "postal"

var be = binary.BigEndian

// Layouts returns every layout of the protocol.
func Layouts() []*field.Layout {
	all := []*field.Layout{&browseLayout, &browseReplyLayout}
	for kind := range peerLayouts {
		all = append(all, &peerLayouts[kind][0], &peerLayouts[kind][1])
	}
	for kind := Login; kind <= Rand; kind++ {
		all = append(all, kind.Layout())
	}
	return all
}

// appendText fills a fixed field with Latin-1, keeping room for the NUL.
func appendText(out []byte, text string, size int) []byte {
	end := len(out) + size
	for _, r := range text {
		if len(out) == end-1 {
			break
		}
		if r > 0xff {
			r = '?'
		}
		out = append(out, byte(r))
	}
	return append(out, make([]byte, end-len(out))...)
}
