package postaltrack

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// ConnectTimeout is how long the game waits for a connection.
	ConnectTimeout = 10 * time.Second
	// pingSilence is when a build with PING counts a client as dead.
	pingSilence = 5 * time.Second
	// maxConns bounds the connections whose deadlines one match watches.
	maxConns = 256
)

// Conn is one player's control connection.
type Conn struct {
	// Waiting is set while bytes wait behind a hole, so that no deadline passes.
	Waiting bool

	match   *Match
	client  capture.Endpoint
	number  uint64 // its first packet, which tells its findings from others'
	id      int    // -1 until LOGIN_ACCEPT
	name    string
	version uint32
	joined  bool
	leaving bool // it asked to go or was told to, or lost bytes may say so
	asked   bool // it sent DROP_REQ or LOGOUT
	closed  bool

	opening *capture.Moment // a SYN or LOGIN that is not answered yet
	asking  [3]capture.Moment
	spoke   capture.Moment // the client's latest message
	drops   uint32         // the capture's, at that time
	pings   pings

	duties      []duty
	heardServer bool

	// login has LOGIN, LOGIN_ACCEPT and JOIN_REQ, of which each answers the last at once.
	login struct{ request, welcome, join sighted }
}

// The requests whose replies are paired, as indexes of Conn.asking.
const (
	askLogin = iota
	askJoin
	askPing
)

type pings struct {
	trips   track.RoundTrips
	last    time.Duration
	regular bool // two have come about a second apart
	stamp   int32
}

// Connect adds a connection that opened at that moment, or was first seen then.
func (m *Match) Connect(client capture.Endpoint, handshake bool, at capture.Moment) *Conn {
	c := &Conn{match: m, client: client, number: uint64(at.Packet), id: -1, drops: m.Env.Drops}
	m.Touch(&at)
	m.hadConn = true
	if len(m.conns) == maxConns {
		m.Raise(report.CaptureLimit, track.LimitFlows, at, "Timeouts are checked on only %d connections of a match at once", maxConns)
	} else {
		m.conns = append(m.conns, c)
	}
	if handshake {
		c.opening = &at
		m.schedule()
	} else {
		m.Midstream(false)
		c.joined, c.id = true, m.roster.soleOwnerAt(client.IP)
	}
	return c
}

// Established says that the server answered the SYN.
func (c *Conn) Established() { c.opening = nil }

// Player is the id of the connection's player, or -1.
func (c *Conn) Player() int { return c.id }

// who names the client at the start of a sentence.
func (c *Conn) who() string {
	switch {
	case c.joined && c.id >= 0:
		return capital(c.match.label(c.id))
	case c.name != "":
		return fmt.Sprintf("%s at %s", c.name, c.client)
	}
	return "The client at " + c.client.String()
}

// Message takes one control message of size bytes.
func (c *Conn) Message(fromServer bool, msg *postal.Control, size int, at capture.Moment) track.Reply {
	m := c.match
	m.Touch(&at)
	m.controls[msg.Type]++
	m.Bytes += int64(size)
	if !msg.Type.SentBy(fromServer) {
		m.RaiseAbout(c.from(fromServer), report.ProtocolMalformed, c.number, at, "%s sent %s, which only the other end sends", c.sender(fromServer), msg.Type)
		return track.Reply{}
	}
	c.noteSeats(fromServer, at)
	if fault := controlFault(msg); fault != "" {
		m.RaiseAbout(c.from(fromServer), report.ProtocolMalformed, 1<<61|uint64(msg.Type), at, "%s sent a malformed %s: %s", c.sender(fromServer), msg.Type, fault)
	}
	if fromServer {
		c.discharge(msg.Type)
		return c.serverMessage(msg, at)
	}
	c.expect(msg, at)
	c.spoke, c.drops = at, m.Env.Drops
	c.clientMessage(msg, at)
	return track.Reply{}
}

func (c *Conn) sender(fromServer bool) string {
	if fromServer {
		return "The server"
	}
	return c.who()
}

