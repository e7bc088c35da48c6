package blame

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
)

const (
	// Play is slow when it runs below slowRate frames a second for slowWindow.
	slowRate   = 22
	slowWindow = 3 * time.Second
	// healthyRate ends a slow spell. It is well above slowRate, so that a pace that
	// wavers around that makes one spell.
	healthyRate = 26
	// sliceLength is the step in which the window moves.
	sliceLength = slowWindow / 6
	// quickFrame is the longest that a frame can take at slowRate. A machine that
	// draws such frames is not what makes play slow.
	quickFrame = time.Second / slowRate
	// maxHitchKinds bounds the different verdicts on the hitches of one spell.
	maxHitchKinds = 32
)

// pace follows the front of play, which is the highest frame that anyone has reached.
type pace struct {
	timed   bool // frontAt is within unbroken play
	front   int64
	frontAt time.Duration
	slice   stretch                            // being filled
	window  [slowWindow / sliceLength]progress // the latest slices, newest first
	spell   spell
	// reachedAt has the time at which the front came to each of the last frames.
	// Nobody is more than lag+1 frames behind it.
	reachedAt [postal.MaxLag + 2]time.Duration
}

// progress is some frames, and the time that they took.
type progress struct {
	frames int64
	time   time.Duration
}

func (p *progress) add(other progress) {
	p.frames += other.frames
	p.time += other.time
}

func (p progress) rate() float64 { return float64(p.frames) / p.time.Seconds() }

func (p progress) below(rate int64) bool {
	return time.Duration(p.frames)*time.Second < time.Duration(rate)*p.time
}

// lost is the time lost against the game's own pace.
func (p progress) lost() time.Duration { return p.time - time.Duration(p.frames)*frameTime }

// stretch is some play, stalls apart, and how each player kept up with it.
type stretch struct {
	progress
	start capture.Moment
	frame int64 // its first
	gaits [postal.MaxPlayers]gait
}

// gait is how one player ran.
type gait struct {
	frames int32
	losses int32 // frames that came after a stray loss
	quick  int32 // frames that took less than quickFrame
	// The requests that it sent within the capture's view, and its datagrams outside it.
	asks, unseen int32
	behind       time.Duration // the sum, over its frames, of the time after the front
}

func (s *stretch) add(other *stretch) {
	if s.time == 0 {
		s.start = other.start
		s.frame = other.frame
	}
	s.progress.add(other.progress)
	for id, g := range other.gaits {
		sum := &s.gaits[id]
		sum.frames += g.frames
		sum.losses += g.losses
		sum.quick += g.quick
		sum.asks += g.asks
		sum.unseen += g.unseen
		sum.behind += g.behind
	}
}

// spell is the slices of poor pace since the pace was last healthy.
type spell struct {
	stretch
	slow    bool // for a whole window, so that it will be reported
	hitches []hitches
}

// hitches are the short holds with one verdict.
type hitches struct {
	verdict
	count int
	time  time.Duration
}

func (s *spell) addHitch(v verdict, length time.Duration) {
	index := slices.IndexFunc(s.hitches, func(h hitches) bool { return h.verdict == v })
	if index < 0 && len(s.hitches) == maxHitchKinds {
		return
	}
	if index < 0 {
		index = len(s.hitches)
		s.hitches = append(s.hitches, hitches{verdict: v})
	}
	s.hitches[index].count++
	s.hitches[index].time += length - frameTime
}

func (s *spell) undecidedHitches() (count int) {
	for _, h := range s.hitches {
		if !h.certain {
			count += h.count
		}
	}
	return count
}

// interrupt leaves the time until the front next moves out of the pace.
func (p *pace) interrupt() { p.timed = false }

func (p *pace) reached(frame int64) *time.Duration {
	return &p.reachedAt[uint64(frame)%uint64(len(p.reachedAt))]
}

// timeFrame takes a player's step to its next frame.
func (w *Watch) timeFrame(id int, r *runner, at *capture.Moment) {
	p := &w.pace
	now := at.Clock
	r.awaited += w.awaitedUntil(r, now)
	if r.nextFrame > p.front {
		w.moveFront(r, at)
	}
	behind := now - *p.reached(r.nextFrame)
	if !p.timed || r.length() >= StallLength || now-behind < w.stalledUntil || p.front-r.nextFrame > w.lag+1 {
		return
	}
	g := &p.slice.gaits[id]
	g.frames++
	if r.strayLoss() {
		g.losses++
	}
	g.behind += behind
	g.unseen += int32(r.unseen)
	if r.length() < quickFrame {
		g.quick++
	}
}

