package postaltrack

import (
	"cmp"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// play is the state of the lockstep traffic, as one capture shows it.
type play struct {
	vantage int
	watch   *blame.Watch
	senders [postal.MaxPlayers]*sender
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

	reading *reading // at the latest beat, or nil
}

func (p *play) unwrap(frame postal.Seq) int64 {
	if !p.hasFrame {
		return int64(frame)
	}
	return frame.Unwrap(p.lastFrame)
}

// front is the play that has got furthest, or nil if none has run a frame.
func (m *Match) front() (front *play) {
	for _, p := range m.plays {
		if p.hasFrame && (front == nil || p.lastFrame > front.lastFrame) {
			front = p
		}
	}
	return front
}

// unwrap is for a frame in a control message.
func (m *Match) unwrap(frame postal.Seq) int64 {
	if front := m.front(); front != nil {
		return front.unwrap(frame)
	}
	return int64(frame)
}

func (p *play) finish() {
	p.watch.Stop()
	for _, s := range p.senders {
		if s != nil {
			for i := range s.leaps {
				s.leaps[i].link.countStray(&s.leaps[i])
			}
			s.leaps = nil
			s.sequence.release()
		}
	}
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

// Link returns one capture's link between two players, who are at the ends of flow.
func (m *Match) Link(vantage, from, to int, flow capture.Flow) *Link {
	r := &m.roster
	p := m.playOf(vantage)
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
	m.shareRoster()
	m.peers |= 1<<from | 1<<to
	m.Retract(report.CaptureNoPlay, 0)
	return p.link(m, from, to)
}

func (p *play) sender(m *Match, id int) *sender {
	if p.senders[id] == nil {
		p.senders[id] = &sender{id: id, play: p, history: m.historyOf(id), lastTo: -1, drops: p.drops}
	}
	return p.senders[id]
}

func (p *play) link(m *Match, from, to int) *Link {
	s := p.sender(m, from)
	if s.links[to] == nil {
		s.links[to] = &Link{Match: m, play: p, sender: s, to: to, steady: steadiness{from: uint8(from), to: uint8(to)}}
	}
	return s.links[to]
}

// peersOf is the number of players that a sender's rounds go to.
func (m *Match) peersOf(s *sender) int {
	return m.roster.present().Without(s.id).Len()
}

// hiddenLinks is the number of a sender's links that the capture does not show.
func (m *Match) hiddenLinks(s *sender) int {
	return ((m.peers | m.roster.present()) &^ s.reaches).Without(s.id).Len()
}

// From is the sending player's id.
func (l *Link) From() int { return int(l.steady.from) }

// startsRematch reports whether a datagram for frame 0 starts another match, whose
// lobby the capture lacks. Within a match, frames return to 0 only by wrapping.
func (l *Link) startsRematch(h *postal.PeerHeader, now time.Duration) bool {
	m, p := l.Match, l.play
	if len(m.conns) > 0 && m.phase != aborted && now-m.Last.Clock < endedLinger {
		return false // it is stale
	}
	return h.ID <= smallID && now-l.sender.heard >= lateLimit && abs(p.unwrap(0)-p.lastFrame) > postal.MaxEntries
}

// taken is what a peer datagram turned out to be.
type taken struct {
	width postal.Width
	frame int64 // first_frame, unwrapped
	// skipped counts the link's rounds that are missing just before it.
	skipped   int
	malformed bool
}

// take follows a datagram of size bytes, of which data was captured. A repeat is
// another capture's sighting of one that has been counted and checked.
func (l *Link) take(h *postal.PeerHeader, data []byte, size int, at *capture.Moment, repeat bool) taken {
	if !repeat {
		l.Match.countDatagram(h, size, at)
	}
	if len(data) == size && l.nextRound(h, data, at, repeat) {
		return taken{width: l.sender.width, frame: l.round}
	}
	return l.anyDatagram(h, data, size, at, repeat)
}

func (m *Match) countDatagram(h *postal.PeerHeader, size int, at *capture.Moment) {
	m.Touch(at)
	m.Bytes += int64(size)
	if h.Request {
		m.requests++
	} else {
		m.inputs++
	}
}

func (l *Link) anyDatagram(h *postal.PeerHeader, data []byte, size int, at *capture.Moment, repeat bool) taken {
	m, s := l.Match, l.sender
	readable := !repeat && m.readable(s, data, size, at)
	if readable {
		m.judgeWidth(s, data, size, at)
	}
	out := taken{width: cmp.Or(s.width, postal.Wide), frame: l.play.unwrap(h.First)}
	out.malformed = !repeat && (!readable || !out.width.Fits(size))
	if out.malformed {
		m.reportMalformed(s.id, data, size, at)
	}
	if !m.variants.Has(s.id) && !l.setAside(h, size, at, repeat) {
		out.skipped = l.follow(h, data, size, at, readable)
	}
	return out
}

// follow moves the link on by a datagram, and checks its entries if told to. It
// returns the number of rounds that are missing before it.
func (l *Link) follow(h *postal.PeerHeader, data []byte, size int, at *capture.Moment, check bool) int {
	m := l.Match
	s := l.sender
	now := at.Clock
	if h.Request {
		l.play.upsets++
		s.requests++
	}
	if s.current == nil && h.ID == 1 {
		m.sawRestart = true
	}
	restarts := s.restarts
	kind, skipped := m.sequenceDatagram(s, h, l.to, size, now)
	out := taken{width: cmp.Or(s.width, postal.Wide), frame: l.play.unwrap(h.First)}
	if check {
		m.checkEntries(s, out, data, size, at)
	}
	entries := countEntries(out.width, size)
	end := out.frame + int64(entries)

	answer := !h.Request && l.isAnswer(h.First, now)
	if kind != duplicate {
		l.play.watch.Datagram(&blame.Datagram{
			From: s.id, To: l.to, ID: h.ID.Unwrap(s.current.high), First: out.frame, End: end, Wanted: l.play.unwrap(h.Wanted),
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
		if skipped > 0 && m.hiddenLinks(s) == 0 {
			s.noteLoss(at)
		}
		if l.asks > 0 {
			l.resume()
		}
		if h.Request {
			m.request(s, l.to, h.Wanted, now)
			m.noteOverrun(s.id, l.play.unwrap(h.Wanted), at)
		} else {
			if !answer && out.frame > l.round {
				l.checkRoundSpan(entries, at)
			}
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
		l.play.reach(end-1, now)
		if kind == inOrder && end == l.delivered {
			l.checkLead(at)
		}
	}
	l.account(size, now)
	l.settle(size, entries)
	return out.skipped
}

// restarted is called when a sender's counter starts again, after a level change
// or a drop. Without the control stream, that is the only sign of either.
func (m *Match) restarted(p *play) {
	p.upsets++
	m.sawRestart = true
	if !m.hadConn {
		p.epoch++
	}
}

func (m *Match) request(s *sender, to int, wanted postal.Seq, now time.Duration) {
	back := s.play.link(m, to, s.id)
	back.noteRequest(wanted, now)
	back.sender.askedBy |= 1 << s.id
	m.Env.Wake(&m.Timer, m.stallDeadline())
}

// noteRepair counts the inputs that only this datagram's redundancy supplied.
func (l *Link) noteRepair(d taken, end int64, at *capture.Moment) {
	if d.frame <= l.delivered {
		l.repaired += max(min(d.skipped, int(end-l.delivered)-1), 0)
	}
	l.sender.noteLoss(at)
}

func (l *Link) account(size int, now time.Duration) {
	s, epoch := l.sender, l.play.epoch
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

func (m *Match) judgeWidth(s *sender, data []byte, size int, at *capture.Moment) {
	sure := max(s.narrow, s.wide)
	before := s.width
	width := s.widthOf(data, size)
	if s.width != before {
		for _, p := range m.plays {
			p.upsets++
		}
	}
	if sure < sureWidth && max(s.narrow, s.wide) == sureWidth && !m.Has(report.InputWidthMismatch) {
		for id, other := range m.histories {
			if other != nil && !m.variants.Has(id) && other.width != 0 && other.width != width {
				m.RaiseAbout(about(s.id, id), report.InputWidthMismatch, 0, *at, "%s sends %d-bit inputs and %s sends %d-bit inputs, so they play on different inputs",
					capital(m.label(s.id)), width, m.label(id), other.width)
				break
			}
		}
	}
}

func (m *Match) checkEntries(s *sender, d taken, data []byte, size int, at *capture.Moment) {
	if size > d.width.MaxDatagram() && !m.Repeat(report.ProtocolOversize, uint64(s.id)) {
		m.RaiseAbout(about(s.id), report.ProtocolOversize, uint64(s.id), *at, "%s sent a datagram of %d bytes; the game's limit is %d",
			capital(m.label(s.id)), size, d.width.MaxDatagram())
	}
	if d.width.Fits(size) && len(data) == size && size > postal.PeerHeaderSize {
		m.checkInputs(s, d.frame, data[postal.PeerHeaderSize:], at)
	}
}

// countEntries is 0 if the entries cannot be trusted.
func countEntries(width postal.Width, size int) int {
	if !width.Fits(size) {
		return 0
	}
	return (size - postal.PeerHeaderSize) / width.EntrySize()
}
