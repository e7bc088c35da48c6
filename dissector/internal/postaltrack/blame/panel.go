package blame

import (
	"cmp"
	"slices"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/report"
)

// maxHeard bounds what waits for the slowest capture: 16 stalls from each of 32.
const maxHeard = 512

// Panel makes one diagnosis of what each capture of a match shows. Each capture has
// a [Watch] that judges as it would alone, so that more captures never know less.
type Panel struct {
	// Captured has the players whose captures were merged. The caller keeps it up to date.
	Captured players.Set

	match   Match
	watches []*Watch
	wires   *wires // nil unless captures were merged
	// What has been heard waits until the other watches have judged the same time.
	stalls []heardStall
	spells []heardSpell
	ledger ledger

	bulletin bulletin
}

// span is a time of the capture's clock.
type span struct{ from, until time.Duration }

func (s span) length() time.Duration { return s.until - s.from }

func (s span) overlap(other span) time.Duration {
	return max(min(s.until, other.until)-max(s.from, other.from), 0)
}

// heardStall is one watch's account of a stall.
type heardStall struct {
	span
	verdict
	evidence *evidence
}

// heardSpell is one watch's account of a spell of slow play.
type heardSpell struct {
	span
	shares []share
	crawl  *crawl
}

// NewPanel returns the Panel of a match.
func NewPanel(match Match) *Panel { return &Panel{match: match} }

// NewWatch adds a capture. Its Watch takes the match to be in its lobby.
func (p *Panel) NewWatch() *Watch {
	w := &Watch{panel: p}
	p.watches = append(p.watches, w)
	return w
}

// review charges what every watch has had its say on.
func (p *Panel) review() {
	var charges []Charge
	if n := len(p.stalls); n > 0 && (n >= maxHeard || !p.awaits((*Watch).holdingSince, p.stalls[n-1].span)) {
		charges = p.agreeOnStalls(p.stalls)
		p.stalls = nil
	}
	if n := len(p.spells); n > 0 && (n >= maxHeard || !p.awaits((*Watch).crawlingSince, p.spells[n-1].span)) {
		charges = append(charges, p.agreeOnSpells(p.spells)...)
		p.spells = nil
	}
	for _, c := range charges {
		p.ledger.add(c)
		p.tellOver(c)
	}
}

// awaits reports whether a watch has yet to judge something that began within a span.
func (p *Panel) awaits(since func(*Watch) (time.Duration, bool), heard span) bool {
	return slices.ContainsFunc(p.watches, func(w *Watch) bool {
		began, busy := since(w)
		return busy && began < heard.until
	})
}

// pendingCharges judges what is still going on as it stands now, and changes nothing.
func (p *Panel) pendingCharges() []Charge {
	stalls := slices.Clone(p.stalls)
	spells := slices.Clone(p.spells)
	for _, w := range p.watches {
		stalls = append(stalls, w.pendingStalls()...)
		spells = append(spells, w.pendingSpell()...)
	}
	return append(p.agreeOnStalls(stalls), p.agreeOnSpells(spells)...)
}

// agreeOnStalls makes one charge of the accounts of each stall.
func (p *Panel) agreeOnStalls(heard []heardStall) (charges []Charge) {
	slices.SortStableFunc(heard, func(a, b heardStall) int { return cmp.Compare(b.length(), a.length()) })
	for len(heard) > 0 {
		same, rest := heard[:1:1], []heardStall(nil)
		for _, s := range heard[1:] {
			if 2*s.overlap(heard[0].span) >= s.length() {
				same = append(same, s)
			} else {
				rest = append(rest, s)
			}
		}
		agreed := agree(same)
		charges = append(charges, stallCharge(p.match, agreed.verdict, agreed.evidence))
		heard = rest
	}
	slices.SortStableFunc(charges, func(a, b Charge) int { return cmp.Compare(a.at.Packet, b.at.Packet) })
	return charges
}

// agree takes the accounts of one stall, the longest first.
func agree(same []heardStall) heardStall {
	longest := same[0]
	if longest.evidence.outcome == resolved {
		// The player came back after another capture had ended.
		same = slices.DeleteFunc(same, func(s heardStall) bool { return s.cause == report.CauseGone })
	}
	best := slices.MaxFunc(same, func(a, b heardStall) int { return a.merit() - b.merit() })
	for _, other := range same {
		disputes := other.certain && other.suspects&^best.suspects != 0 && best.suspects&^other.suspects != 0
		switch {
		case best.evidence.proves(best.verdict):
		case best.certain && disputes:
			best.verdict = perhaps(report.CauseUnknown, best.suspects|other.suspects)
			return best
		case !best.certain && best.suspects&other.suspects != 0 && best.suspects&^other.suspects != 0:
			narrowed := *best.evidence
			narrowed.cleared |= best.suspects &^ other.suspects
			best.evidence = &narrowed
			best.verdict = narrowed.judge()
		}
	}
	// A capture that began or ended during the stall does not show its length.
	if 3*best.length() < 2*longest.length() {
		best.evidence = longest.evidence
	}
	return best
}

// merit ranks the accounts of one stall: one that the wires prove, one that is
// certain, one with fewer suspects, and one that names the cause more closely.
func (s *heardStall) merit() int {
	var merit int
	switch {
	case s.evidence.proves(s.verdict):
		merit = 2
	case !s.certain:
		merit = -2 * s.suspects.Len()
	}
	if s.cause != report.CauseLine && s.cause != report.CauseUnknown {
		merit++
	}
	return merit
}

// agreeOnSpells takes the account that is certain of most, and of the others the time
// that no better one covers.
func (p *Panel) agreeOnSpells(heard []heardSpell) (charges []Charge) {
	slices.SortStableFunc(heard, func(a, b heardSpell) int {
		return cmp.Or(cmp.Compare(b.decided(), a.decided()), a.suspects().Len()-b.suspects().Len(), cmp.Compare(b.length(), a.length()))
	})
	var taken []span
	for _, s := range heard {
		var covered time.Duration
		for _, other := range taken {
			covered += s.overlap(other)
		}
		if 2*covered > s.length() {
			continue
		}
		taken = append(taken, s.span)
		for _, part := range s.shares {
			if covered > 0 {
				part.lost -= time.Duration(float64(part.lost) * covered.Seconds() / s.length().Seconds())
			}
			charges = append(charges, Charge{verdict: part.verdict, at: s.crawl.start, lost: part.lost, words: speaker{p.match}.ofCrawl(part, s.crawl)})
		}
	}
	return charges
}

// decided is the lost time whose cause is certain.
func (s *heardSpell) decided() (lost time.Duration) {
	for _, part := range s.shares {
		if part.certain {
			lost += part.lost
		}
	}
	return lost
}

func (s *heardSpell) suspects() (all players.Set) {
	for _, part := range s.shares {
		all |= part.suspects
	}
	return all
}
