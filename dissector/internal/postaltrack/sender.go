package postaltrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
)

// sender is what is known of one player's peer datagrams.
type sender struct {
	datagrams, duplicated int
	bytes                 int64
	active                time.Duration // of play, between its first and last datagram
	heard                 time.Duration // its latest datagram
	lastTo                int           // of the datagram with the highest id
	lastFirst             postal.Seq    // and its first_frame
	askedBy               players.Set   // since its latest datagram
	reaches               players.Set
	play                  *play
	*history              // shared by all plays
	sequence

	id                  int
	reordered, requests int
	epoch, drops        uint32
	links               [postal.MaxPlayers]*Link
	firstLoss           capture.Moment
	leaps               []leap
	restartFrame        int64 // the newest input's, when its ids last started again
}

func (s *sender) noteLoss(at *capture.Moment) {
	if s.firstLoss.Packet == 0 {
		s.firstLoss = *at
	}
}

// fingerprint tells a true duplicate from another datagram with the same id.
// The entries need not be hashed, since the frames determine them.
func fingerprint(h *postal.PeerHeader, to, size int) slot {
	mixed := uint64(h.Wanted)<<48 | uint64(h.First)<<32 | uint64(size)<<8 | uint64(to)<<1
	if h.Request {
		mixed |= 1
	}
	return slot(mixed*0x9e3779b97f4a7c15>>33) | filled
}

// sequenceDatagram files a datagram by its id, and says how many ids it skips.
func (m *Match) sequenceDatagram(s *sender, h *postal.PeerHeader, to, size int, now time.Duration) (kind arrival, skipped int) {
	print := fingerprint(h, to, size)
	c, step := s.current, int64(1)
	if c == nil || h.ID != postal.Seq(c.high+1) {
		restarts := s.restarts
		c, step = s.place(h.ID, print, m.roster.known.Len(), s.play.fromStart, now)
		if s.restarts != restarts {
			s.lastTo = -1
			s.restartFrame = s.play.lastFrame + 1
			m.restarted(s.play)
		}
		if step <= 0 {
			return s.revisit(c, step, print), 0
		}
		if step > 1 {
			m.chargeHole(s, c, h, int(step-1), to, now)
		}
	}
	c.high += step
	*c.at(c.high) = print
	if c != s.current {
		return late, 0
	}
	s.lastTo = to
	s.lastFirst = h.First
	s.strays = 0
	return inOrder, int(step - 1)
}

// chargeHole places missing ids on links. A round goes to each other player in
// ascending order, so stepping through that cycle names the receivers, provided
// that it lands on the next one seen and no requests and answers got in between.
func (m *Match) chargeHole(s *sender, c *counter, h *postal.PeerHeader, size, to int, now time.Duration) {
	cycle := (m.roster.present() | 1<<to).Without(s.id)
	peers := cycle.Len()
	landing, rounds := s.lastTo, postal.Seq(size/peers)
	for range size%peers + 1 {
		next := cycle.After(landing)
		if next <= landing {
			rounds++
		}
		landing = next
	}
	charge, receiver := chargeUnplaced, s.lastTo
	// Each new round raises first_frame, except while that is held at 0.
	stepping := landing == to && c == s.current && (h.First == s.lastFirst+rounds || h.First == 0 && (size < peers || s.askedBy == 0))
	if !stepping && h.Request && s.play.watch.Asking(s.id) && to == s.lastTo && s.askedBy == 0 {
		charge = to // more requests like the ones around them
	}
	if s.drops != m.Env.Drops {
		charge, stepping = chargeMissed, false
	}
	remembered := min(size, window)
	s.charged[charge] += size - remembered
	for i := size - remembered; i < size; i++ {
		if stepping {
			receiver = cycle.After(receiver)
			charge = receiver
		}
		s.charged[charge]++
		*c.at(c.high + 1 + int64(i)) = holeSlot(charge, now)
	}
}
