package blame

import (
	"slices"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/report"
)

// crawl is what the capture shows of one spell of slow play.
type crawl struct {
	*spell
	view
	trips trips
	lag   int64
	// What merged captures add: the links that keep losing datagrams, and the player
	// who alone is too far away.
	loss damage
	far  players.Set
}

// share is the part of a spell's lost time that has one verdict.
type share struct {
	verdict
	lost    time.Duration
	hitches int // or 0 if the pace was slow without them
}

// judge shares out the time that a spell lost.
func (c *crawl) judge() (shares []share) {
	lossy := share{verdict: c.lossyFault(&c.loss)}
	showsLoss := c.losesDatagrams() || c.players.Where(c.lossy) != 0
	for _, part := range c.byItself() {
		switch {
		case !part.certain && showsLoss && lossy.settles(part.verdict):
			lossy.lost += part.lost
		case !part.certain && part.cause == report.CauseLatency && c.far != 0:
			shares = append(shares, share{verdict: certainly(report.CauseLatency, c.far.First()), lost: part.lost})
		default:
			shares = append(shares, part)
		}
	}
	if lossy.lost > 0 {
		shares = append(shares, lossy)
	}
	return shares
}

// byItself shares it out by what one capture shows.
func (c *crawl) byItself() []share {
	if c.oneWay {
		return []share{{verdict: perhaps(report.CauseUnknown, c.players), lost: c.lost()}}
	}
	if v, found := c.slowMachine(); found && !c.losesDatagrams() {
		return []share{{verdict: v, lost: c.lost()}}
	}
	shares, hitched := c.hitchShares()
	// rest is the spell as it would have been without the hitches.
	rest := progress{frames: c.frames, time: c.time - hitched}
	if len(shares) > 0 && !rest.below(slowRate) {
		return shares
	}
	v := c.judgeRest(rest)
	if v.cause != report.CauseLatency && 2*hitched >= c.lost() {
		return shares
	}
	return append(shares, share{verdict: v, lost: rest.lost()})
}

// judgeRest gives the cause of slowness that no machine and no hitches account for.
func (c *crawl) judgeRest(rest progress) verdict {
	if lossy := c.players.Where(c.lossy); lossy != 0 {
		return perhaps(report.CauseLine, c.suspectsOfLoss(lossy))
	}
	// Up to a frame of a round trip is the time until the program reads the network.
	trip := c.trips.measured(&c.view) - frameTime
	// Hitches that were too short to be judged leave the rest slower than it was,
	// so beside them the round trips must be enough to make play slow by themselves.
	enough := !c.losesDatagrams() || slowsPlay(trip, c.lag)
	if enough && c.explainedBy(trip, rest) {
		return c.latency(rest)
	}
	return perhaps(report.CauseUnknown, c.players)
}

// slowsPlay reports whether a link with that round trip makes play slow by itself.
func slowsPlay(trip time.Duration, lag int64) bool {
	return trip/2+frameTime >= time.Duration(lag+1)*quickFrame
}

// losesDatagrams: the network failed often enough to account for a fifth of the loss.
func (c *crawl) losesDatagrams() bool {
	var lost time.Duration
	for _, h := range c.hitches {
		if h.cause != report.CausePaused && h.cause != report.CauseUnknown {
			lost += h.time
		}
	}
	return 5*lost >= c.lost()
}

// frameLength is the mean time of a frame.
func (p progress) frameLength() time.Duration { return p.time / time.Duration(max(p.frames, 1)) }

// slack is how long lag+1 frames take, less one frame's drawing. It is the time
// that an input has to arrive, so the pace is set by whatever takes that long.
func (c *crawl) slack(p progress) time.Duration {
	return time.Duration(c.lag+1)*p.frameLength() - frameTime
}

// behind is how long after the front a player reached its frames, on average, by
// the time that it did so and not the time that the capture heard of it.
func (c *crawl) behind(id int) time.Duration {
	g := &c.gaits[id]
	leg, _ := c.trips.distance(id)
	return g.behind/time.Duration(max(g.frames, 1)) - leg/2
}

// last is the player who was the furthest behind.
func (c *crawl) last() int {
	last := c.players.First()
	for id := range c.players.All() {
		if c.behind(id) > c.behind(last) {
			last = id
		}
	}
	return last
}

