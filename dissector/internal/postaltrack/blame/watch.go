package blame

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// Datagram is a peer datagram that is no duplicate, with its numbers unwrapped.
type Datagram struct {
	From, To int
	ID       int64
	// It holds the sender's inputs from First up to, but not including, End.
	First, End int64
	Wanted     int64 // in a request
	Request    bool
	// Late says that a datagram with a higher id came before it.
	Late bool
	// Restarted says that the sender's ids have started again.
	Restarted bool
	// Drops counts the times so far that the capture missed packets.
	Drops uint32
}

// Match is what the lobby tells of a match.
type Match interface {
	// Label names a player.
	Label(id int) string
	// Seat describes a player's place on the network.
	Seat(id int) Seat
	// Tell hears of each stall and each spell of slow play, while it lasts and at its end.
	Tell(report.Finding)
}

// Seat is a player's place on the network.
type Seat struct {
	IP   [16]byte
	Port uint16 // that the others send to
	Host bool
	// Inside says that the others were given an address behind the player's NAT.
	Inside bool
}

// Watch follows the play of one match, as one capture shows it.
type Watch struct {
	// Players are those in the match now. The caller keeps it up to date.
	Players players.Set

	panel    *Panel
	playing  bool
	dropping bool
	lagKnown bool
	lag      int64
	drops    uint32

	open   *hold // play stands still now
	ending *hold // the one before, during its grace
	// stalledUntil is when the latest stall ended.
	stalledUntil time.Duration

	runners [postal.MaxPlayers]*runner
	pace    pace
}

// SetLag takes the host's setting. Without it, the datagrams are relied on.
func (w *Watch) SetLag(lag int) {
	w.lag = int64(min(lag, postal.MaxLag))
	w.lagKnown = true
}

// Play says that a level starts or goes on after a drop, or is found under way.
func (w *Watch) Play(now time.Duration) {
	if w.dropping && w.open != nil {
		w.endHold(now, byDrop)
	}
	w.discardHold()
	w.pace.interrupt()
	w.dropping = false
	w.playing = true
	for id := range w.Players.All() {
		r := w.runner(id)
		r.stand = stand{frame: r.frame, since: now, heard: now, firstID: r.nextID, begun: r.begun}
	}
}

// Pause says that play stops by design. Players who are a few frames behind then
// wait in a way that looks like a stall and is none.
func (w *Watch) Pause() {
	w.playing = false
	w.dropping = false
	w.discardHold()
	w.pace.interrupt()
	for id := range w.Players.All() {
		w.runner(id).begun = false
	}
}

// Drop says that play stops until a player has been dropped.
func (w *Watch) Drop() { w.dropping = true }

// Stop says that play will not go on.
func (w *Watch) Stop() {
	if w.open != nil {
		for id := range w.Players.All() {
			w.runner(id).awaited = w.Awaited(id)
		}
		w.endHold(w.open.lastAsk, unresolved)
	}
	w.judgeEnding()
	w.Pause()
	w.endSpell()
}

// Datagram takes the next datagram.
func (w *Watch) Datagram(d *Datagram, at *capture.Moment) {
	r := w.runner(d.From)
	r.reaches |= 1 << d.To
	if r.continuesRound(d) {
		r.served |= 1 << d.To
		return
	}
	now := at.Clock
	w.drops = d.Drops
	if w.ending != nil && now-w.ending.end > grace {
		w.judgeEnding()
	}
	if d.Restarted || !r.known {
		w.restart(r, d, now)
	}
	if !w.lagKnown {
		w.learnLag(d)
	}
	kind := r.kindOf(d, w.lag)
	if d.Late && frameOf(d, kind, w.lag) <= r.frame {
		r.countLate(kind)
	} else {
		w.follow(r, d, kind, at)
	}
	switch kind {
	case request:
		w.runner(d.To).ask(d.From, d.Wanted, now)
		w.pace.slice.gaits[d.From].asks++
		w.takeRequest(d, at)
	case answer:
		r.takeTrip(d, w.lag, now)
		w.open.takeAnswer(d, now)
		w.ending.takeAnswer(d, now)
	}
}

func (w *Watch) runner(id int) *runner {
	if w.runners[id] == nil {
		w.runners[id] = new(runner)
	}
	return w.runners[id]
}

// restart follows a player's ids to a new count. Without the control stream,
// that is the only sign of a level change or a drop.
func (w *Watch) restart(r *runner, d *Datagram, now time.Duration) {
	if w.open.askers().Has(d.From) && w.dropping {
		w.endHold(now, byDrop)
	} else if w.open.askers().Has(d.From) {
		w.discardHold()
	}
	r.nextID = d.ID
	r.stand = stand{frame: r.frame, since: now, heard: now, firstID: d.ID}
	w.pace.interrupt()
}

// learnLag reads the lag from a request, whose entries start lag+1 frames before
// the one that it wants. Until then it goes by the 2*lag+2 entries of a full round.
func (w *Watch) learnLag(d *Datagram) {
	lag := w.lag
	if d.Request && !heldAtZero(d.First) {
		lag = d.Wanted - d.First - 1
		w.lagKnown = true
	} else if !w.runners[d.From].mayAnswer(d) {
		lag = max(lag, (d.End-d.First-1)/2)
	}
	lag = min(max(lag, 0), postal.MaxLag)
	if lag == w.lag {
		return
	}
	for _, r := range w.runners {
		if r != nil && !heldAtZero(r.first) {
			r.frame += lag - w.lag
		}
	}
	w.lag = lag
	w.pace.interrupt()
}

// everLinked are the players at either end of a captured datagram.
func (w *Watch) everLinked() (linked players.Set) {
	for id, r := range w.runners {
		if r != nil && r.reaches != 0 {
			linked |= r.reaches | 1<<id
		}
	}
	return linked
}

// view is which links the capture holds.
type view struct {
	players players.Set
	links   [postal.MaxPlayers]players.Set // in either direction
	// seat is the player at whose machine or router the capture was taken. With
	// two players, or more than one player's links, it is nobody.
	seat int
	// oneWay says that the capture lacks datagrams that must have arrived.
	oneWay bool
	// sharing has the players whose address another player has too.
	sharing players.Set
	// captured has the players whose captures were merged.
	captured players.Set
}

func (v *view) shows(a, b int) bool { return v.links[a].Has(b) }

// suspectsOfLoss are those on whose line the rounds of some players may be lost.
func (v *view) suspectsOfLoss(lossy players.Set) players.Set {
	if v.seat == nobody {
		return v.players
	}
	return lossy | players.Of(v.seat)
}

func (w *Watch) view(present players.Set) view {
	v := view{players: present, seat: nobody, sharing: w.sharing(present), captured: w.panel.Captured}
	common := present
	for from := range present.All() {
		r := w.runner(from)
		for to := range (r.reaches & present).All() {
			v.links[from] |= 1 << to
			v.links[to] |= 1 << from
			common &= players.Of(from, to)
			// Nobody runs more frames than a round holds without the other's inputs.
			v.oneWay = v.oneWay || r.ran > 2*w.lag+2 && !w.runner(to).reaches.Has(from)
		}
	}
	if common.Len() == 1 {
		v.seat = common.First()
	}
	return v
}

func (w *Watch) sharing(present players.Set) (sharing players.Set) {
	var addresses [postal.MaxPlayers][16]byte
	for id := range present.All() {
		addresses[id] = w.panel.match.Seat(id).IP
		for other := range present.Below(id).All() {
			if addresses[id] == addresses[other] {
				sharing |= players.Of(id, other)
			}
		}
	}
	return sharing
}
