package blame

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
)

// kind is why a datagram was sent.
type kind uint8

const (
	round kind = iota // to everyone, after each frame
	request
	answer
)

// runner is how far one player has got.
type runner struct {
	first   int64       // the first frame of its latest round
	nextID  int64       // the id after that round or any later datagram
	roundID int64       // the id at which that round starts
	served  players.Set // those whom that round was seen going to
	reaches players.Set
	known   bool // it has been heard
	stand
	ran    int64 // frames, while the capture ran
	losses int64 // stray ones
	// usualGap is about the longest time between two of its recent frames.
	usualGap time.Duration
	// awaited is the time for which another player was ready before its input was.
	awaited      time.Duration
	unheardUntil time.Duration // the end of the latest time that awaitUnheard added
	probes       []probe       // by the player who asked it
	highestAsked int64         // frame
}

// stand is one player's time at one frame. A player's ids count its datagrams to
// everybody, so they tell what it did on links that the capture lacks.
type stand struct {
	frame   int64 // the next to run
	since   time.Duration
	heard   time.Duration // its latest datagram
	firstID int64         // the id after the frame's round
	seen    int64         // requests and answers in the capture
	begun   bool          // it has sent a round since the level started

	// The longest silence, the id that was next when it began, and the ids that
	// were used up during it.
	silentSince time.Duration
	silence     time.Duration
	silentID    int64
	skippedIDs  int64

	until time.Duration
	// unseen counts requests and answers that are not in the capture.
	unseen int64
	// The datagram that ended the stand, if one has, and the frame that it showed.
	ended     bool
	endedBy   kind
	nextFrame int64
}

func (s *stand) length() time.Duration { return s.until - s.since }

// heldAtZero reports whether a round's first frame says nothing of the sender's.
// The game holds it at 0 for a few rounds at the start, and again at each wrap.
func heldAtZero(first int64) bool { return postal.Seq(first) == 0 }

// strayLoss reports whether the stand ended after a lost round, and sooner than an
// outage that shows as a hitch would let it.
func (s *stand) strayLoss() bool { return s.nextFrame > s.frame+1 && s.length() < 2*hitchLength }

// heavyLoss reports whether stray losses are so common that several in a row are no
// surprise. Redundancy hides anything below a tenth.
func heavyLoss(losses, frames int64) bool { return losses >= 5 && 10*losses >= frames }

// continuesRound reports whether d is the latest round again, to another player.
func (r *runner) continuesRound(d *Datagram) bool {
	return d.First == r.first && d.ID > r.roundID && d.ID < r.firstID && !r.served.Has(d.To) && !d.Request && !d.Restarted
}

// kindOf tells rounds from answers, which have the same form. One that may be
// either is a round if it is just what the next round would be. A short one from
// far ahead of the last round answers a request that is no longer remembered.
func (r *runner) kindOf(d *Datagram, lag int64) kind {
	full := d.End-d.First == 2*lag+2
	switch {
	case d.Request:
		return request
	case d.End == d.First:
		return answer
	case !r.mayAnswer(d) && (full || d.First > r.highestAsked || d.First <= r.first+1):
		return round
	case d.Late:
		return answer
	case heldAtZero(d.First) && (!r.begun || d.End-1-lag > r.frame):
		return round
	case full && (d.First == r.first+1 || d.First == r.frame-lag):
		return round
	}
	return answer
}

// frameOf is the frame that the sender has reached at least. A player at frame F
// has inputs up to F+lag, and starts a round at F-lag-1.
func frameOf(d *Datagram, kind kind, lag int64) int64 {
	switch {
	case kind == request:
		return d.Wanted
	case d.End == d.First:
		return 0
	case kind == round && !heldAtZero(d.First):
		return max(d.First+lag+1, d.End-1-lag)
	}
	return d.End - 1 - lag
}

func (r *runner) countLate(kind kind) {
	if kind != round {
		r.seen++
	}
}

// follow moves a player on to its next datagram.
func (w *Watch) follow(r *runner, d *Datagram, kind kind, at *capture.Moment) {
	now := at.Clock
	peers := w.Players.Without(d.From)
	firstID := d.ID
	nextID := d.ID + 1
	if kind == round {
		// A round goes to the others in ascending order of id.
		firstID -= int64(peers.Below(d.To).Len())
		nextID = firstID + int64(peers.Len())
	}
	if now-r.heard > r.silence {
		r.silentSince = r.heard
		r.silence = now - r.heard
		r.silentID = r.nextID
		r.skippedIDs = max(firstID-r.nextID, 0)
	}
	frame := frameOf(d, kind, w.lag)
	switch {
	case !r.known:
		r.known = true
		r.frame = max(frame, 0)
		r.firstID = nextID
	case frame > r.frame:
		r.end(kind, frame, firstID, peers.Len(), now)
		w.advance(d.From, r, at)
		r.stand = stand{frame: frame, since: now, firstID: nextID, begun: true}
	case kind != round:
		r.seen++
	}
	r.heard = now
	r.nextID = max(r.nextID, nextID)
	if kind == round {
		r.first = d.First
		r.roundID = firstID
		r.served = players.Of(d.To)
		r.firstID = nextID
		r.seen = 0
		r.begun = true
	}
}

// end closes the stand with a datagram that shows a later frame.
func (r *runner) end(kind kind, frame, id int64, peers int, now time.Duration) {
	missedRounds := frame - r.frame
	if kind == round {
		missedRounds--
	}
	r.until = now
	r.ended = true
	r.endedBy = kind
	r.nextFrame = frame
	r.unseen = id - r.firstID - r.seen - missedRounds*int64(peers)
	r.ran += frame - r.frame
	switch {
	case r.strayLoss():
		r.losses++
	case missedRounds == 0 && r.length() < StallLength:
		// The gap fades to half in about 45 frames, which outlasts a burst at any lag.
		r.usualGap = max(r.length(), r.usualGap-r.usualGap/64)
	}
}

// standSoFar is the stand that is still going on, as it is at a time.
func (r *runner) standSoFar(now time.Duration) stand {
	s := r.stand
	s.until = now
	s.unseen = r.nextID - s.firstID - s.seen
	if now-s.heard > s.silence {
		s.silentSince = s.heard
		s.silence = now - s.heard
	}
	return s
}

// advance takes a stand that has just ended.
func (w *Watch) advance(id int, r *runner, at *capture.Moment) {
	w.timeFrame(id, r, at)
	w.ending.takeStand(id, r)
	if w.open == nil {
		return
	}
	w.open.takeStand(id, r)
	if w.open.isEndedBy(id, r, w.lag) {
		w.endHold(at.Clock, resolved)
	}
}
