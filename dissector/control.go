package dissector

import (
	"playtap/capture"
	"playtap/dissector/internal/postaltrack"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// controlStream cuts both directions of a connection into POSTAL control messages.
type controlStream struct {
	analyzer *Analyzer
	conn     *conn
	match    *match
	player   *postaltrack.Conn
	client   int
	inboxes  [2]inbox
	// adrift is set once the place of the next message is unknown. There is no
	// framing, so only a segment that consists of valid messages can restore it.
	adrift [2]bool
}

// expectControl takes a SYN. To a known host it is a player's, even if nothing
// ever answers it.
func (a *Analyzer) expectControl(c *conn) {
	if m := a.matchOfHost(c.flow.Dst); m != nil && !m.Over() {
		a.adopt(c, a.attachControl(c, 0))
	} else if c.flow.Dst.Port == postal.DefaultPort {
		drops := a.env.Drops
		c.timer.Fire = func() {
			if !c.answered && a.env.Drops == drops {
				a.health.Raise(report.ConnectTimeout, uint64(c.first.Packet), c.first,
					"The client at %s had no answer from %s, POSTAL's port, for 10 s", c.flow.Src, c.flow.Dst)
			}
		}
		a.env.Wake(&c.timer, c.first.Clock+postaltrack.ConnectTimeout)
	}
}

func (a *Analyzer) attachControl(c *conn, client int) application {
	flow := c.flowFrom(client)
	m := a.matchOfHost(flow.Dst)
	if !c.handshake {
		m = a.matchOfConn(flow)
	}
	if m == nil || c.handshake && m.Over() && !m.AbortedAfter(c.first) {
		if m = a.newMatch(flow.Dst.Port, c.first); m == nil {
			return nil
		}
	}
	a.setServer(m, flow.Dst)
	if !c.handshake {
		// The player's id is unknown, so any of its peer ports may turn up.
		for id := range uint16(postal.MaxPlayers) {
			a.addAddress(m, capture.Endpoint{IP: flow.Src.IP, Port: m.Base + postal.PeerPortOffset + id})
		}
	}
	m.conns[c] = struct{}{}
	return &controlStream{
		analyzer: a, conn: c, match: m, client: client, player: m.Connect(flow.Src, c.handshake, c.first),
	}
}

func (s *controlStream) session() *track.Session { return &s.match.Session }
func (s *controlStream) clientSide() int         { return s.client }
func (s *controlStream) established()            { s.player.Established() }
func (s *controlStream) setWaiting(waiting bool) { s.player.Waiting = waiting }

func (s *controlStream) supersede() {
	s.player.Lose()
	s.close(s.client, false, s.analyzer.env.Now)
}

func (s *controlStream) close(side int, reset bool, at capture.Moment) {
	s.player.Close(side != s.client, reset, at)
	s.match.pruneConns()
}

func (s *controlStream) deliver(side int, chunk *capture.Chunk) {
	fromServer, in := side != s.client, &s.inboxes[side]
	if chunk.Gap > 0 {
		s.player.Gap(int(chunk.Gap), chunk.At)
		s.lose(side, int(chunk.Gap))
	}
	if s.adrift[side] {
		_, rest, _ := scanControl(chunk.Data, fromServer)
		if len(chunk.Data) == 0 || rest == no || rest == maybe && chunk.Sliced == 0 {
			return
		}
		s.adrift[side] = false
	}
	in.add(chunk)
	for s.next(side, chunk.At) {
	}
	in.keep()
	if chunk.Sliced > 0 {
		s.player.Lose()
		s.lose(side, int(chunk.Sliced))
	}
}

func (s *controlStream) lose(side, size int) {
	in := &s.inboxes[side]
	if whole, err := postal.ControlSize(in.data); err == nil {
		in.skip = whole - len(in.data)
	}
	in.drop(len(in.data))
	if in.skip -= size; in.skip < 0 {
		in.skip, s.adrift[side] = 0, true
	}
}

// next passes on one message, and reports whether there was one.
func (s *controlStream) next(side int, at capture.Moment) bool {
	a, in, fromServer := s.analyzer, &s.inboxes[side], side != s.client
	control := &a.matches.control
	size, err := control.Decode(in.data)
	var reply track.Reply
	switch err {
	case postal.ErrShort:
		return false
	case nil:
		reply = s.player.Message(fromServer, control, size, at)
	default:
		s.player.Invalid(fromServer, in.data[0], at)
		control.Type, size, s.adrift[side] = 0, len(in.data), true
	}
	if a.options.OnMessage != nil {
		a.spans = in.spansOf(a.spans[:0], size)
		message := a.compose(s.session(), s.conn.flowFrom(side), control.Type.Layout(), in.data[:size], at)
		message.TCP, message.FromServer, message.Request, message.Elapsed = true, fromServer, reply.Request, reply.Elapsed
		if fromServer {
			message.To = s.player.Player()
		} else {
			message.From = s.player.Player()
		}
		a.options.OnMessage(message)
	}
	in.drop(size)
	return true
}