// from is the player at one end of the connection, for a finding.
func (c *Conn) from(server bool) report.PlayerSet {
	if server {
		return about(c.match.roster.host)
	}
	return about(c.id)
}

func (c *Conn) clientMessage(msg *postal.Control, at capture.Moment) {
	m := c.match
	switch msg.Type {
	case postal.Login:
		c.version = msg.Version
		c.joined = false
		c.opening = new(at)
		c.asking[askLogin] = at
		c.login.request = m.sight(at)
		m.schedule()
	case postal.JoinReq:
		c.name, c.asking[askJoin] = msg.Name, at
		c.login.join = m.sight(at)
	case postal.Logout, postal.DropReq:
		c.leaving, c.asked = true, true
		m.roster.noteAsked(c.id)
	case postal.ChangeReq:
		m.roster.rename(c.id, msg.Name)
	case postal.ChatReq:
		m.chatTyped(c, msg, at)
	case postal.ReadyRealm:
		m.ready()
		m.noteReady(c.id, at)
	case postal.Ping:
		p := &c.pings
		gap := at.Clock - p.last
		// Other messages postpone a PING, so a long gap does not end the habit.
		p.regular = p.regular || p.trips.Sent > 0 && gap >= 500*time.Millisecond && gap <= 2*time.Second
		p.last = at.Clock
		p.stamp = msg.Timestamp
		c.asking[askPing] = at
		p.trips.Sent++
		m.roster.notePings(c.id, &p.trips)
		m.schedule()
	}
}

func (c *Conn) serverMessage(msg *postal.Control, at capture.Moment) (reply track.Reply) {
	m := c.match
	c.opening = nil
	switch msg.Type {
	case postal.LoginAccept:
		m.roster.noteAdmitted(int(msg.ID), at)
		c.joined = false // if it was first seen here
		c.accepted(msg, at)
		c.login.welcome = m.sight(at)
		return c.answer(askLogin, at)
	case postal.LoginDeny:
		m.Raise(report.ConnectRefused, c.number, at, "%s was denied its login", c.who())
		return c.answer(askLogin, at)
	case postal.JoinAccept:
		c.joined = true
		c.expect(msg, at)
		if c.id >= 0 {
			// Behind a NAT this is not the address that JOINED gives.
			m.OnAddress(capture.Endpoint{IP: c.client.IP, Port: m.peerPort(c.id)})
		}
		return c.answer(askJoin, at)
	case postal.JoinDeny:
		c.joined = false
		reason := postal.DenyReason(msg.Reason)
		if reason == "" {
			reason = fmt.Sprint("reason ", msg.Reason)
		}
		m.Raise(report.ConnectRefused, c.number, at, "%s was refused: %s", c.who(), reason)
		return c.answer(askJoin, at)
	case postal.Ping:
		if request := c.asking[askPing]; request.Packet != 0 && msg.Timestamp == c.pings.stamp {
			c.asking[askPing] = capture.Moment{}
			return c.pings.trips.Answer(request, m.arrival(at))
		}
	case postal.Chat:
		m.chatHeard(c, msg, at)
	default:
		m.broadcast(msg, at)
		if w := m.course.wait; w != nil && (msg.Type == postal.StartGame || msg.Type == postal.NextRealm) {
			w.told |= players.Set(about(c.id))
		}
	}
	return reply
}

func (c *Conn) answer(kind int, at capture.Moment) track.Reply {
	request := c.asking[kind]
	c.asking[kind] = (capture.Moment{})
	if request.Packet == 0 {
		return track.Reply{}
	}
	return track.ReplyTo(request, c.match.arrival(at))
}

func (c *Conn) accepted(msg *postal.Control, at capture.Moment) {
	if msg.ID < postal.MaxPlayers {
		c.id = int(msg.ID)
	}
	if c.asking[askLogin].Packet != 0 && c.version != msg.Version {
		c.match.Raise(report.ConnectVersionMismatch, c.number, at, "%s has %s and the host has %s, so it cannot join",
			c.who(), describeVersion(c.version), describeVersion(msg.Version))
	}
}

