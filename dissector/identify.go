package dissector

import (
	"bytes"
	"slices"

	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// verdict is what some bytes say about a protocol.
type verdict uint8

const (
	no verdict = iota
	maybe
	yes
)

// head is the latest unbroken run of one side's bytes.
type head struct {
	data   []byte
	exact  bool // it starts at the stream's first byte
	sliced int  // bytes that the snap length cut from its end
	closed bool
	total  int // of all the side's runs
}

func (c *conn) head(side int) head {
	h := head{exact: c.handshake}
	for i := range c.backlog {
		chunk := &c.backlog[i]
		if chunk.side != side {
			continue
		}
		if chunk.Gap > 0 || h.sliced > 0 && len(chunk.Data) > 0 {
			h.data, h.exact, h.sliced = nil, false, 0
		}
		if h.data == nil {
			h.data = slices.Clip(chunk.Data)
		} else {
			h.data = append(h.data, chunk.Data...)
		}
		h.sliced, h.closed, h.total = h.sliced+int(chunk.Sliced), chunk.Closed || c.ended, h.total+len(chunk.Data)
	}
	return h
}

// maxPieces bounds the work on a connection that trickles in.
const maxPieces = 1100

// identify adopts or dismisses a connection if its bytes allow, and says so.
func (a *Analyzer) identify(c *conn) (decided bool) {
	hopeless := len(c.backlog) > maxPieces
	for side := range 2 {
		h := c.head(side)
		if len(h.data) == 0 {
			continue
		}
		city, legacy := h.city(), h.legacy()
		control, fromServer := a.controlVerdict(c, side, h)
		switch {
		case city == yes:
			a.adopt(c, a.attachCity(c, report.ProtocolOpenCity))
		case legacy == yes:
			a.adopt(c, a.attachCity(c, report.ProtocolLegacy))
		case control == yes && fromServer:
			a.adopt(c, a.attachControl(c, 1-side))
		case control == yes:
			a.adopt(c, a.attachControl(c, side))
		default:
			hopeless = hopeless || h.total > maxHead || max(city, legacy, control) == no
			continue
		}
		return true
	}
	if hopeless {
		a.dismiss(c)
	}
	return hopeless
}

// city wants a whole frame, and after it nothing but more frames.
func (h head) city() verdict {
	data := h.data
	if !h.exact {
		offset, found := opencity.Search(data[:min(len(data), 2*opencity.PaddedSize)])
		if !found && len(data) >= 2*opencity.PaddedSize {
			return no
		} else if !found {
			return maybe
		}
		data = data[offset:]
	}
	prefix, err := opencity.ParsePrefix(data)
	switch {
	case err == opencity.ErrShort:
		return maybe
	case err != nil:
		return no
	case h.sliced > 0 && prefix.Command != opencity.Unknown:
		return yes
	}
	var splitter opencity.Splitter
	for frames := 0; frames < 2; {
		advance, frame, err := splitter.Split(data)
		switch {
		case err != nil && !(h.exact && prefix.Command == opencity.CNT):
			return no
		case advance == 0 && frames == 0:
			return maybe
		case advance == 0:
			return yes
		case frame != nil:
			frames++
		}
		data = data[advance:]
	}
	return yes
}

// legacy wants a whole frame. An NCK's header says little, but a close follows it.
func (h head) legacy() verdict {
	command, plausible := opencity.SniffLegacy(h.data)
	size := len(h.data) + h.sliced
	switch {
	case len(h.data) < 8 && h.data[0] <= byte(opencity.NCK):
		return maybe
	case !plausible || command != opencity.ACK && command != opencity.DNT && command != opencity.NCK:
		return no
	case size < opencity.LegacySize, command == opencity.NCK && size == opencity.LegacySize && !h.closed:
		return maybe
	case command == opencity.NCK && (size > opencity.LegacySize || !h.exact), size%opencity.LegacySize != 0 && !h.followsLegacy():
		return no
	}
	return yes
}

func (h head) followsLegacy() bool {
	rest := h.data[min(len(h.data), opencity.LegacySize):]
	_, plausible := opencity.SniffLegacy(rest)
	return plausible || len(rest) < 8
}

// controlVerdict accepts a POSTAL message that nothing else would send, or any
// valid ones between the players and host of a known match.
func (a *Analyzer) controlVerdict(c *conn, side int, h head) (result verdict, fromServer bool) {
	result = no
	for _, fromServer := range []bool{false, true} {
		if c.handshake && fromServer != (side == 1) {
			continue
		}
		whole, rest, telling := scanControl(h.data, fromServer)
		flow := c.flowFrom(side)
		if fromServer {
			flow = flow.Reverse()
		}
		switch {
		case telling && (rest != no || h.exact):
			return yes, fromServer
		case !h.exact && whole > 0 && rest == yes && a.matchOfConn(flow) != nil:
			return yes, fromServer
		case rest != no && (!h.exact || whole == 0):
			result = maybe
		}
	}
	return result, false
}

// scanControl counts the valid messages at the start of data. rest is yes if
// nothing is left over, and maybe if the start of another message is.
func scanControl(data []byte, fromServer bool) (whole int, rest verdict, telling bool) {
	var message postal.Control
	for ; len(data) > 0; whole++ {
		if !postal.Type(data[0]).SentBy(fromServer) {
			return whole, no, telling
		}
		size, err := message.Decode(data)
		if err == postal.ErrShort {
			return whole, maybe, telling
		} else if err != nil {
			return whole, no, telling
		}
		telling, data = telling || isTelling(&message, data[:size]), data[size:]
	}
	return whole, yes, telling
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
