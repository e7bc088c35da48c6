package postaltrack

import (
	"fmt"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

const (
	// Loss is told once lossBeats hold fewestLosses, and alarmingLoss of a sender's
	// datagrams. Fewer are a stray loss, which the report sums up.
	lossBeats    = 8
	fewestLosses = 3
	alarmingLoss = 0.02
	// It is over once calmBeats hold under calmLoss. Both are well apart from the
	// above, so that a line that wavers is told of once.
	calmBeats = 20
	calmLoss  = 0.005
	// lossHoldoff gathers senders into one finding, as when the receiver's line fails.
	lossHoldoff = 2 * time.Second
)

// lossAlarm follows each sender's loss outside of stalls, whose verdict says more.
type lossAlarm struct {
	totals [postal.MaxPlayers]traffic
	recent [calmBeats][postal.MaxPlayers]traffic
	beats  int
	// lossy has the senders whose loss has been told, and is not yet over.
	lossy      players.Set
	quietUntil time.Duration
}

// over sums a sender's latest beats.
func (a *lossAlarm) over(beats, id int) (sum traffic) {
	for back := range min(beats, a.beats) {
		t := a.recent[(a.beats-1-back)%calmBeats][id]
		sum.arrived += t.arrived
		sum.lost += t.lost
	}
	return sum
}

func (a *lossAlarm) alarming(id int) bool {
	sum := a.over(lossBeats, id)
	// What has only just gone missing may be late, and no more.
	settled := sum.lost - max(a.over(1, id).lost, 0)
	return min(settled, sum.lost) >= fewestLosses && sum.lossShare() >= alarmingLoss
}

func (a *lossAlarm) calm(id int) bool {
	sum := a.over(calmBeats, id)
	return sum.lost <= 0 || sum.lossShare() < calmLoss
}

func (m *Match) watchLoss(p *play, now capture.Moment, silent bool) {
	a := &m.beat.loss
	var latest [postal.MaxPlayers]traffic
	for id, s := range p.senders {
		if s != nil {
			total := s.traffic(m)
			latest[id], a.totals[id] = total.since(a.totals[id]), total
		}
	}
	if silent {
		m.tellLossOver(p, a.lossy, "No more datagrams are seen %s")
		a.beats = 0
		return
	}
	if !p.watch.Playing() || p.watch.Stalled(now.Clock) {
		return
	}
	a.recent[a.beats%calmBeats] = latest
	a.beats++
	if now.Clock < a.quietUntil {
		return
	}
	m.tellLossOver(p, a.lossy&^p.watch.Players, "No more datagrams are seen %s")
	m.tellLossOver(p, a.lossy.Where(a.calm), "Datagrams %s arrive again")
	if begun := (p.watch.Players &^ a.lossy).Where(a.alarming); begun != 0 {
		m.tellLoss(p, begun)
		a.quietUntil = now.Clock + lossHoldoff
	}
}

func (m *Match) tellLoss(p *play, senders players.Set) {
	a := &m.beat.loss
	a.lossy |= senders
	var sum traffic
	for id := range senders.All() {
		t := a.over(lossBeats, id)
		sum.arrived += t.arrived
		sum.lost += t.lost
	}
	m.announceLoss(p, senders, report.Ongoing, func(way string) string {
		return fmt.Sprintf("About %.0f%% of the latest datagrams %s were lost on the way; that does not show at which end", 100*sum.lossShare(), way)
	})
}

func (m *Match) tellLossOver(p *play, senders players.Set, format string) {
	if senders == 0 {
		return
	}
	m.beat.loss.lossy &^= senders
	m.announceLoss(p, senders, report.Over, func(way string) string { return fmt.Sprintf(format, way) })
}

// announceLoss names both ends, since loss says nothing of which is at fault.
func (m *Match) announceLoss(p *play, senders players.Set, state report.State, sentence func(way string) string) {
	var receivers players.Set
	for id := range senders.All() {
		receivers |= p.senders[id].lossyLinks()
	}
	way := "from " + m.panel.Names(senders) + " to " + m.panel.Names(receivers)
	finding := m.Session.New(report.SequenceLoss, m.Last, sentence(way))
	finding.Players, finding.State = report.PlayerSet(senders|receivers), state
	m.Announce(finding)
}

// lossyLinks are the receivers whose links show loss, or else all that it may be on.
func (s *sender) lossyLinks() players.Set {
	if shown := s.reaches.Where(func(to int) bool { return s.links[to].estimatedLoss() > 0 }); shown != 0 {
		return shown
	}
	return s.reaches
}
