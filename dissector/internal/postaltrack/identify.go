package postaltrack

import (
	"bytes"

	"playtap/dissector/internal/engine"
	"playtap/dissector/postal"
)

// controlVerdict accepts a POSTAL message that nothing else would send, or any
// valid ones between the players and host of a known match.
func (g *Game) controlVerdict(c *engine.Conn, side int, h engine.Head) (result engine.Verdict, fromServer bool) {
	result = engine.No
	for _, fromServer := range []bool{false, true} {
		if c.Handshake && fromServer != (side == 1) {
			continue
		}
		whole, rest, telling := scanControl(h.Data, fromServer)
		flow := c.FlowFrom(side)
		if fromServer {
			flow = flow.Reverse()
		}
		switch {
		case telling && (rest != engine.No || h.Exact):
			return engine.Yes, fromServer
		case !h.Exact && whole > 0 && rest == engine.Yes && g.matchOfConn(flow) != nil:
			return engine.Yes, fromServer
		case rest != engine.No && (!h.Exact || whole == 0):
			result = engine.Maybe
		}
	}
	return result, false
}

// scanControl counts the valid messages at the start of data. rest is yes if
// nothing is left over, and maybe if the start of another message is.
func scanControl(data []byte, fromServer bool) (whole int, rest engine.Verdict, telling bool) {
	var message postal.Control
	for ; len(data) > 0; whole++ {
		if !postal.Type(data[0]).SentBy(fromServer) {
			return whole, engine.No, telling
		}
		size, err := message.Decode(data)
		if err == postal.ErrShort {
			return whole, engine.Maybe, telling
		} else if err != nil {
			return whole, engine.No, telling
		}
		telling, data = telling || isTelling(&message, data[:size]), data[size:]
	}
	return whole, engine.Yes, telling
}

// joinedAddressHeader is the constant part of the address in JOINED.
const joinedAddressHeader = "\x00\x00\x00\x01\x00\x00\x00\x10\x00\x02"

// isTelling reports whether a message has enough fixed bytes to rule out chance.
func isTelling(message *postal.Control, data []byte) bool {
	o := message.Options
	saneOptions := uint16(o.Difficulty) <= 11 && uint16(o.Rejuvenate|o.CoopLevels|o.CoopMode) <= 1
	switch message.Type {
	case postal.Login, postal.LoginAccept:
		return message.Magic == postal.Magic
	case postal.Joined:
		return message.ID < postal.MaxPlayers && string(data[2:12]) == joinedAddressHeader
	case postal.SetupGame:
		return message.Level == -1 && message.LevelName != "" && saneOptions
	case postal.StartGame:
		return message.ID < postal.MaxPlayers && saneOptions && message.Lag <= postal.MaxLag &&
			message.MaxFrameMS >= 33 && message.MaxFrameMS <= 200 && message.LevelName == ""
	case postal.Chat:
		// A typed line reads "[name] text", and the server pads it with zeros.
		text := bytes.TrimRight(data[2:], "\x00")
		return bytes.HasPrefix(text, []byte("[")) && bytes.Contains(text, []byte("] ")) &&
			!bytes.Contains(text, []byte{0}) && data[len(data)-1] == 0
	}
	return false
}
