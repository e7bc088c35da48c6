package blame

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

const (
	// maxUpdates bounds the different verdicts that are told of one stall or spell.
	maxUpdates = 8
	// sureHitches is how many it takes to blame the network before a spell is over. On
	// a lossy line, the first two or three may fall on one link by chance.
	sureHitches = 4
)

// bulletin is what a listener has been told of the trouble that goes on. Nothing in it
// reaches the report.
type bulletin struct {
	stall, spell story
	// current has the verdicts as of the latest Brief.
	current []Charge
	// settled is the first request of the latest stall that was told to be over.
	settled int64
	// cutShort says that the capture has ended, and so shows the end of nothing.
	cutShort bool
}

// story is one stall or one spell of slow play.
type story struct {
	open bool
	at   capture.Moment
	told []verdict
}

// isNews: a verdict that says no more than one before it is not worth a line.
func (s *story) isNews(v verdict) bool {
	return len(s.told) < maxUpdates && !slices.ContainsFunc(s.told, func(told verdict) bool {
		if v.certain {
			return told.certain && told.suspects == v.suspects
		}
		return told.suspects&^v.suspects == 0
	})
}

func (s *story) named() (all players.Set) {
	for _, v := range s.told {
		all |= v.suspects
	}
	return all
}

func (b *bulletin) storyOf(c *Charge) *story {
	if c.stall != nil {
		return &b.stall
	}
	return &b.spell
}

// Brief judges what goes on now as if the capture ended here, and tells what is new.
// silent says that no datagram has passed for a long time.
func (p *Panel) Brief(now time.Duration, silent bool) {
	b := &p.bulletin
	var lasting, ended []heardStall
	var spells []heardSpell
	holding, crawling := len(p.stalls) > 0, len(p.spells) > 0
	for _, w := range p.watches {
		for _, s := range w.pendingStalls() {
			switch {
			case s.evidence.outcome == unresolved && s.length() >= beyondChance:
				lasting = append(lasting, s)
			case s.evidence.outcome != unresolved && now-s.until > grace && len(p.watches) == 1:
				// The datagram that would have it judged has not come.
				ended = append(ended, s)
			}
		}
		spells = append(spells, w.pendingSpell()...)
		holding = holding || w.open != nil || w.ending != nil
		crawling = crawling || w.pace.spell.slow
	}
	for _, c := range p.agreeOnStalls(ended) {
		p.tellOver(c)
	}
	b.current = p.agreeOnStalls(lasting)
	for i := range b.current {
		b.current[i] = p.notForGood(b.current[i], lasting[0].evidence)
	}
	for i := range spells {
		spells[i].doubtEarlyHitches()
	}
	if !silent {
		b.current = append(b.current, p.agreeOnSpells(spells)...)
	}
	for _, c := range b.current {
		p.tellOngoing(c)
	}
	if !holding {
		p.dropStory(&b.stall, report.LockstepStall, "Nobody is waiting any more")
	}
	if silent {
		p.dropStory(&b.spell, report.LockstepSlow, "No more play is seen")
	} else if !crawling {
		p.dropStory(&b.spell, report.LockstepSlow, "Play is no longer slow")
	}
}

// doubtEarlyHitches opens the verdicts that the rest of the spell may well overturn.
func (s *heardSpell) doubtEarlyHitches() {
	lossy := s.crawl.players.Where(s.crawl.lossy) != 0
	for i := range s.shares {
		part := &s.shares[i]
		network := part.hitches > 0 && part.cause != report.CausePaused
		if network && (part.hitches < sureHitches || lossy && part.cause == report.CausePath) {
			part.verdict = perhaps(report.CauseLine, s.crawl.players)
		}
	}
}

// notForGood takes back "gone", since a player who is silent now may yet return.
func (p *Panel) notForGood(c Charge, e *evidence) Charge {
	if c.cause != report.CauseGone {
		return c
	}
	return stallCharge(p.match, perhaps(report.CauseUnknown, c.suspects), e)
}

// Waits says that a listener has been told that play stands still.
func (p *Panel) Waits(request capture.Moment) { p.bulletin.stall = story{open: true, at: request} }

// CutShort says that the capture ends, whatever goes on.
func (p *Panel) CutShort() { p.bulletin.cutShort = true }

func (p *Panel) tellOngoing(c Charge) {
	s := p.bulletin.storyOf(&c)
	if !s.isNews(c.verdict) {
		return
	}
	*s = story{open: true, at: c.at, told: append(s.told, c.verdict)}
	finding := c.news(report.Ongoing)
	finding.Text = "So far: " + finding.Text
	p.match.Tell(finding)
}

// tellOver gives the verdict on a stall or a spell that has ended.
func (p *Panel) tellOver(c Charge) {
	b := &p.bulletin
	if c.stall != nil {
		if b.settled == c.at.Packet {
			return
		}
		b.settled = c.at.Packet
	}
	*b.storyOf(&c) = story{}
	state := report.Over
	if b.cutShort && (c.stall == nil || c.stall.Unresolved) {
		state = ""
	}
	p.match.Tell(c.news(state))
}

// dropStory ends a story that has come to no verdict.
func (p *Panel) dropStory(s *story, code report.Code, text string) {
	if !s.open {
		return
	}
	p.match.Tell(report.Finding{
		Code: code, Severity: code.Severity(report.ProtocolPostal), Packet: s.at.Packet, Time: track.TimeOf(s.at),
		Text: text, Count: 1, Players: report.PlayerSet(s.named()), State: report.Over,
	})
	*s = story{}
}

func (c *Charge) news(state report.State) report.Finding {
	finding := c.Finding()
	finding.State, finding.Cause, finding.Certain = state, c.cause, c.certain
	return finding
}

// Standing is what a player is charged with.
type Standing struct {
	// Cause is that of the trouble that goes on now, or "" if it is no suspect.
	Cause   report.Cause
	Certain bool
	// Lost is the play time that was certainly lost by its fault alone.
	Lost time.Duration
	// Costliest is the cause of most of that, among the trouble that is over.
	Costliest report.Cause
}

// Standing is a player's, as of the latest Brief.
func (p *Panel) Standing(id int) (s Standing) {
	alone := func(v verdict) bool { return v.certain && v.suspects == players.Of(id) }
	var most time.Duration
	for i := range p.ledger.accounts {
		a := &p.ledger.accounts[i]
		if !alone(a.verdict) {
			continue
		}
		lost := a.stalls.lost + a.spells.lost
		s.Lost += lost
		if lost > most {
			most, s.Costliest = lost, a.cause
		}
	}
	for i := range p.bulletin.current {
		c := &p.bulletin.current[i]
		if c.suspects.Has(id) && (s.Cause == "" || c.certain && !s.Certain) {
			s.Cause, s.Certain = c.cause, c.certain
		}
		if alone(c.verdict) {
			s.Lost += c.lost
		}
	}
	return s
}
