package opencitytrack

import (
	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// Game recognises OpenCity's traffic in one analysis.
type Game struct {
	host *engine.Host
	maps *Maps
	// servers tell the roles in a session whose start is missing.
	servers engine.Cache[capture.Endpoint, struct{}]
	rooms   map[roomKey]*room // of the open sessions
}

// NewGame returns the game.
func NewGame(host *engine.Host, maps Maps) *Game {
	g := &Game{host: host, rooms: map[roomKey]*room{}}
	if maps.OnMap != nil {
		g.maps = &maps
	}
	return g
}

// ClaimSYN implements [engine.Game]. Only content shows a connection to be OpenCity's.
func (g *Game) ClaimSYN(c *engine.Conn, _ track.Event) engine.Stream {
	if c.FlowFrom(0).Dst.Port == opencity.DefaultPort {
		g.host.WatchAttempt(c, engine.Attempt{Game: "OpenCity", Timeout: patience, Greeting: patience})
	}
	return nil
}

// ClaimConn implements [engine.Game].
func (g *Game) ClaimConn(c *engine.Conn, _ int, head engine.Head, event track.Event) (engine.Verdict, engine.Stream) {
	frames := framesVerdict(head)
	if frames == engine.Yes {
		return engine.Yes, g.newStream(c, report.ProtocolOpenCity, event)
	}
	legacy := legacyVerdict(head)
	if legacy == engine.Yes {
		return engine.Yes, g.newStream(c, report.ProtocolLegacy, event)
	}
	return max(frames, legacy), nil
}

// Finish implements [engine.Game]. Nothing waits outside a session.
func (g *Game) Finish(track.Event) {}

func (g *Game) newSession(protocol report.Protocol, start Start, first capture.Moment, event track.Event) *Session {
	common, admitted := g.host.Admit(protocol, first, event)
	if !admitted {
		return nil
	}
	for side, endpoint := range []capture.Endpoint{start.Flow.Src, start.Flow.Dst} {
		if _, isServer := g.servers.Get(endpoint); isServer {
			start.Server = new(Side(side))
		}
	}
	start.Maps = g.maps
	session := New(common, start)
	if g.host.Merged() {
		session.line = newLine(g.host)
	}
	return session
}

// takeFrame gives a frame of size bytes to its session. It returns the frame as a
// message, less its bytes, if anyone wants that.
func (g *Game) takeFrame(s *Session, from Side, frame *opencity.Frame, size int, at capture.Moment) (message engine.Message, wanted bool) {
	reply, answers := s.Frame(from, frame, size, at)
	if frame.Command == opencity.CNT || frame.Command == opencity.PIN {
		g.servers.Set(s.Server(), struct{}{}, func(struct{}) {})
	}
	if s.room == nil && s.rolesKnown && s.state == joined {
		g.enterRoom(s)
	}
	if !g.host.WantsMessages() {
		return message, false
	}
	message = engine.NewMessage(&s.Session, capture.Flow{Src: s.endpoint(from), Dst: s.endpoint(from.other())}, frame.Layout(answers))
	message.FromServer = from != s.Client()
	message.Request = reply.Request
	message.Elapsed = reply.Elapsed
	return message, true
}

// flawMessage returns bytes that are no frame as a message, less those bytes.
func (g *Game) flawMessage(s *Session, from Side, flaw opencity.Flaw) (message engine.Message, wanted bool) {
	message = engine.NewMessage(&s.Session, capture.Flow{Src: s.endpoint(from), Dst: s.endpoint(from.other())}, flaw.Layout)
	message.FromServer = from != s.Client()
	return message, g.host.WantsMessages()
}
