package postaltrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// play is the state of the lockstep traffic.
type play struct {
	senders [postal.MaxPlayers]*sender
	peers   players.Set // seen at either end of a datagram
	// fromStart says that START_GAME was captured, so that ids start at 1.
	fromStart bool
	drops     uint32 // the capture's, at that time
	// epoch changes whenever play stops or starts by design. No interval is
	// measured across a change.
	epoch uint32

	// upsets counts the other events that end steady play on every link.
	upsets uint32

	hasFrame   bool
	lastFrame  int64
	frameAt    time.Duration
	frameEpoch uint32
	frames     int64 // run in playTime
	playTime   time.Duration
	cheats     []report.Cheat
}

func (p *play) unwrap(frame postal.Seq) int64 {
	if !p.hasFrame {
		return int64(frame)
	}
	return frame.Unwrap(p.lastFrame)
}

// resume expects every counter to restart, as each player reads START_REALM.
func (p *play) resume() {
	p.epoch++
	for _, s := range p.senders {
		if s != nil {
			s.armed = true
		}
	}
}

// Link returns the link between two players, who are at the ends of flow.
func (m *Match) Link(from, to int, flow capture.Flow) *Link {
	r, s := &m.roster, m.sender(from)
	if m.phase == lobby {
		m.Midstream(true)
	}
	if !r.known.Has(from) {
		r.addresses[from] = flow.Src.IP
	}
	if !r.known.Has(to) {
		r.addresses[to] = flow.Dst.IP
	}
	r.known |= 1<<from | 1<<to
	m.watch.Players = r.present()
	m.play.peers |= 1<<from | 1<<to
	return m.link(s, to)
}

func (m *Match) sender(id int) *sender {
	if m.play.senders[id] == nil {
		m.play.senders[id] = &sender{id: id, lastTo: -1, drops: m.play.drops}
	}
	return m.play.senders[id]
}

func (m *Match) link(s *sender, to int) *Link {
	if s.links[to] == nil {
		s.links[to] = &Link{Match: m, sender: s, to: to, steady: steadiness{from: uint8(s.id), to: uint8(to)}}
	}
	return s.links[to]
}

// peersOf is the number of players that a sender's rounds go to.
func (m *Match) peersOf(s *sender) int {
	return m.roster.present().Without(s.id).Len()
}

// hiddenLinks is the number of a sender's links that the capture does not show.
func (m *Match) hiddenLinks(s *sender) int {
	return ((m.play.peers | m.roster.present()) &^ s.reaches).Without(s.id).Len()
}

// From is the sending player's id.
func (l *Link) From() int { return int(l.steady.from) }

// startsRematch reports whether a datagram for frame 0 starts another match, whose
// lobby the capture lacks. Within a match, frames return to 0 only by wrapping.
func (l *Link) startsRematch(h *postal.PeerHeader, now time.Duration) bool {
	p := &l.Match.play
	return h.ID <= smallID && now-l.sender.heard >= lateLimit && abs(p.unwrap(0)-p.lastFrame) > postal.MaxEntries
}

// taken is what a peer datagram turned out to be.
type taken struct {
	width postal.Width
	frame int64 // first_frame, unwrapped
	// skipped counts the link's rounds that are missing just before it.
	skipped int
}

// take follows a datagram of size bytes, of which data was captured.
func (l *Link) take(h *postal.PeerHeader, data []byte, size int, at *capture.Moment) taken {
	if len(data) == size && l.nextRound(h, data, at) {
		return taken{width: l.sender.width, frame: l.round}
	}
	l.Match.Touch(at)
	l.Match.Bytes += int64(size)
	return l.anyDatagram(h, data, size, at)
}

func (l *Link) anyDatagram(h *postal.PeerHeader, data []byte, size int, at *capture.Moment) taken {
	m := l.Match
	s := l.sender
	now := at.Clock
	if h.Request {
		m.play.upsets++
		m.requests++
		s.requests++
	} else {
		m.inputs++
	}
	restarts := s.restarts
	kind, skipped := m.sequenceDatagram(s, h, l.to, size, now)
	out := taken{width: m.judgeWidth(s, data, size, at), frame: m.play.unwrap(h.First)}
	entries := m.countEntries(s, out, data, size, at)
	end := out.frame + int64(entries)

	answer := !h.Request && l.isAnswer(h.First, now)
	if kind != duplicate {
		m.watch.Datagram(&blame.Datagram{
			From: s.id, To: l.to, ID: h.ID.Unwrap(s.current.high), First: out.frame, End: end, Wanted: m.play.unwrap(h.Wanted),
			Request: h.Request, Late: kind == late, Restarted: s.restarts != restarts, Drops: m.Env.Drops,
		}, at)
	}

	switch kind {
	case duplicate:
		s.duplicated++
		l.duplicated++
	case late:
		s.reordered++
		l.reordered++
		if !h.Request && out.frame < l.round {
			l.takeRound(out.frame, answer, now)
		}
	default:
		if skipped > 0 && s.firstLoss.Packet == 0 && m.hiddenLinks(s) == 0 {
			s.firstLoss = *at
		}
		if l.asks > 0 {
			l.resume()
		}
		if h.Request {
			m.request(s, l.to, h.Wanted, now)
		} else {
			out.skipped = l.takeRound(out.frame, answer, now)
		}
		if out.skipped > 0 {
			l.noteRepair(out, end, at)
		}
		l.lastID = s.current.high
		l.lastCount = s.datagrams - s.duplicated
		l.restarts = s.restarts
		l.asks = 0
		s.drops = m.Env.Drops
		l.drops = m.Env.Drops
		s.askedBy = 0
	}
	if entries > 0 {
		l.delivered = max(l.delivered, end)
		m.play.reach(end-1, now)
	}
	l.account(size, now)
	l.settle(size, entries)
	return out
}

