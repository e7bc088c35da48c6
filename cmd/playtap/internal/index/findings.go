package index

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/placement"
	"playtap/dissector"
	"playtap/dissector/report"
)

// placeFindings goes through the messages once, for the findings of all sessions.
func (ms *Messages) placeFindings(r *report.Report) placement.Table {
	// A finding whose message has left the history must not move to another.
	var since int64
	if ms.First() > 0 {
		since = ms.chunks[0].packets.low
	}
	bySession := map[int]*placement.Search{}
	for _, session := range r.Sessions {
		if len(session.Findings) > 0 {
			bySession[session.ID] = placement.NewSearch(session.ID, session.Findings, since)
		}
	}
	table := placement.Table{}
	if len(bySession) == 0 && len(r.Findings) == 0 {
		return table
	}
	general := placement.NewSearch(placement.Capture, r.Findings, since)
	for i := range ms.chunks {
		ms.chunks[i].showTo(general, bySession)
	}
	table.Add(general, ms.lists)
	for _, search := range bySession {
		table.Add(search, ms.lists)
	}
	return table
}

func (ms *Messages) lists(packet int64) bool {
	return ms.OfPacket(Scope{Signals: true}, packet) != None
}

func (c *chunk) showTo(general *placement.Search, bySession map[int]*placement.Search) {
	byRoute := make([]*placement.Search, len(c.routes))
	for i := range c.routes {
		byRoute[i] = bySession[c.routes[i].session]
	}
	for i := range c.records {
		r := &c.records[i]
		general.See(r.packet)
		search := byRoute[r.route]
		if search != nil {
			search.See(r.packet)
		}
	}
}

// AppendFindings appends the findings that a message shows, worst first.
func (s *State) AppendFindings(out []*report.Finding, m *dissector.Message) []*report.Finding {
	start := len(out)
	out = s.placed.Append(out, m.Session, m.At.Packet)
	slices.SortStableFunc(out[start:], func(a, b *report.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Packet, b.Packet))
	})
	return out
}

// ShownAt is the packet of the message that shows a session's finding at a packet.
// If there is no such finding, it is that packet.
func (s *State) ShownAt(session int, packet int64) int64 {
	for at, findings := range s.placed {
		if at.Session == session && slices.ContainsFunc(findings, func(f *report.Finding) bool { return f.Packet == packet }) {
			return at.Packet
		}
	}
	return packet
}
