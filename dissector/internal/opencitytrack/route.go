package opencitytrack

import (
	"bytes"

	"playtap/dissector/internal/engine"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// route takes the datagrams that one side of a session sends.
type route struct {
	game    *Game
	session *Session
	side    Side
}

// datagram is what a datagram holds. Its frame is decoded only if it is whole.
type datagram struct {
	command opencity.Command
	frame   opencity.Frame
	valid   bool
}

func (p *datagram) parse(d *engine.Datagram) {
	prefix, err := opencity.ParsePrefix(d.Payload)
	p.command = prefix.Command
	switch {
	case err != nil:
	case d.Missing == 0:
		p.valid = p.frame.Decode(d.Payload) == nil
	default:
		p.valid = d.Size() == opencity.HeaderSize+prefix.DataLength || d.Size() == opencity.PaddedSize
	}
}

// ClaimDatagram implements [engine.Game].
func (g *Game) ClaimDatagram(d *engine.Datagram) bool {
	// Every command is a word in capitals, which rules out most datagrams at once.
	if len(d.Payload) == 0 || d.Payload[0] < 'A' || d.Payload[0] > 'Z' {
		return false
	}
	var parsed datagram
	parsed.parse(d)
	if !parsed.valid && !g.brokenRequest(d) {
		return false
	}
	r := g.newRoutes(&parsed, d)
	if r != nil {
		r.take(&parsed, d)
	}
	return r != nil
}

// brokenRequest reports whether a datagram that is no frame is a client's all the same:
// it starts like a CNT, and goes to a known server.
func (g *Game) brokenRequest(d *engine.Datagram) bool {
	if d.Missing > 0 || !bytes.HasPrefix(d.Payload, []byte("CNT\x00")) {
		return false
	}
	_, toServer := g.servers.Get(d.Flow.Dst)
	return toServer
}

// newRoutes starts a session, and returns the route of the datagram's sender.
func (g *Game) newRoutes(parsed *datagram, d *engine.Datagram) *route {
	flow := d.Flow
	// An unlisted word alone is too little evidence, unless it goes to a server.
	_, toServer := g.servers.Get(flow.Dst)
	if parsed.command == opencity.Unknown && !toServer && parsed.frame.Destination.Port() != flow.Dst.Port {
		return nil
	}
	session := g.newSession(report.ProtocolOpenCity, Start{Flow: flow}, d.Now, d.Event)
	if session == nil {
		return nil
	}
	if previous, replaced := g.host.Route(flow).(*route); replaced {
		previous.session.Supersede()
	}
	first := &route{game: g, session: session, side: 0}
	g.host.SetRoute(flow.Reverse(), &route{game: g, session: session, side: 1})
	g.host.SetRoute(flow, first)
	g.host.Watch(session, func() {
		g.leaveRoom(session)
		if current, routed := g.host.Route(flow).(*route); routed && current.session == session {
			g.host.RemoveRoute(flow)
			g.host.RemoveRoute(flow.Reverse())
		}
	})
	return first
}

// Datagram implements [engine.Route].
func (r *route) Datagram(d *engine.Datagram) {
	r.session.Enter(d.Event)
	var parsed datagram
	parsed.parse(d)
	// A client that connects again from the same port starts another session.
	if parsed.valid && parsed.command == opencity.CNT && r.side == r.session.Client() && r.session.Over() {
		r = r.game.newRoutes(&parsed, d)
	}
	if r != nil {
		r.take(&parsed, d)
	}
}

func (r *route) take(parsed *datagram, d *engine.Datagram) {
	s := r.session
	command := opencity.Unknown
	if parsed.valid {
		command = parsed.command
	}
	s.Travel(r.side, command, d.Journey(), d.Now)
	switch {
	case d.Missing > 0:
		s.Touch(&d.Now)
		s.Sliced(r.side, d.Now)
	case !parsed.valid:
		flaw := opencity.FlawOf(d.Payload)
		s.Malformed(r.side, d.Now, flaw.Field, flaw.Text)
		s.answerAny(r.side.other())
		if message, wanted := r.game.flawMessage(s, r.side, flaw); wanted {
			r.game.host.EmitDatagram(message, new(d.Chunk()))
		}
	default:
		// A full frame has no padding to show.
		if len(parsed.frame.Data) < opencity.MaxData {
			s.SetFraming(parsed.frame.Dialect.Padded)
		}
		if message, wanted := r.game.takeFrame(s, r.side, &parsed.frame, len(d.Payload), d.Now); wanted {
			r.game.host.EmitDatagram(message, new(d.Chunk()))
		}
	}
	r.game.host.Claim(s.ID, d)
}
