package postaltrack

import (
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// bestLink is a link as its receiver's capture shows it, or else as the one does that
// holds most of it. It is nil if none holds any.
func (m *Match) bestLink(from, to int) (best *Link) {
	weight := func(l *Link) int {
		if m.atReceiver(l) {
			return 2 * l.datagrams * len(m.plays)
		}
		return l.datagrams
	}
	for _, p := range m.plays {
		if s := p.senders[from]; s != nil && s.reaches.Has(to) && (best == nil || weight(s.links[to]) > weight(best)) {
			best = s.links[to]
		}
	}
	return best
}

func (m *Match) atReceiver(l *Link) bool { return m.captures.seats[l.play.vantage].Has(l.to) }

// maxUnfollowed is how many datagrams of a link may have an unknown fate for its loss
// still to be called exact. A second of play is under way as the captures end.
const maxUnfollowed = 30

func (m *Match) unfollowed(from, to int) (count int) {
	for _, p := range m.plays {
		if s := p.senders[from]; s != nil && s.links[to] != nil {
			count += s.links[to].unfollowed
		}
	}
	return count
}

// mergeLinks gives a sender's row the links that all captures show, with the exact
// loss of those whose two ends were captured.
func (m *Match) mergeLinks(sender *report.Sender) (links []report.Link) {
	*sender = report.Sender{ID: sender.ID, InputBits: sender.InputBits, Requests: sender.Requests, BytesPerSecond: sender.BytesPerSecond}
	var exact players.Set
	var lost int
	for to := range (m.peers.Without(sender.ID)).All() {
		l := m.bestLink(sender.ID, to)
		if l == nil {
			continue
		}
		link := l.report(l.sender.placedLoss(m))
		if counted, known := m.panel.Loss(sender.ID, to); known {
			link.Lost = counted + l.lossAlone
			link.LostFrom = "rounds"
			if !m.atReceiver(l) {
				link.Datagrams = max(link.Datagrams-counted, 0)
			}
			if l.lossAlone == 0 && m.unfollowed(sender.ID, to) <= maxUnfollowed {
				link.LostFrom = "captures"
				exact |= players.Of(to)
			}
			link.Repaired = min(l.repaired, link.Lost)
		}
		if trip, known := m.panel.RoundTrip(sender.ID, to); known {
			link.RTTMS = track.Milliseconds(trip)
		}
		sender.Datagrams += link.Datagrams
		sender.Duplicated += link.Duplicated
		sender.Reordered += link.Reordered
		lost += link.Lost
		links = append(links, link)
	}
	if exact == (m.peers | m.roster.present()).Without(sender.ID) {
		sender.Lost = new(lost)
	}
	return links
}
