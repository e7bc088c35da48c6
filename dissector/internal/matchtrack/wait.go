package matchtrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

const (
	stallThreshold = 500 * time.Millisecond
	// noticeable is the shortest wait or silence that can be part of a stall.
	noticeable = stallThreshold / 2
	// shortestInterval is the shipped time between a player's requests, and
	// frameSlack covers the frames by which they run late.
	shortestInterval = 100 * time.Millisecond
	frameSlack       = 100 * time.Millisecond
)

// progress is how far a player has got, and what it is waiting for.
type progress struct {
	first, end int64 // of its latest round
	at         time.Duration
	moving     bool
	wait       *wait
	spare      *wait // one that came to nothing, as most do
}

// wait is one player standing still and asking for one frame.
type wait struct {
	requester int
	frame     int64
	since     time.Duration  // the requester's last progress
	asked     capture.Moment // its first request
	lastAsk   time.Duration
	drops     uint32 // the capture's, at lastAsk
	until     time.Duration
	announced bool
	suspects  [postal.MaxPlayers]suspect
}

// suspect is the evidence about one player who was asked.
type suspect struct {
	asks int
	// seenAt is the first request made although the input had passed the tap.
	seenAt  time.Duration
	cause   report.Cause
	missing int // of its ids
}

// culprit is the player who had to be asked most often.
func (w *wait) culprit() (id int) {
	for i := range w.suspects {
		if w.suspects[i].asks > w.suspects[id].asks {
			id = i
		}
	}
	return id
}

// advance takes the frames of a round. While first_frame is held at 0, at the
// start and at the wrap, only the newest input shows progress.
func (m *Match) advance(s *sender, first, end int64, now time.Duration) {
	p := &s.progress
	if p.moving && first <= p.first && (end <= p.end || postal.Seq(first) != 0) {
		return
	}
	p.first, p.end, p.at, p.moving = first, end, now, true
	if p.wait != nil {
		m.endWait(s, now, false)
	} else if group := m.stalls.pending; group != nil && now-group.until > time.Second {
		m.commitStall()
	}
}

// restarted is called when a sender's counter starts again, after a level change
// or a drop. Without the control stream, that is the only sign of either.
func (m *Match) restarted(s *sender, now time.Duration) {
	m.play.upsets++
	if s.wait != nil && m.phase == dropping {
		m.endWait(s, now, false)
	}
	s.wait, s.progress.at = nil, now
	if !m.hadConn {
		m.play.epoch++
	}
}

func (m *Match) request(s *sender, to int, wanted postal.Seq, at *capture.Moment) {
	now, frame := at.Clock, m.play.unwrap(wanted)
	asked := m.sender(to)
	inbound := m.link(asked, s.id)
	inbound.asked(wanted, now)
	asked.askedBy |= 1 << s.id
	if m.phase != playing && m.phase != dropping || frame < s.progress.first {
		return
	}
	if s.wait != nil && frame > s.wait.frame {
		s.progress.at = now
		m.endWait(s, now, false)
	}
	if s.wait == nil {
		if s.wait, s.spare = s.spare, nil; s.wait == nil {
			s.wait = new(wait)
		}
		*s.wait = wait{requester: s.id, frame: frame, since: s.progress.at, asked: *at}
		// A player who was silent while others asked was not waiting but absent.
		if s.askedBy != 0 && now-s.heard >= noticeable {
			s.wait.since = now
		}
		if m.Env.OnFinding != nil {
			m.schedule()
		}
	}
	w, suspect := s.wait, &s.wait.suspects[to]
	w.lastAsk, w.drops = now, m.Env.Drops
	suspect.asks++
	switch {
	case inbound.datagrams == 0 || inbound.delivered <= frame:
	case suspect.seenAt == 0:
		suspect.seenAt = now
	case now-suspect.seenAt >= noticeable:
		suspect.cause = report.CauseNetwork
	}
}

// linkResumed judges the first datagram on a link since its receiver asked. If
// ids are missing the network lost them; if not, the sender had stopped.
func (m *Match) linkResumed(l *Link, now time.Duration) {
	s := l.sender
	if l.datagrams == 0 || l.restarts != s.restarts || l.drops != m.Env.Drops {
		return
	}
	missing := int(s.current.high-l.lastID) - (s.datagrams - s.duplicated - l.lastCount)
	hidden := m.hiddenLinks(s)
	// A single ask that is answered shows no loss on this link.
	if l.asks > 1 && missing > 0 {
		l.blackoutIDs, l.blackoutAsks, l.unplacedAsks = l.blackoutIDs+missing, l.blackoutAsks+l.asks, l.unplacedAsks+l.asks
	}
	receiver := m.play.senders[l.to]
	if receiver.wait == nil || now-l.heard < noticeable {
		return
	}
	suspect := &receiver.wait.suspects[s.id]
	// A player that wakes up first serves the links that the capture cannot see,
	// and one that is awake answers every ask, so a few stray losses prove nothing.
	if missing >= max(2, 2*hidden+1)+l.asks/2 {
		if suspect.cause = report.CauseNetwork; hidden == 0 {
			suspect.missing += missing
		}
	} else if suspect.cause == "" && (now-s.heard >= noticeable || s.wokeAt > l.heard) {
		suspect.cause = report.CausePaused
	}
}

func (m *Match) endWait(s *sender, until time.Duration, unresolved bool) {
	w := s.wait
	interval := max(w.asked.Clock-w.since, shortestInterval)
	switch {
	case w.drops != m.Env.Drops:
		until = w.lastAsk // the capture may have missed its end
	case until-w.lastAsk > 2*interval+frameSlack && m.hiddenLinks(s) > 0:
		until = w.lastAsk // it went on waiting for a player that the capture cannot see
	}
	if s.wait, w.until = nil, until; until-w.since >= noticeable && !m.followsFromOpenWait(w) {
		m.addWait(w, unresolved)
	} else {
		s.spare = w
	}
}

// followsFromOpenWait reports whether w lay within another player's wait for a
// lower frame, which is still going on.
func (m *Match) followsFromOpenWait(w *wait) bool {
	for _, s := range m.play.senders {
		if s != nil && s.wait != nil && s.wait.frame < w.frame && s.wait.since <= w.since && s.wait.lastAsk > w.since {
			return true
		}
	}
	return false
}

func (m *Match) endWaits(until time.Duration, unresolved bool) {
	for _, s := range m.play.senders {
		if s != nil && s.wait != nil {
			m.endWait(s, until, unresolved)
		}
	}
}

// abandonWaits ends each wait at its last request, when play will not resume.
func (m *Match) abandonWaits() {
	for _, s := range m.play.senders {
		if s != nil && s.wait != nil {
			m.endWait(s, s.wait.lastAsk, true)
		}
	}
}

func (m *Match) cancelWaits() {
	for _, s := range m.play.senders {
		if s != nil {
			s.wait = nil
		}
	}
}
