package postaltrack

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// reportPlay fills in the lockstep figures, and returns the findings in them.
func (m *Match) reportPlay(out *report.Postal) (findings []report.Finding) {
	p := &m.play
	out.Senders = []report.Sender{}
	out.Links = []report.Link{}
	out.Cheats = track.Listed(p.cheats)
	if p.hasFrame {
		out.LastFrame, out.FrameRate = new(p.lastFrame), track.Rate(p.frames, p.playTime)
	}
	mixed := false
	for _, s := range p.senders {
		if s == nil || s.datagrams == 0 {
			continue
		}
		sender, links := m.reportSender(s)
		out.Senders, out.Links = append(out.Senders, sender), append(out.Links, links...)
		if finding, lossy := m.lossFinding(s, sender, links); lossy {
			findings = append(findings, finding)
		}
		mixed = mixed || out.InputBits != 0 && sender.InputBits != 0 && out.InputBits != sender.InputBits
		out.InputBits = cmp.Or(out.InputBits, sender.InputBits)
	}
	if mixed {
		out.InputBits = 0
	}
	return slices.Concat(findings, m.bandwidthFindings(out.Senders), m.oneWayFindings())
}

func (m *Match) reportSender(s *sender) (report.Sender, []report.Link) {
	out := report.Sender{
		ID: s.id, InputBits: int(s.width), Datagrams: s.datagrams, Duplicated: s.duplicated, Reordered: s.reordered,
		Requests: s.requests, BytesPerSecond: track.Rate(s.bytes, s.active),
	}
	complete := m.hiddenLinks(s) == 0
	var placed [postal.MaxPlayers]int
	if complete {
		out.Lost = new(s.lost())
		out.Missed = s.charged[chargeMissed]
		placed = s.placeLoss()
	}
	var links []report.Link
	for _, to := range s.reaches.IDs() {
		l := s.links[to]
		link := report.Link{
			From: s.id, To: to, Datagrams: l.datagrams, Lost: placed[to], LostFrom: "ids",
			Duplicated: l.duplicated, Reordered: l.reordered, Repaired: l.repaired,
		}
		if !complete {
			link.Lost, link.LostFrom = l.missingCount+l.blackoutLoss, "rounds"
		}
		// What only came late needed no repair in the end.
		link.Repaired = min(link.Repaired, link.Lost)
		if l.intervals > 0 {
			link.JitterMS = track.Milliseconds(l.jitter / time.Duration(l.intervals))
		}
		if l.timedSilence {
			link.LongestSilenceMS = track.Milliseconds(l.longestSilence)
		}
		links = append(links, link)
	}
	return out, links
}

// placeLoss shares the ids that no link was charged with among the links that
// show signs of them: rounds that are missing, and requests that went unanswered.
func (s *sender) placeLoss() (placed [postal.MaxPlayers]int) {
	copy(placed[:], s.charged[:])
	var weights [postal.MaxPlayers]int
	total, ids := 0, s.reaches.IDs()
	for _, to := range ids {
		weights[to] = max(s.links[to].missingCount-placed[to], 0) + s.links[to].unplacedAsks
		total += weights[to]
	}
	if total == 0 {
		weights[slices.MaxFunc(ids, func(a, b int) int { return cmp.Compare(placed[a], placed[b]) })], total = 1, 1
	}
	left := s.charged[chargeUnplaced]
	for _, to := range ids {
		if weights[to] > 0 {
			share := (left*weights[to] + total/2) / total
			placed[to] = placed[to] + share
			left = left - share
			total = total - weights[to]
		}
	}
	return placed
}

func (m *Match) lossFinding(s *sender, sender report.Sender, links []report.Link) (report.Finding, bool) {
	var lost, repaired int
	var receivers players.Set
	var roughly string
	for _, link := range links {
		lost += link.Lost
		repaired += link.Repaired
		if link.Lost > 0 {
			receivers |= players.Of(link.To)
		}
	}
	if sender.Lost != nil {
		lost = *sender.Lost
	} else {
		roughly = "About "
	}
	if lost == 0 {
		return report.Finding{}, false
	}
	repairs := prose.Count(repaired, "input")
	if repaired == 0 {
		repairs = "no input"
	}
	sent := sender.Datagrams - sender.Duplicated + lost
	// Loss says nothing of which end is at fault, so the sentence names both.
	way := "from " + m.label(s.id)
	if len(links) == 1 {
		way += " to " + m.label(links[0].To)
	} else if receivers.Len() == 1 {
		repairs += "; all were for " + m.label(receivers.First())
	}
	text := fmt.Sprintf("%s%s of %s datagrams %s %s lost on the way (%.1f%%); redundancy repaired %s", roughly, prose.Number(lost),
		prose.Number(sent), way, prose.Pick(lost, "was", "were"), 100*float64(lost)/float64(sent), repairs)
	at := s.firstLoss
	if at.Packet == 0 {
		at = m.First
	}
	finding := m.Session.New(report.SequenceLoss, at, text)
	finding.Players = about(s.id) | report.PlayerSet(receivers)
	return finding, true
}

// bandwidthFindings names the player who is furthest over the declared class,
// and counts the others. A rate needs a second of play to mean anything.
func (m *Match) bandwidthFindings(senders []report.Sender) []report.Finding {
	var worst *player
	var worstRate float64
	count := 0
	for _, sender := range senders {
		owner := m.roster.owners[sender.ID]
		if owner == nil || owner.BandwidthLimit == 0 || m.play.senders[sender.ID].active < time.Second {
			continue
		}
		if rate := *sender.BytesPerSecond; rate > float64(owner.BandwidthLimit) {
			count++
			if worst == nil || rate*float64(worst.BandwidthLimit) > worstRate*float64(owner.BandwidthLimit) {
				worst, worstRate = owner, rate
			}
		}
	}
	if worst == nil {
		return nil
	}
	text := fmt.Sprintf("%s sends %s/s but declared a %s (%s/s)", capital(worst.Label()), prose.Bytes(worstRate),
		worst.Bandwidth, prose.Bytes(float64(worst.BandwidthLimit)))
	if count > 1 {
		text += fmt.Sprintf("; %s also over", prose.Count(count-1, "other player")+prose.Pick(count-1, " is", " are"))
	}
	at := m.First
	if m.course.firstRealm != nil {
		at = *m.course.firstRealm
	}
	finding := m.Session.New(report.BandwidthExceeded, at, text)
	finding.Players = about(worst.ID)
	return []report.Finding{finding}
}