func describeVersion(version uint32) string {
	if version&postal.MacBit != 0 {
		return fmt.Sprintf("network version %d for Mac", version&^postal.MacBit)
	}
	return fmt.Sprint("network version ", version)
}

// Invalid reports bytes that start no message.
func (c *Conn) Invalid(fromServer bool, data []byte, at capture.Moment) {
	m, first := c.match, data[0]
	m.Touch(&at)
	m.controls[0]++
	m.Bytes++
	if postal.Type(first).Valid() {
		m.RaiseAbout(c.from(fromServer), report.ProtocolMalformed, c.number, at, "%s sent a malformed %s: size is %d, expected 10 and the bytes of its inputs",
			c.sender(fromServer), postal.Type(first), int32(binary.BigEndian.Uint32(data[1:])))
	} else {
		m.RaiseAbout(c.from(fromServer), report.ProtocolUnknownCommand, c.number, at, "%s sent the invalid message type %d, expected %d to %d", c.sender(fromServer), first, postal.Login, postal.Rand)
	}
}

// Gap reports bytes that are in no captured packet.
func (c *Conn) Gap(size int, at capture.Moment) {
	c.match.RaiseAbout(about(c.id), report.CaptureGap, c.number, at, "The capture lacks %s of the control connection from %s", prose.Count(size, "byte"), c.client)
	c.Lose()
}

// Lose says that a message on the connection may have gone unseen.
func (c *Conn) Lose() {
	c.leaving = true
	c.opening = nil
	c.pings.regular = false
	c.match.course.unseen = true
}

// Close takes a FIN or a reset.
func (c *Conn) Close(fromServer, reset bool, at capture.Moment) {
	m := c.match
	if c.closed {
		return
	}
	switch {
	case c.opening != nil && fromServer && c.asking[askLogin].Packet == 0:
		m.Raise(report.ConnectRefused, c.number, at, "%s found the host's port closed", c.who())
	case c.opening != nil && fromServer:
		m.Raise(report.ConnectRefused, c.number, at, "%s was disconnected with its LOGIN unanswered", c.who())
	case c.joined && !c.leaving && m.phase != aborted:
		verb, end := "closed", "the player"
		if reset {
			verb = "reset"
		}
		if fromServer {
			end = "the host"
		}
		m.RaiseAbout(about(c.id), report.DisconnectAbrupt, c.number, at, "%s left with no DROP_REQ, kick or abort: %s %s the connection", c.who(), end, verb)
		m.hostGone = fromServer && len(m.conns) == 1 && m.phase != lobby
	}
	c.closed = true
	m.conns = slices.DeleteFunc(m.conns, func(open *Conn) bool { return open == c })
	if len(m.conns) == 0 && m.phase != aborted {
		m.Change()
	}
	m.schedule()
}

func (c *Conn) deadline() time.Duration {
	switch {
	case c.opening != nil:
		// The game closes the connection at the very moment of its timeout.
		return c.opening.Clock + ConnectTimeout - 50*time.Millisecond
	case c.pings.regular && !c.leaving && c.match.phase != aborted:
		return c.spoke.Clock + pingSilence
	}
	return track.Never
}

func (c *Conn) expire() {
	m := c.match
	switch {
	case !m.Env.Past(c.deadline()):
	case c.Waiting, c.drops != m.Env.Drops:
		c.opening, c.pings.regular = nil, false
	case c.opening != nil:
		m.Raise(report.ConnectTimeout, c.number, *c.opening, "%s had no answer from the host for 10 s", c.who())
		c.opening = nil
	default:
		m.RaiseAbout(about(c.id), report.KeepaliveNotSent, c.number, c.spoke, "%s had been sending PING every second, then fell silent for 5 s", c.who())
		c.pings.regular = false
	}
}
