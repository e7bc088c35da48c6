package postaltrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// A datagram whose frames or id are far from its neighbours' must not move what is
// known of the match. One from the past is stale at once. One that leaps ahead may
// follow a gap in the capture, so it waits for its sender's next datagrams to tell.

const (
	// staleFrames is how far behind its link a datagram is more than reordered.
	staleFrames = 8
	// staleSpell is how long only stale datagrams must come before it is the link's
	// place that is wrong. A queue that empties late takes less.
	staleSpell = 250 * time.Millisecond
	// askInterval is the least time per request or answer on a link: a quarter of
	// the shipped game's wait between requests.
	askInterval = 25 * time.Millisecond
	// spareRounds allows for the ids of rounds that are under way.
	spareRounds = 4
)

// leap is a datagram that waits to be borne out. Each link has at most one.
type leap struct {
	link   *Link
	header postal.PeerHeader
	size   int
	end    int64 // the frame after its last
	at     capture.Moment
	ahead  bool // by its frames, and not only by its id
	repeat bool
}

// staleRun is a link's stale datagrams since its last sound one.
type staleRun struct {
	count int
	since time.Duration
}

// setAside takes a datagram that is out of place, and reports whether it was.
func (l *Link) setAside(h *postal.PeerHeader, size int, at *capture.Moment, repeat bool) bool {
	s := l.sender
	entries := countEntries(s.width, size)
	d := leap{link: l, header: *h, size: size, end: l.play.unwrap(h.First) + int64(entries), at: *at, repeat: repeat}
	if l.isStale(&d) {
		l.takeStale(&d)
		return true
	}
	borneOut := l.judgeLeaps(&d, entries)
	d.ahead = l.leapsFrames(&d, entries)
	if borneOut || !d.ahead && !l.leapsIDs(&d) {
		return false
	}
	l.play.upsets++
	s.leaps = append(s.leaps, d)
	return true
}

func (l *Link) isStale(d *leap) bool {
	if l.delivered == 0 || d.end >= l.delivered-staleFrames || !l.sender.width.Fits(d.size) {
		l.stale.count = 0
		return false
	}
	if l.stale.count == 0 {
		l.stale.since = d.at.Clock
	}
	l.stale.count++
	l.play.upsets++
	if l.stale.count <= maxStrays || d.at.Clock-l.stale.since < staleSpell {
		return true
	}
	// The strays came first, as they may at the start of a capture.
	l.stale.count = 0
	l.delivered = d.end
	l.started = false
	l.play.lastFrame = d.end - 1
	l.sender.history.forget()
	return false
}

// takeStale counts a datagram as a copy, or as one that was taken for lost.
func (l *Link) takeStale(d *leap) {
	s, h := l.sender, &d.header
	print := fingerprint(h, l.to, d.size)
	knows := func(c *counter) bool { return c != nil && c.step(h.ID) <= 0 && c.step(h.ID) > -window }
	copied := func(c *counter) bool { return knows(c) && *c.at(c.high + c.step(h.ID)) == print }
	own := s.current
	if d.end <= s.restartFrame {
		own = s.old
	}
	if copied(s.current) || copied(s.old) {
		s.duplicated++
		l.duplicated++
	} else {
		s.reordered++
		l.reordered++
		if knows(own) {
			s.revisit(own, own.step(h.ID), print)
		}
		if first := l.play.unwrap(h.First); !h.Request && l.started && first < l.round {
			l.takeRound(first, false, d.at.Clock)
		}
	}
	l.countStray(d)
	if behind := l.delivered - d.end; behind > postal.MaxEntries && !d.repeat {
		m := l.Match
		m.RaiseAbout(about(s.id, l.to), report.SequenceStray, uint64(s.id), d.at, "A datagram from %s to %s came %s late, and is left out of the figures of play",
			m.label(s.id), m.label(l.to), prose.Count(int(behind), "frame"))
	}
}

func (l *Link) countStray(d *leap) {
	l.datagrams++
	l.sender.datagrams++
	l.sender.bytes += int64(d.size + postal.HeaderAllowance)
	l.sender.reaches |= 1 << l.to
}

// leapsFrames reports whether a datagram is more than a round ahead of everybody.
func (l *Link) leapsFrames(d *leap, entries int) bool {
	p := l.play
	if !p.hasFrame && !(p.fromStart && p.drops == l.Match.Env.Drops) {
		return false
	}
	return abs(d.end-1-p.lastFrame) > l.Match.roundSpan(entries) && (d.end > p.lastFrame || !p.hasFrame)
}

// roundSpan is the most entries that a round holds. Without the lag, the datagram
// in hand is the measure.
func (m *Match) roundSpan(entries int) int64 {
	if m.course.lagKnown() {
		return 2*m.course.lag + 2
	}
	return max(int64(entries), staleFrames)
}

