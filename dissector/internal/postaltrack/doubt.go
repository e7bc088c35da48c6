package postaltrack

import (
	"slices"

	"playtap/dissector/internal/track"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Senders implements [engine.Doubter].
func (*Game) Senders(s *report.Session) (endpoints []string) {
	for _, player := range s.AsPostal().Players {
		if player.Address != "" {
			endpoints = append(endpoints, player.Address)
		}
	}
	return endpoints
}

// Doubt implements [engine.Doubter]. A stall stands, since requests show it.
func (*Game) Doubt(s *report.Session, absent int64) {
	if s.Postal == nil {
		return
	}
	s.Postal = new(*s.Postal)
	caveat := ", unless the " + prose.Count(absent, "packet") + " that the capture missed made it look so"
	s.Blame = track.Listed(s.Blame)
	for i := range s.Blame {
		b := &s.Blame[i]
		b.Certain, b.Summary, b.Text = false, b.Summary+caveat, b.Text+caveat
	}
	lossStands := doubtLoss(s.Postal, absent)
	s.Findings = track.Withhold(s.Findings, func(f report.Finding) bool {
		return track.RestsOnAbsence(f.Code) || f.Code == report.SequenceLoss && !lossStands
	})
	for i, f := range s.Findings {
		switch f.Code {
		case report.LockstepStall, report.LockstepSlow:
			s.Findings[i].Text += caveat
		case report.SequenceLoss:
			s.Findings[i].Text += ". The count is an upper bound, since the capture itself missed " + prose.Count(absent, "packet")
		}
	}
}

// doubtLoss reports whether more is missing than the capture can have missed. What a
// merge calls lost was seen to be so by a capture that missed nothing.
func doubtLoss(match *report.Postal, absent int64) (stands bool) {
	estimated := 0
	for _, link := range match.Links {
		if link.LostFrom != "captures" {
			estimated += link.Lost
		} else if link.Lost > 0 {
			stands = true
		}
	}
	explained := int64(estimated) <= absent
	match.Links, match.Senders = track.Listed(match.Links), track.Listed(match.Senders)
	for i := range match.Senders {
		sender := &match.Senders[i]
		inDoubt := func(l report.Link) bool { return l.From == sender.ID && l.LostFrom != "captures" && l.Lost > 0 }
		if sender.Lost != nil && slices.ContainsFunc(match.Links, inDoubt) {
			if explained {
				sender.Missed += *sender.Lost
			}
			sender.Lost = nil // it is no longer exact
		}
	}
	for i, link := range match.Links {
		if explained && link.LostFrom != "captures" {
			match.Links[i].Lost, match.Links[i].Repaired = 0, 0
		}
	}
	return stands || !explained
}