// slowMachine: P draws no frame quickly, and the others' inputs are there early.
// P is then the last by a good part of the slack. A distant player is not, once the time
// that its datagrams travel is taken off, because it waits as much as the others.
func (c *crawl) slowMachine() (v verdict, found bool) {
	last := c.last()
	others := c.players.Without(last)
	early := others.Where(func(id int) bool { return 4*(c.behind(last)-c.behind(id)) > c.slack(c.progress) })
	if !c.neverQuick(last) || early != others {
		return v, false
	}
	if _, recent := c.trips.distance(last); !recent {
		// A line that has since grown slow would look the same.
		return perhaps(report.CauseSlow, c.lineSuspects(last)), true
	}
	return certainly(report.CauseSlow, last), true
}

// neverQuick: the player's frames came one by one, and each took long. Jitter makes
// some look quick.
func (c *crawl) neverQuick(id int) bool {
	g := &c.gaits[id]
	return 3*g.quick < g.frames && !c.lossy(id)
}

func (c *crawl) lossy(id int) bool {
	g := &c.gaits[id]
	return heavyLoss(int64(g.losses), int64(g.frames))
}

// lineSuspects are those whose line could make a player seem to be the last.
func (c *crawl) lineSuspects(last int) players.Set {
	if c.players.Len() == 2 {
		return c.players
	}
	return players.Of(last)
}

// hitchShares: a fault that came again and again, each time too short for a stall.
// Hitches that could not be decided count for the certain verdict that they allow.
func (c *crawl) hitchShares() (shares []share, total time.Duration) {
	var undecided []hitches
	for _, h := range c.hitches {
		if h.certain && c.recurs(h) {
			shares = append(shares, share{h.verdict, h.time, h.count})
		} else {
			undecided = append(undecided, h)
		}
	}
	for _, h := range undecided {
		index := slices.IndexFunc(shares, func(s share) bool { return s.certain && s.suspects&^h.suspects == 0 })
		if index >= 0 {
			shares[index].lost += h.time
			shares[index].hitches += h.count
		} else if c.recurs(h) && h.cause != report.CauseUnknown {
			shares = append(shares, share{h.verdict, h.time, h.count})
		}
	}
	for i := range shares {
		shares[i].lost = min(shares[i].lost, c.lost()-total)
		total += shares[i].lost
	}
	return slices.DeleteFunc(shares, func(s share) bool { return s.lost == 0 }), total
}

// recurs rules out one hitch, or a few among many, that were judged on a stray loss.
func (c *crawl) recurs(h hitches) bool { return h.count >= 2 && 4*h.time >= c.lost() }

// explainedBy: at most lag+1 frames run in a link's one-way delay plus one frame's
// drawing, and with this round trip that is about the pace that there was. Round
// trips are measured at their shortest, so a third is allowed for jitter.
func (c *crawl) explainedBy(trip time.Duration, p progress) bool {
	return 3*trip/2 >= 2*c.slack(p)
}

// latency: the round trips of P are long, and those of the others are not.
func (c *crawl) latency(p progress) verdict {
	v := c.trips.farthest(&c.view)
	// A slow machine answers late too, by up to one of its frames.
	if v.suspects.Where(c.neverQuick) != 0 && !c.explainedBy(c.trips.measured(&c.view)-p.frameLength(), p) {
		return perhaps(report.CauseUnknown, c.players)
	}
	if c.seat == nobody {
		return v
	}
	others := c.players.Without(c.seat)
	if v.suspects == c.players && c.waitOnlyForSeat(others) {
		return certainly(report.CauseLatency, c.seat)
	}
	// If the others do not wait for P as the seat does, only their one link is long.
	rest := others &^ v.suspects
	ahead := func(id int) bool { return 2*(c.behind(c.seat)-c.behind(id)) > c.slack(c.progress) }
	if v.certain && rest != 0 && rest.Most(ahead) {
		return perhaps(report.CauseLatency, v.suspects|players.Of(c.seat))
	}
	return v
}

// waitOnlyForSeat: the others often asked the seat, and hardly ever each other, as
// they would if they were all far apart.
func (c *crawl) waitOnlyForSeat(others players.Set) bool {
	var asks, unseen int32
	for id := range others.All() {
		asks += c.gaits[id].asks
		unseen += c.gaits[id].unseen
	}
	// Asking each other as often would show as a request and an answer for each.
	return asks >= 4*int32(others.Len()) && 2*unseen < asks
}

// curingLag is the lowest lag at which inputs that take so long cost no time.
func curingLag(oneWay time.Duration) int64 {
	return int64((oneWay + frameTime - 1) / frameTime)
}