// leapsIDs reports whether an id is further on than its sender can have counted, is
// long past, or starts again although the server has announced nothing.
func (l *Link) leapsIDs(d *leap) bool {
	m, s, id := l.Match, l.sender, d.header.ID
	if s.current == nil {
		return false
	}
	step := s.current.step(id)
	switch {
	case s.old != nil && d.at.Clock-s.restartedAt < 2*lateLimit && abs(s.old.step(id)) <= smallID:
		return false
	case id > 0 && id <= smallID && (step < 0 || step > window):
		return m.hadConn && m.phase == playing && !s.armed && abs(step) > smallID
	}
	if s.armed && int64(id) < abs(step) && step <= -window {
		return false // the announced restart, with its first ids lost
	}
	frames := max(l.play.unwrap(d.header.First)-l.play.unwrap(s.lastFirst), 0)
	return step <= -window || step > m.idsFor(frames, d.at.Clock-s.heard)
}

// idsFor is the most ids that a player uses over some frames and time.
func (m *Match) idsFor(frames int64, elapsed time.Duration) int64 {
	peers := postal.MaxPlayers - 1
	if m.course.lagKnown() {
		peers = m.roster.known.Len()
	}
	return int64(peers) * (frames + spareRounds + int64(max(elapsed, 0)/askInterval))
}

// judgeLeaps settles the sender's waiting datagrams by its next one, and reports
// whether that bears them out. The rest of a stray round proves nothing.
func (l *Link) judgeLeaps(next *leap, entries int) (borneOut bool) {
	s := l.sender
	if len(s.leaps) == 0 {
		return false
	}
	sameRound := !slices.ContainsFunc(s.leaps, func(d leap) bool { return d.link == l })
	if sameRound && (l.leapsFrames(next, entries) || l.leapsIDs(next)) {
		return false
	}
	for i := range s.leaps {
		d := &s.leaps[i]
		frames, ids := next.end-d.end, next.header.ID.Unwrap(int64(d.header.ID))-int64(d.header.ID)
		if frames < -1 || frames > postal.MaxEntries || ids <= 0 || ids > l.Match.idsFor(frames, next.at.Clock-d.at.Clock) {
			d.link.takeStray(d, next.header.ID)
			continue
		}
		borneOut = true
		// Time never runs backwards for the diagnosis. Later rounds repeat the inputs.
		d.at.Clock = next.at.Clock
		d.link.follow(&d.header, nil, d.size, &d.at, false)
	}
	s.leaps = s.leaps[:0]
	return borneOut
}

// takeStray counts a leap that nothing bore out. If it stands in the place of one
// of the sender's datagrams, that one was not lost.
func (l *Link) takeStray(d *leap, nextID postal.Seq) {
	m, s, h := l.Match, l.sender, d.header
	newRound := !h.Request && l.play.unwrap(h.First) > l.round
	if c := s.current; c != nil && (d.ahead || newRound) {
		if !d.ahead {
			h.ID = postal.Seq(c.high + 1)
		}
		if step := c.step(h.ID); step > 0 && step < c.step(nextID) && step <= smallID {
			h.First = s.lastFirst
			m.sequenceDatagram(s, &h, l.to, d.size, d.at.Clock)
			if newRound {
				l.round++
				l.missing <<= 1
			}
		}
	}
	l.countStray(d)
	switch {
	case d.repeat:
	case d.ahead:
		m.RaiseAbout(about(s.id), report.SequenceStray, uint64(s.id), d.at, "A datagram from %s has first_frame %d while play is at frame %d, and is left out of the figures of play",
			m.label(s.id), d.header.First, l.play.lastFrame)
	default:
		m.RaiseAbout(about(s.id), report.SequenceStray, uint64(s.id), d.at, "A datagram from %s has datagram_id %d while its others are near %d, and is left out of the figures of play",
			m.label(s.id), d.header.ID, nextID)
	}
}

// strayInLobby takes a datagram from the midst of a level that comes to a lobby in
// full view, and reports whether it did. Several mean that the start was missed.
func (m *Match) strayInLobby(h *postal.PeerHeader, size int, at *capture.Moment) bool {
	inView := m.roster.present() != 0 && m.Env.Drops == 0 && !m.course.unseen && m.watchedConn()
	if m.phase != lobby || !inView || h.First == 0 && h.ID <= smallID {
		return false
	}
	if m.inputs+m.requests == maxStrays {
		m.Withdraw(report.SequenceStray, postal.MaxPlayers)
		return false
	}
	m.countDatagram(h, size, at)
	m.Raise(report.SequenceStray, postal.MaxPlayers, *at, "A datagram with first_frame %d came before the match had started, and is left out of the figures of play", h.First)
	return true
}
