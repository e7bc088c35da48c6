package opencitytrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	// maxListeners bounds the work for one chat line. Further clients are not checked.
	maxListeners = 64
	// relayLead allows for two taps whose clocks put a copy before its original.
	relayLead = 20 * time.Millisecond
)

type roomKey struct {
	server capture.Endpoint
	tcp    bool
}

// room is the clients of one server, among whom it must pass on chat.
type room struct {
	key       roomKey
	listeners []*Session
}

// owedLine is a line of chat that the server has yet to pass on to this client.
type owedLine struct {
	at        capture.Moment
	speaker   capture.Endpoint
	broadcast bool
	doubt     string
}

// relays counts lines and does not compare them, since a server may reword one.
type relays struct {
	room      *room
	owed      []owedLine
	unrelayed int // lines that stand as not passed on, and may yet come late
	lastRelay capture.Moment
}

// enterRoom seats a session once its server is known.
func (g *Game) enterRoom(s *Session) {
	key := roomKey{s.Server(), s.start.TCP}
	if g.rooms[key] == nil {
		g.rooms[key] = &room{key: key}
	}
	r := g.rooms[key]
	r.listeners = slices.DeleteFunc(r.listeners, func(l *Session) bool { return l.closed || l.state == left || l.state == refused })
	s.room = r
	if len(r.listeners) < maxListeners {
		r.listeners = append(r.listeners, s)
	}
}

func (g *Game) leaveRoom(s *Session) {
	if r := s.room; r != nil {
		r.listeners = slices.DeleteFunc(r.listeners, func(l *Session) bool { return l == s })
		if len(r.listeners) == 0 && g.rooms[r.key] == r {
			delete(g.rooms, r.key)
		}
	}
}

// offerLine takes a MSG from the client.
func (s *Session) offerLine(f *opencity.Frame, at capture.Moment) {
	if s.room == nil || !s.member() || len(f.Data) > opencity.MaxChat || s.way.lost || s.way.underway {
		return
	}
	line := owedLine{s.way.arrival(at), s.endpoint(s.client), f.Broadcast(), s.unlessLost(s.way)}
	for _, l := range s.room.listeners {
		addressed := line.broadcast || f.Destination == opencity.WireAddress(l.endpoint(l.client).AddrPort())
		early := l.lastRelay.Packet != 0 && l.lastRelay.Clock >= at.Clock-relayLead
		if l == s || !addressed || early || len(l.owed) == maxPending {
			continue
		}
		l.Enter(s.Env.Event)
		l.checkDrops()
		if l.member() && l.joinedAt <= at.Clock {
			l.owed = append(l.owed, line)
			l.schedule()
		}
	}
}

// takeLine takes another client's MSG from the server.
func (s *Session) takeLine(at capture.Moment) {
	s.lastRelay = at
	switch {
	case len(s.owed) > 0:
		s.owed = slices.Delete(s.owed, 0, 1)
	case s.unrelayed > 0:
		s.unrelayed--
		s.Retract(report.ChatNotRelayed, 0)
	}
}

func (r *relays) relayDeadline() time.Duration {
	if len(r.owed) == 0 {
		return track.Never
	}
	return r.owed[0].at.Clock + patience
}

func (s *Session) expireRelays() {
	for s.Env.Past(s.relayDeadline()) {
		line := s.owed[0]
		s.owed = slices.Delete(s.owed, 0, 1)
		if !s.member() {
			continue
		}
		kind := "message"
		if line.broadcast {
			kind = "broadcast"
		}
		s.unrelayed++
		s.Raise(report.ChatNotRelayed, 0, line.at, "The server did not relay a %s from client %s to %s in 3 s or more%s",
			kind, line.speaker, s.name(s.client), line.doubt)
	}
}
