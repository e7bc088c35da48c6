package postaltrack

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// reportPlay fills in the lockstep figures, and returns the findings in them.
func (m *Match) reportPlay(out *report.Postal) (findings []report.Finding) {
	out.Senders = []report.Sender{}
	out.Links = []report.Link{}
	out.Cheats = track.Listed(m.cheats)
	if front := m.front(); front != nil && m.variants == 0 {
		longest := slices.MaxFunc(m.plays, func(a, b *play) int { return cmp.Compare(a.frames, b.frames) })
		out.LastFrame, out.FrameRate = new(front.lastFrame), track.Rate(longest.frames, longest.playTime)
	}
	mixed := false
	for id := range m.peers.All() {
		s := m.bestSender(id)
		if s == nil || m.variants.Has(id) {
			continue
		}
		sender, links := m.reportSender(s)
		if len(m.plays) > 1 {
			links = m.mergeLinks(&sender)
		}
		out.Senders, out.Links = append(out.Senders, sender), append(out.Links, links...)
		if finding, lossy := m.lossFinding(sender, links); lossy {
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
	placed := s.placedLoss(m)
	if placed != nil {
		out.Lost = new(s.lost())
		out.Missed = s.charged[chargeMissed]
	}
	var links []report.Link
	for to := range s.reaches.All() {
		links = append(links, s.links[to].report(placed))
	}
	return out, links
}

// bestSender is a sender in the capture that holds most of its datagrams, or nil.
func (m *Match) bestSender(id int) (best *sender) {
	for _, p := range m.plays {
		if s := p.senders[id]; s != nil && s.datagrams > 0 && (best == nil || s.datagrams > best.datagrams) {
			best = s
		}
	}
	return best
}

func (l *Link) report(placed *[postal.MaxPlayers]int) report.Link {
	link := report.Link{
		From: l.From(), To: l.to, Datagrams: l.datagrams, Lost: l.estimatedLoss(), LostFrom: "rounds",
		Duplicated: l.duplicated, Reordered: l.reordered,
	}
	if placed != nil {
		link.Lost, link.LostFrom = placed[l.to], "ids"
	}
	// What only came late needed no repair in the end.
	link.Repaired = min(l.repaired, link.Lost)
	if l.intervals > 0 {
		link.JitterMS = track.Milliseconds(l.jitter / time.Duration(l.intervals))
	}
	if l.timedSilence {
		link.LongestSilenceMS = track.Milliseconds(l.longestSilence)
	}
	return link
}

// placedLoss shares the ids that no link was charged with among the links that
// show signs of them: rounds that are missing, and requests that went unanswered.
// It is nil unless the capture holds all of the sender's links.
func (s *sender) placedLoss(m *Match) *[postal.MaxPlayers]int {
	if m.hiddenLinks(s) != 0 {
		return nil
	}
	placed := new([postal.MaxPlayers]int)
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

func (m *Match) lossFinding(sender report.Sender, links []report.Link) (report.Finding, bool) {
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
	} else if slices.ContainsFunc(links, func(l report.Link) bool { return l.Lost > 0 && l.LostFrom != "captures" }) {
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
	way := "from " + m.label(sender.ID)
	if len(links) == 1 {
		way += " to " + m.label(links[0].To)
	} else if receivers.Len() == 1 {
		repairs += "; all were for " + m.label(receivers.First())
	}
	text := fmt.Sprintf("%s%s of %s datagrams %s %s lost on the way (%.1f%%); redundancy repaired %s", roughly, prose.Number(lost),
		prose.Number(sent), way, prose.Pick(lost, "was", "were"), 100*float64(lost)/float64(sent), repairs)
	finding := m.Session.New(report.SequenceLoss, m.firstLoss(sender.ID), text)
	finding.Players = about(sender.ID) | report.PlayerSet(receivers)
	finding.Sender = new(sender.ID)
	return finding, true
}

// firstLoss is the first sign of a sender's loss in any capture.
func (m *Match) firstLoss(id int) capture.Moment {
	var signs []capture.Moment
	for _, p := range m.plays {
		if s := p.senders[id]; s != nil && s.firstLoss.Packet != 0 {
			signs = append(signs, s.firstLoss)
		}
	}
	if len(signs) == 0 {
		return m.First
	}
	return slices.MinFunc(signs, func(a, b capture.Moment) int { return cmp.Compare(a.Packet, b.Packet) })
}

// bandwidthFindings names the player who is furthest over the declared class,
// and counts the others. A rate needs a second of play to mean anything.
func (m *Match) bandwidthFindings(senders []report.Sender) []report.Finding {
	var worst *player
	var worstRate float64
	count := 0
	for _, sender := range senders {
		owner := m.roster.owners[sender.ID]
		if owner == nil || owner.BandwidthLimit == 0 || m.bestSender(sender.ID).active < time.Second {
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