func (w *Watch) moveFront(r *runner, at *capture.Moment) {
	p := &w.pace
	step := progress{frames: r.nextFrame - p.front, time: at.Clock - p.frontAt}
	if p.timed && w.playing && w.isPlay(step, r) {
		if p.slice.time == 0 {
			p.slice.start = *at
			p.slice.frame = p.front
		}
		p.slice.progress.add(step)
	}
	for frame := max(p.front+1, r.nextFrame-postal.MaxLag); frame <= r.nextFrame; frame++ {
		*p.reached(frame) = at.Clock
	}
	p.front = r.nextFrame
	p.frontAt = at.Clock
	p.timed = true
	if p.slice.time >= sliceLength {
		w.endSlice()
	}
}

// isPlay reports whether a step of the front counts towards the pace. Stalls do
// not, and nor do holes in the capture or steps of its clock.
func (w *Watch) isPlay(step progress, r *runner) bool {
	now := w.pace.frontAt + step.time
	stalled := w.open != nil && now-w.open.exchanges[0].since >= StallLength || w.pace.frontAt < w.stalledUntil
	if stalled || step.frames > 2*w.lag+2 {
		return false
	}
	// An interface that is down captures no requests, but the ids count them.
	return step.time < StallLength || r.unseen > 0 && w.drops == 0
}

func (w *Watch) endSlice() {
	p := &w.pace
	copy(p.window[1:], p.window[:])
	p.window[0] = p.slice.progress
	if p.slice.below(healthyRate) {
		p.spell.add(&p.slice)
	}
	p.slice = stretch{}
	var window progress
	for i := 0; i < len(p.window) && window.time < slowWindow; i++ {
		window.add(p.window[i])
	}
	switch {
	case window.time < slowWindow:
	case window.below(slowRate):
		p.spell.slow = true
	case !window.below(healthyRate) && !p.window[0].below(healthyRate):
		w.endSpell()
	case !p.spell.slow && p.spell.time > 2*slowWindow:
		// A pace that is poor but never slow must not drown a later spell's evidence.
		w.endSpell()
	}
}

func (w *Watch) endSpell() {
	w.panel.spells = append(w.panel.spells, w.pendingSpell()...)
	w.pace.spell = spell{hitches: w.pace.spell.hitches[:0]}
	w.forgetRecentTrips()
	w.panel.review()
}

// pendingSpell judges the spell as it stands now, if it is slow.
func (w *Watch) pendingSpell() []heardSpell {
	if !w.pace.spell.slow {
		return nil
	}
	whole := w.pace.spell
	if w.pace.slice.below(healthyRate) {
		whole.add(&w.pace.slice)
	}
	// A player who left during the spell may be the one that it was about.
	present := w.Players | (^players.Set(0)).Where(func(id int) bool { return whole.gaits[id].frames > 0 })
	if present.Len() < 2 {
		return nil
	}
	c := &crawl{spell: &whole, view: w.view(present), lag: w.lag}
	c.trips = w.recentTrips(&c.view)
	c.loss = w.panel.wires.steadyLoss(present)
	c.far = w.panel.wires.farFromAll(present, w.lag)
	return []heardSpell{{span: span{whole.start.Clock, w.pace.frontAt}, shares: c.judge(), crawl: c}}
}

// crawlingSince is when the spell that is not yet judged began.
func (w *Watch) crawlingSince() (since time.Duration, crawling bool) {
	return w.pace.spell.start.Clock, w.pace.spell.time > 0
}

// Awaited is the time for which, at the capture point, another player was ready to
// run a frame and lacked this player's input.
func (w *Watch) Awaited(id int) time.Duration {
	r := w.runner(id)
	if w.open == nil {
		return r.awaited
	}
	return r.awaited + w.awaitedUntil(r, w.open.lastAsk)
}

// awaitUnheard counts the wait for an input that passed the capture point and then
// reached nobody. If only one player lacks it, the sender is not what all wait for.
func (w *Watch) awaitUnheard(x *exchange) {
	r := w.runner(x.asked)
	others := w.Players.Without(x.asked)
	content := others.Where(func(id int) bool {
		other := w.open.exchangeFor(id, x.asked, x.frame)
		return other == nil || other.asks < 2
	})
	if content == 0 && others.Len() > 1 && x.frame <= r.frame+w.lag {
		r.awaited += x.last - max(x.since, r.unheardUntil)
		r.unheardUntil = x.last
	}
}

// awaitedUntil is how long the front has stood past a player's last input.
func (w *Watch) awaitedUntil(r *runner, now time.Duration) time.Duration {
	lacking := r.frame + w.lag + 1
	if !w.pace.timed || w.pace.front < lacking {
		return 0
	}
	return max(now-max(*w.pace.reached(lacking), r.since), 0)
}
