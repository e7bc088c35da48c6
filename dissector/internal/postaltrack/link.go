package postaltrack

import (
	"time"

	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/postal"
)

// answerWindow is how long after a request a datagram may be its answer.
const answerWindow = 2 * time.Second

// Link is the traffic from one player to another. What every datagram touches
// comes first, here and in sender, to take few cache lines.
type Link struct {
	Match  *Match
	play   *play
	sender *sender
	steady steadiness
	routed *routedMatch

	datagrams      int
	heard          time.Duration // its latest datagram
	longestSilence time.Duration
	// lastID and lastCount are the sender's highest id and its number of
	// datagrams when this link last had one.
	lastID    int64
	lastCount int
	delivered int64 // the first frame that the link has not carried
	outrun    int   // datagrams in a row that found another player too far ahead
	rounds

	to                    int
	duplicated, reordered int
	epoch, drops          uint32
	timedSilence          bool
	restarts              int
	repaired              int
	overlongRounds        int // in a row
	stale                 staleRun

	// wanted holds the last two frames that the receiver asked the sender for.
	wanted  [2]postal.Seq
	askedAt time.Duration
	asks    int // since the link's latest datagram
	// unplacedAsks are the asks made while ids went missing on no known link.
	unplacedAsks int
	// lossAlone is the estimated loss while, of merged captures, the sender's did not run.
	// unfollowed counts the datagrams that left while the receiver's could not tell.
	lossAlone, unfollowed int
}

// estimatedLoss goes by this link alone.
func (l *Link) estimatedLoss() int { return l.missingCount + l.blackoutLoss }

// rounds follows first_frame, which each round raises by exactly 1. That shows
// a link's loss even when the sender's other links are not captured.
type rounds struct {
	round     int64  // the highest first_frame
	missing   uint64 // bit n: round-1-n has not come
	roundAt   time.Duration
	interval  time.Duration // between the last two rounds, or -1
	jitter    time.Duration
	intervals int

	started       bool
	missingCount  int
	roundEpoch    uint32
	roundRestarts int
	roundDrops    uint32
	// blackout is a silence in which the receiver kept asking. It hides lost
	// requests and answers, and counts once it proves to hide rounds too.
	blackoutIDs, blackoutAsks int
	blackoutLoss              int
}

// isAnswer reports whether a datagram that is no request answers one.
func (l *Link) isAnswer(first postal.Seq, now time.Duration) bool {
	return (first == l.wanted[0] || first == l.wanted[1]) && l.askedAt != 0 && now-l.askedAt < answerWindow
}

func (l *Link) noteRequest(wanted postal.Seq, now time.Duration) {
	if l.askedAt == 0 {
		l.wanted[1] = wanted
	} else if wanted != l.wanted[0] {
		l.wanted[1] = l.wanted[0]
	}
	l.wanted[0] = wanted
	l.askedAt = max(now, 1)
	l.asks = l.asks + 1
}

// resume takes the first datagram on a link since its receiver asked. The ids that
// are missing since the last may be requests and answers that were lost.
func (l *Link) resume() {
	s := l.sender
	if l.datagrams == 0 || l.restarts != s.restarts || l.drops != l.Match.Env.Drops {
		return
	}
	missing := int(s.current.high-l.lastID) - (s.datagrams - s.duplicated - l.lastCount)
	// A single ask that is answered shows no loss on this link.
	if l.asks > 1 && missing > 0 {
		l.blackoutIDs += missing
		l.blackoutAsks += l.asks
		l.unplacedAsks += l.asks
	}
}

// takeRound returns the number of rounds that are missing before this one.
func (l *Link) takeRound(first int64, answer bool, now time.Duration) (gap int) {
	m, r := l.Match, &l.rounds
	step := first - r.round
	switch {
	case !r.started && !answer:
		r.started, r.interval = true, -1
	case !r.started, step == 0, step > 1 && answer:
		return 0
	case step < 0:
		if bit := uint64(1) << (-step - 1); r.missing&bit != 0 {
			r.missing, r.missingCount = r.missing&^bit, r.missingCount-1
		}
		return 0
	case step == 1:
		r.missing <<= 1
		r.time(now, r.roundEpoch == l.play.epoch && !answer)
	default:
		r.missing, r.interval = r.missing<<step, -1
		if l.skipsAreLoss(first) {
			gap = int(step - 1)
			r.missing |= 1<<gap - 1
			r.missingCount += gap
			l.countBlackout(gap)
		}
	}
	r.round = first
	r.roundAt = now
	r.roundEpoch = l.play.epoch
	r.roundRestarts = l.sender.restarts
	r.roundDrops = m.Env.Drops
	r.blackoutIDs, r.blackoutAsks = 0, 0
	return gap
}

// skipsAreLoss is false where first_frame jumps by itself: at the wrap and at
// the end of a level.
func (l *Link) skipsAreLoss(first int64) bool {
	m := l.Match
	if halt := m.course.halt; halt != nil && first > *halt-m.course.lag-1 && l.round <= *halt-m.course.lag {
		return false
	}
	return postal.Seq(first) != 0 && l.roundRestarts == l.sender.restarts && l.roundDrops == m.Env.Drops
}

// countBlackout estimates the requests and answers lost along with gap rounds:
// one of each per ask, but no more than the missing ids leave room for.
func (l *Link) countBlackout(gap int) {
	if l.blackoutAsks > 0 {
		l.blackoutLoss += max(min(l.blackoutIDs-gap*l.Match.peersOf(l.sender), 2*l.blackoutAsks-1), 0)
	}
}

// time adds to the jitter: the mean change between consecutive intervals.
func (r *rounds) time(now time.Duration, continuous bool) {
	interval := now - r.roundAt
	if !continuous || interval >= blame.StallLength {
		interval = -1
	} else if r.interval >= 0 {
		r.jitter += (interval - r.interval).Abs()
		r.intervals++
	}
	r.interval = interval
}
