package postaltrack

import (
	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
)

// stream cuts both directions of a connection into POSTAL control messages.
type stream struct {
	game    *Game
	conn    *engine.Conn
	match   *routedMatch
	player  *Conn
	client  int
	inboxes [2]engine.Inbox
	control postal.Control // the message in hand
	// resync is set once the place of the next message is unknown. There is no
	// framing, so only a segment that consists of valid messages can restore it.
	resync [2]bool
}

// ClaimSYN implements [engine.Game]. A connection to a known host is a player's,
// even if nothing ever answers it.
func (g *Game) ClaimSYN(c *engine.Conn, event track.Event) engine.Stream {
	flow := c.FlowFrom(0)
	if m := g.matchOfHost(flow.Dst, event); m != nil && !m.Over(event) {
		return g.newStream(c, 0, event)
	}
	if flow.Dst.Port == postal.DefaultPort {
		g.host.WatchAttempt(c, engine.Attempt{Game: "POSTAL", Timeout: ConnectTimeout})
	}
	return nil
}

// ClaimConn implements [engine.Game].
func (g *Game) ClaimConn(c *engine.Conn, side int, head engine.Head, event track.Event) (engine.Verdict, engine.Stream) {
	verdict, fromServer := g.controlVerdict(c, side, head)
	switch {
	case verdict != engine.Yes:
		return verdict, nil
	case fromServer:
		return verdict, g.newStream(c, 1-side, event)
	}
	return verdict, g.newStream(c, side, event)
}

func (g *Game) newStream(c *engine.Conn, client int, event track.Event) engine.Stream {
	flow := c.FlowFrom(client)
	m := g.matchOfConn(flow)
	if c.Handshake {
		m = g.matchOfHost(flow.Dst, event)
	}
	if m == nil || c.Handshake && m.Over(event) && !m.AbortedAfter(c.First) {
		m = g.newMatch(flow.Dst.Port, c.First, event)
	}
	if m == nil {
		return nil
	}
	m.Enter(event)
	g.setServer(m, flow.Dst)
	if !c.Handshake {
		// The player's id is unknown, so any of its peer ports may turn up.
		for id := range postal.MaxPlayers {
			g.addAddress(m, capture.Endpoint{IP: flow.Src.IP, Port: m.peerPort(id)})
		}
	}
	m.streams[c] = struct{}{}
	return &stream{game: g, conn: c, match: m, client: client, player: m.Connect(flow.Src, c.Handshake, c.First)}
}

func (s *stream) Session() *track.Session { return &s.match.Session }
func (s *stream) ClientSide() int         { return s.client }
func (s *stream) Player() int             { return s.player.Player() }
func (s *stream) Established()            { s.player.Established() }
func (s *stream) SetWaiting(waiting bool) { s.player.Waiting = waiting }

func (s *stream) Supersede() {
	s.player.Lose()
	s.Close(s.client, false, s.match.Env.Now)
}

func (s *stream) Close(side int, reset bool, at capture.Moment) {
	s.player.Close(side != s.client, reset, at)
	s.match.pruneStreams()
}

func (s *stream) Deliver(side int, chunk *capture.Chunk) {
	fromServer, in := side != s.client, &s.inboxes[side]
	if chunk.Gap > 0 {
		s.player.Gap(int(chunk.Gap), chunk.At)
		s.lose(side, int(chunk.Gap))
	}
	if s.resync[side] {
		_, rest, _ := scanControl(chunk.Data, fromServer)
		if len(chunk.Data) == 0 || rest == engine.No || rest == engine.Maybe && chunk.Sliced == 0 {
			return
		}
		s.resync[side] = false
	}
	in.Add(chunk)
	for s.next(side, chunk.At) {
	}
	in.Keep()
	if chunk.Sliced > 0 {
		s.player.Lose()
		s.lose(side, int(chunk.Sliced))
	}
}

func (s *stream) lose(side, size int) {
	in := &s.inboxes[side]
	if whole, err := postal.ControlSize(in.Data); err == nil {
		in.Skip = whole - len(in.Data)
	}
	in.Drop(len(in.Data))
	in.Skip -= size
	if in.Skip < 0 {
		in.Skip, s.resync[side] = 0, true
	}
}

// next passes on one message, and reports whether there was one.
func (s *stream) next(side int, at capture.Moment) bool {
	in := &s.inboxes[side]
	fromServer := side != s.client
	control := &s.control
	size, err := control.Decode(in.Data)
	var reply track.Reply
	switch err {
	case postal.ErrShort:
		return false
	case nil:
		reply = s.player.Message(fromServer, control, size, at)
	default:
		s.player.Invalid(fromServer, in.Data, at)
		control.Type = 0
		size = len(in.Data)
		s.resync[side] = true
	}
	if s.game.host.WantsMessages() {
		message := engine.NewMessage(s.Session(), s.conn.FlowFrom(side), control.Type.Layout())
		in.Fill(&message, size, at)
		message.FromServer = fromServer
		message.Request = reply.Request
		message.Elapsed = reply.Elapsed
		if fromServer {
			message.To = s.player.Player()
		} else {
			message.From = s.player.Player()
		}
		s.game.host.Emit(message)
	}
	in.Drop(size)
	return true
}
