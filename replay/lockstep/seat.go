package lockstep

import (
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

const (
	// maxStanding bounds the connections that found no free seat.
	maxStanding = 16
	// maxRate is how many messages a client may send in a second. Each can cost
	// everyone else a copy.
	maxRate         = 1000
	loadingPatience = 12
)

type seatState uint8

const (
	standing  seatState = iota // no seat was free; the game leaves these unanswered
	connected                  // must send LOGIN
	loggedIn
	joined
	leaving // waits for its turn to be dropped
	gone
)

// seat is one control connection.
type seat struct {
	id       int
	path     machine.Path
	state    seatState
	look     postal.Control // its JOIN_REQ, as changed since
	ready    bool
	warned   bool // of its datagrams
	ack      *postal.Control
	deadline time.Duration
	inbox    []byte
	second   time.Duration
	rate     int
}

func (h *Host) joined() []*seat {
	return slices.DeleteFunc(slices.Clone(h.seats[:]), func(s *seat) bool { return s == nil || s.state != joined })
}

// await gives a client some timeouts' worth of time for its next step.
func (h *Host) await(s *seat, timeouts time.Duration) {
	if s.deadline = machine.Never; h.config.Timeout > 0 {
		s.deadline = h.net.Now() + timeouts*h.config.Timeout
		h.next = min(h.next, s.deadline)
	}
}

// awaitAnswer allows for a client that is loading, and reads nothing meanwhile.
func (h *Host) awaitAnswer(s *seat) {
	if h.phase == Loading && !s.ready {
		h.await(s, loadingPatience)
	} else {
		h.await(s, 1)
	}
}

func (h *Host) expireSeats(now time.Duration) {
	var expired []*seat
	for _, s := range h.clients {
		if s.deadline <= now {
			expired = append(expired, s)
		} else {
			h.next = min(h.next, s.deadline)
		}
	}
	slices.SortFunc(expired, func(a, b *seat) int { return a.path.Remote.Compare(b.path.Remote) })
	for _, s := range expired {
		s.deadline = machine.Never
		h.remove(s, "it took too long to answer")
	}
}

// Opened implements [machine.Machine]. A connection's seat is its player's id.
func (h *Host) Opened(path machine.Path) {
	if len(h.clients) >= postal.MaxPlayers+maxStanding || h.phase == Ended {
		h.net.Close(path)
		return
	}
	s := &seat{id: slices.Index(h.seats[:], nil), path: path}
	if s.id >= 0 {
		s.state, h.seats[s.id] = connected, s
	}
	h.clients[path] = s
	h.await(s, 1)
}

func (h *Host) read(s *seat, data []byte) {
	if s.state == standing || s.state == leaving || h.phase == Ended {
		return
	}
	s.inbox = append(s.inbox, data...)
	var message postal.Control
	rest := s.inbox
	for s.state <= joined && h.phase != Ended {
		size, err := message.Decode(rest)
		if err == postal.ErrShort {
			break
		}
		if second := h.net.Now().Truncate(time.Second); second != s.second {
			s.second, s.rate = second, 0
		}
		if s.rate++; err != nil || s.rate > maxRate {
			h.misbehaved(s)
			return
		}
		rest = rest[size:]
		h.handle(s, &message)
	}
	s.inbox = append(s.inbox[:0], rest...)
}

func (h *Host) misbehaved(s *seat) {
	if s.state == joined && s.id == h.player.id {
		h.Abort(postal.AbortError)
	} else {
		h.remove(s, "it sent invalid messages, or too many")
	}
}

func (h *Host) handle(s *seat, message *postal.Control) {
	switch {
	case s.state == connected && message.Type == postal.Login && message.Magic == postal.Magic:
		// The client compares the versions, and leaves if they differ.
		s.state = loggedIn
		h.send(s, &postal.Control{Type: postal.LoginAccept, ID: uint8(s.id), Magic: postal.Magic, Version: postal.NetVersion})
	case s.state == connected:
		h.remove(s, "it did not begin with LOGIN")
	case message.Type == postal.Logout, message.Type == postal.DropReq:
		h.remove(s, "it left")
	case message.Type == postal.Ping:
		h.send(s, message)
	case s.state == joined:
		h.handleJoined(s, message)
	case message.Type == postal.JoinReq && h.phase == Lobby:
		h.join(s, message)
	case message.Type == postal.JoinReq:
		h.send(s, &postal.Control{Type: postal.JoinDeny, Reason: postal.DenyStarted})
		h.remove(s, "the match has started")
	}
}

func (h *Host) handleJoined(s *seat, message *postal.Control) {
	switch message.Type {
	case postal.ChatReq:
		for _, to := range h.joined() {
			if message.Mask>>to.id&1 != 0 {
				h.send(to, &postal.Control{Type: postal.Chat, ID: uint8(s.id), Text: message.Text})
			}
		}
	case postal.ChangeReq:
		s.look.Name, s.look.Color, s.look.Team = message.Name, message.Color, message.Team
		h.broadcast(&postal.Control{Type: postal.Changed, ID: uint8(s.id), Name: message.Name, Color: message.Color, Team: message.Team})
	case postal.ReadyRealm:
		if h.phase == Loading {
			if s.ready = true; h.drop == nil {
				s.deadline = machine.Never
			}
			h.startIfReady()
		}
	case postal.BadRealm:
		if h.phase == Loading {
			h.log.Warn("a player cannot load the level", "id", s.id, "name", s.look.Name)
			h.Abort(postal.AbortError)
		}
	case postal.DropAck:
		h.dropAcknowledged(s, message)
	case postal.InputData:
		h.inputsRecovered(s, message)
	}
}

func (h *Host) join(s *seat, request *postal.Control) {
	s.state, s.look, s.deadline = joined, *request, machine.Never
	h.log.Info("player joined", "id", s.id, "name", request.Name, "address", s.path.Remote)
	h.send(s, &postal.Control{Type: postal.JoinAccept})
	everyone := h.joined()
	for _, to := range everyone {
		h.introduce(s, to)
	}
	for _, other := range everyone {
		if other != s {
			h.introduce(other, s)
		}
	}
	if h.setup != nil {
		h.send(s, h.setup)
	}
}

func (h *Host) introduce(s, to *seat) {
	ip := s.path.Remote.Addr()
	if h.player.bindAll && s.id == h.player.id {
		ip = to.path.Local.Addr() // the host's player came in by loopback, which is no use to others
	}
	message := s.look
	message.Type, message.ID = postal.Joined, uint8(s.id)
	message.Address = offset(netip.AddrPortFrom(ip, h.address.Port()), postal.PeerPortOffset+s.id)
	h.send(to, &message)
}

// remove takes a client out by the procedure that its state calls for.
func (h *Host) remove(s *seat, why string) {
	if s.state == leaving || s.state == gone {
		return
	}
	if s.state != joined {
		h.log.Info("connection closed", "address", s.path.Remote, "reason", why)
	} else if h.phase != Ended {
		h.log.Info("player dropped", "id", s.id, "name", s.look.Name, "reason", why)
	}
	switch {
	case s.state == joined && h.phase == Lobby:
		h.broadcast(&postal.Control{Type: postal.Dropped, ID: uint8(s.id), Context: postal.ContextLobby})
	case s.state == joined && h.phase != Ended:
		h.queueDrop(s)
		return
	}
	if s.id >= 0 {
		h.seats[s.id] = nil
	}
	h.disconnect(s)
}

func (h *Host) disconnect(s *seat) {
	s.state = gone
	delete(h.clients, s.path)
	h.net.Close(s.path)
}
