package games

import (
	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

func (postalGame) Layouts() []*field.Layout { return postal.Layouts() }

func (postalGame) Class(layout *field.Layout) Class {
	switch layout.Name {
	case "BROWSE":
		return Broadcast
	case "PEER_INPUT":
		return Serial | Anonymous
	case "PEER_REQUEST":
		return Serial | Anonymous | Trouble
	case postalUnknown:
		return Unrecognised
	}
	return 0
}

// postalUnknown is the name of a control message of no valid type.
const postalUnknown = "UNKNOWN"

// IsBulk takes the peer datagrams. The roster comes from the other messages.
func (postalGame) IsBulk(segment *capture.Segment) bool {
	var discovery postal.Discovery
	return segment.Kind == capture.UDP && discovery.Decode(segment.Payload) != nil
}

func (postalGame) Parties(s *report.Session, m *dissector.Message) (from, to string) {
	switch {
	case m.FromServer:
		from = "server"
	case m.TCP:
		to = "server"
	case !m.Peer():
		to = "any host"
	}
	if m.From != dissector.NoPlayer {
		from = s.Owner(m.From, m.At.Packet).Label()
	}
	if m.To != dissector.NoPlayer {
		to = s.Owner(m.To, m.At.Packet).Label()
	}
	return from, to
}

// PortBlock runs from the control port, past discovery's, to the last player's.
func (postalGame) PortBlock() capture.PortRange {
	return capture.PortRange{First: postal.DefaultPort, Last: postal.DefaultPort + postal.PeerPortOffset + postal.MaxPlayers - 1}
}
