package postaltrack

import (
	"fmt"

	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// oneWayFindings looks for a link that played on although its way back is absent.
// Nobody gets that many rounds ahead without the other's inputs, so they arrived.
func (m *Match) oneWayFindings() []report.Finding {
	for _, s := range m.play.senders {
		if s == nil {
			continue
		}
		for _, to := range s.reaches.IDs() {
			if back := m.play.senders[to]; s.links[to].intervals > 2*postal.MaxLag && (back == nil || !back.reaches.Has(s.id)) {
				finding := m.Session.New(report.CaptureOneWay, m.First, fmt.Sprintf(
					"The capture holds %s's datagrams to %s but none of those that came back, so stalls and loss may be missed; capture both directions",
					m.label(s.id), m.label(to)))
				finding.Players = about(s.id, to)
				return []report.Finding{finding}
			}
		}
	}
	return nil
}
