package postaltrack

import (
	"math"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/postal"
)

// steadyVotes is how many datagrams must have proved a sender's width before
// further ones go uncounted.
const steadyVotes = 8

// steadiness marks a link on which nothing is going on but one round after
// another. Nine datagrams in ten are such, and nextRound does for them what
// anyDatagram would. That saves over a tenth of the large analysis; see docs/performance.md.
type steadiness struct {
	generation uint32 // the play's, when the link became steady
	size       uint8  // of its rounds; 0 if it is not steady
	entries    uint8
	from, to   uint8
}

// generation changes with every event that ends steady play, since each of its
// three counts only ever grows.
func (l *Link) generation() uint32 { return l.play.upsets + l.play.epoch + l.Match.Env.Drops }

// settle decides, after a datagram, whether the link is steady.
func (l *Link) settle(size, entries int) {
	s := l.sender
	l.steady.size = 0
	widthSettled := max(s.narrow, s.wide) >= steadyVotes
	if entries == 0 || size > math.MaxUint8 || !widthSettled || !l.upToDate() || l.asked() || l.suspect(entries) || l.routed.game.thorough {
		return
	}
	l.steady.generation = l.generation()
	l.steady.size = uint8(size)
	l.steady.entries = uint8(entries)
}

// upToDate reports whether the link has had rounds since play last paused, the
// sender last restarted, the capture last dropped packets and frames last wrapped.
func (l *Link) upToDate() bool {
	m := l.Match
	running := l.started && l.timedSilence && l.play.hasFrame && l.roundEpoch == l.play.epoch
	sameDrops := l.roundDrops == m.Env.Drops && l.drops == m.Env.Drops
	sameCounter := l.roundRestarts == l.sender.restarts && l.restarts == l.sender.restarts
	return running && sameDrops && sameCounter && l.play.unwrap(postal.Seq(l.round)) == l.round
}

// suspect reports whether the next round may be set aside, or break a rule.
func (l *Link) suspect(entries int) bool {
	s := l.sender
	inStep := l.delivered == l.round+int64(entries) && s.lastFirst-postal.Seq(l.round) <= 1
	return !inStep || !s.stock() || len(s.leaps) > 0 || l.overlongRounds > 0 || l.overlong(entries)
}

// asked reports whether the next datagram may be an answer, or end a blackout.
func (l *Link) asked() bool {
	pending := l.asks > 0 || l.sender.askedBy != 0 || l.blackoutIDs != 0 || l.blackoutAsks != 0
	ahead := max(l.wanted[0].Unwrap(l.round), l.wanted[1].Unwrap(l.round)) > l.round
	return pending || l.askedAt != 0 && ahead
}

// nextRound takes a whole datagram if it is just the next round of a steady link.
// If not, it changes nothing.
func (l *Link) nextRound(h *postal.PeerHeader, data []byte, at *capture.Moment, repeat bool) bool {
	if len(data) != int(l.steady.size) {
		return false
	}
	m := l.Match
	s := l.sender
	first := l.round + 1
	c := s.current
	if h.Request || h.ID != postal.Seq(c.high+1) ||
		h.First != postal.Seq(first) || h.First == 0 || l.steady.generation != l.generation() || l.play.lastFrame-l.round >= window {
		return false
	}
	now := at.Clock
	to := int(l.steady.to)
	end := first + int64(l.steady.entries)
	c.high++
	*c.at(c.high) = fingerprint(h, to, len(data))
	// The rest of a round tells the diagnosis nothing that its first datagram did not.
	if h.First != s.lastFirst || to <= s.lastTo {
		l.play.watch.Datagram(&blame.Datagram{From: int(l.steady.from), To: to, ID: c.high, First: first, End: end, Drops: m.Env.Drops}, at)
	}
	s.lastTo = to
	s.lastFirst = h.First
	s.strays = 0

	l.time(now, true)
	l.round = first
	l.roundAt = now
	l.missing = l.missing << 1
	l.lastID = c.high
	l.lastCount = s.datagrams - s.duplicated
	l.delivered = max(l.delivered, end)
	l.play.reach(end-1, now)
	l.checkLead(at)

	l.datagrams = l.datagrams + 1
	l.longestSilence = max(l.longestSilence, now-l.heard)
	l.heard = now
	s.datagrams = s.datagrams + 1
	s.active = s.active + now - s.heard
	s.heard = now
	s.bytes += int64(len(data) + postal.HeaderAllowance)
	if !repeat {
		m.checkInputs(s, first, data[postal.PeerHeaderSize:], at)
	}
	return true
}
