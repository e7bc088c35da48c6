package postaltrack

import (
	"playtap/capture"
	"playtap/dissector/report"
)

const (
	// aheadProof is how many datagrams in a row must show a player ahead. One or two
	// may be answers, or have overtaken others.
	aheadProof = 4
	// aheadMargin is in frames, for taps that see the two directions at different times.
	aheadMargin = 3
)

// checkRoundSpan takes a round's number of entries. One that follows the rules holds
// the frames from F-lag-1 to F+lag.
func (l *Link) checkRoundSpan(entries int, at *capture.Moment) {
	m := l.Match
	if !l.overlong(entries) {
		l.overlongRounds = 0
	} else if l.overlongRounds++; l.overlongRounds == aheadProof {
		m.RaiseAbout(about(l.From()), report.LockstepAhead, uint64(l.From()), *at, "%s sends rounds of %d inputs, but the host's lag of %d allows %d",
			capital(m.label(l.From())), entries, m.course.lag, m.roundSpan(entries))
	}
}

func (l *Link) overlong(entries int) bool {
	return int64(entries) > l.Match.roundSpan(entries) && max(l.sender.narrow, l.sender.wide) >= sureWidth
}

// checkLead follows a datagram with the sender's newest inputs. Its receiver cannot
// have run any later frame, and so can have no input more than lag+1 beyond them.
// A third player may be as far beyond the receiver again.
func (l *Link) checkLead(at *capture.Moment) {
	if l.play.lastFrame-l.delivered > l.Match.course.lag+aheadMargin {
		l.findLeader(at)
	} else {
		l.outrun = 0
	}
}

func (l *Link) findLeader(at *capture.Moment) {
	m, present := l.Match, l.Match.roster.present()
	if !m.course.lagKnown() || m.phase != playing || !present.Has(l.From()) || !present.Has(l.to) || m.variants != 0 {
		return
	}
	allowed := m.course.lag + 1
	for id := range present.Without(l.From()).All() {
		other := l.play.senders[id]
		if other == nil {
			continue
		}
		limit := allowed + aheadMargin
		if id != l.to {
			limit += allowed
		}
		if lead := other.furthest() - l.delivered; lead > limit {
			if l.outrun++; l.outrun == aheadProof {
				m.RaiseAbout(about(id), report.LockstepAhead, uint64(id), *at, "%s sent input %d frames beyond the newest of %s, but the host's lag of %d allows %d",
					capital(m.label(id)), lead, m.label(l.From()), m.course.lag, allowed)
			}
			return
		}
	}
	l.outrun = 0
}

// furthest is the first frame that none of a sender's links has carried.
func (s *sender) furthest() (frame int64) {
	for to := range s.reaches.All() {
		frame = max(frame, s.links[to].delivered)
	}
	return frame
}
