package opencitytrack

import (
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Senders implements [engine.Doubter].
func (*Game) Senders(s *report.Session) []string {
	if s.OpenCity == nil || s.Transport != "udp" {
		return nil
	}
	return []string{s.Client}
}

// Doubt implements [engine.Doubter].
func (*Game) Doubt(s *report.Session, _ int64) {
	if s.OpenCity == nil {
		return
	}
	s.OpenCity = new(*s.OpenCity)
	s.Transfers = track.Listed(s.Transfers)
	shortStands := false
	for i, t := range s.Transfers {
		switch {
		case t.Status != report.Short || t.Unfinished:
		case s.Transport == "tcp" && t.Confirmed: // sequence numbers show that nothing is missing
			shortStands = true
		case t.Delivery != nil && len(t.Delivery.LostPieces) > 0: // a capture that missed nothing lacks them
			shortStands = true
		default:
			s.Transfers[i].Status = report.Holed
		}
	}
	s.Findings = track.Withhold(s.Findings, func(f report.Finding) bool {
		return track.RestsOnAbsence(f.Code) && !(f.Code == report.TransferShort && shortStands)
	})
}