// restarted is called when a sender's counter starts again, after a level change
// or a drop. Without the control stream, that is the only sign of either.
func (m *Match) restarted() {
	m.play.upsets++
	if !m.hadConn {
		m.play.epoch++
	}
}

func (m *Match) request(s *sender, to int, wanted postal.Seq, now time.Duration) {
	asked := m.sender(to)
	m.link(asked, s.id).noteRequest(wanted, now)
	asked.askedBy |= 1 << s.id
	m.Env.Wake(&m.Timer, m.stallDeadline())
}

// noteRepair counts the inputs that only this datagram's redundancy supplied.
func (l *Link) noteRepair(d taken, end int64, at *capture.Moment) {
	if d.frame <= l.delivered {
		l.repaired += max(min(d.skipped, int(end-l.delivered)-1), 0)
	}
	if l.sender.firstLoss.Packet == 0 {
		l.sender.firstLoss = *at
	}
}

func (l *Link) account(size int, now time.Duration) {
	s, epoch := l.sender, l.Match.play.epoch
	if l.datagrams > 0 && l.epoch == epoch {
		l.longestSilence, l.timedSilence = max(l.longestSilence, now-l.heard), true
	}
	if s.datagrams > 0 && s.epoch == epoch {
		s.active += now - s.heard
	}
	l.datagrams = l.datagrams + 1
	l.heard = now
	l.epoch = epoch
	s.datagrams = s.datagrams + 1
	s.heard = now
	s.epoch = epoch
	s.bytes, s.reaches = s.bytes+int64(size+postal.HeaderAllowance), s.reaches|1<<l.to
}

func (p *play) reach(frame int64, now time.Duration) {
	if p.hasFrame && frame <= p.lastFrame {
		return
	}
	if p.hasFrame && p.frameEpoch == p.epoch {
		p.frames, p.playTime = p.frames+frame-p.lastFrame, p.playTime+now-p.frameAt
	}
	p.hasFrame = true
	p.lastFrame = frame
	p.frameAt = now
	p.frameEpoch = p.epoch
}

// sureWidth is how many datagrams must prove a width before a mismatch counts.
const sureWidth = 3

func (m *Match) judgeWidth(s *sender, data []byte, size int, at *capture.Moment) postal.Width {
	sure := max(s.narrow, s.wide)
	before := s.width
	width := s.widthOf(data, size)
	if s.width != before {
		m.play.upsets++
	}
	if sure < sureWidth && max(s.narrow, s.wide) == sureWidth && !m.Has(report.InputWidthMismatch) {
		for _, other := range m.play.senders {
			if other != nil && other.width != 0 && other.width != width {
				m.RaiseAbout(about(s.id, other.id), report.InputWidthMismatch, 0, *at, "%s sends %d-bit inputs and %s sends %d-bit inputs, so they play on different inputs",
					capital(m.label(s.id)), width, m.label(other.id), other.width)
				break
			}
		}
	}
	return width
}

// countEntries checks the entries, and returns 0 if they cannot be trusted.
func (m *Match) countEntries(s *sender, d taken, data []byte, size int, at *capture.Moment) int {
	if size > d.width.MaxDatagram() && !m.Repeat(report.ProtocolOversize, uint64(s.id)) {
		m.RaiseAbout(about(s.id), report.ProtocolOversize, uint64(s.id), *at, "%s sent a datagram of %d bytes; the game's limit is %d",
			capital(m.label(s.id)), size, d.width.MaxDatagram())
	}
	if !d.width.Fits(size) {
		m.Malformed(s.id, size, *at)
		return 0
	}
	if len(data) == size && size > postal.PeerHeaderSize {
		m.checkInputs(s, d.frame, data[postal.PeerHeaderSize:], at)
	}
	if d.width == postal.Narrow {
		return (size - postal.PeerHeaderSize) / 5
	}
	return (size - postal.PeerHeaderSize) / 9
}

// Malformed reports a datagram from a player that is no peer datagram.
func (m *Match) Malformed(id, size int, at capture.Moment) {
	m.Touch(&at)
	m.RaiseAbout(about(id), report.ProtocolMalformed, 1<<63|uint64(id), at, "%s sent a datagram of %s that is no valid peer datagram",
		capital(m.label(id)), prose.Count(size, "byte"))
}
