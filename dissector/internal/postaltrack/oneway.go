package postaltrack

import (
	"fmt"

	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// oneWayFindings looks for a link that played on although its way back is absent.
// Nobody gets that many rounds ahead without the other's inputs, so they arrived.
func (m *Match) oneWayFindings() []report.Finding {
	for from := range m.peers.All() {
		for to := range m.peers.All() {
			if l := m.bestLink(from, to); l != nil && !m.variants.Has(to) && l.intervals > 2*postal.MaxLag && m.bestLink(to, from) == nil {
				finding := m.Session.New(report.CaptureOneWay, m.First, fmt.Sprintf(
					"The capture holds %s's datagrams to %s but none of those that came back, so stalls and loss may be missed; capture both directions",
					m.label(from), m.label(to)))
				finding.Players = about(from, to)
				return []report.Finding{finding}
			}
		}
	}
	return nil
}
