package replay

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/report"
)

// group is the sessions that shared a server, with their events in order.
type group struct {
	protocol report.Protocol
	server   netip.AddrPort
	members  []*member
	events   []*event
	end      time.Duration // of the capture
}

type member struct {
	*report.Session
	result *Session
	maps   []recordedMap
}

// groups sorts the sessions by server, and gives those that cannot be replayed their reason.
func (r *recording) groups(result *Result, options *Options) (groups []*group) {
	type key struct {
		protocol report.Protocol
		server   string
	}
	shared := map[key]*group{}
	for i, session := range r.report.Sessions {
		result.Sessions[i].Reason = r.obstacle(session, options)
		if result.Sessions[i].Reason != "" {
			continue
		}
		g := shared[key{session.Protocol, session.Server}]
		if g == nil || session.Postal != nil {
			g = &group{protocol: session.Protocol, server: netip.MustParseAddrPort(session.Server)}
			shared[key{session.Protocol, session.Server}] = g
			groups = append(groups, g)
		}
		g.members = append(g.members, &member{session, result.Sessions[i], r.maps[session.ID]})
		g.events = append(g.events, r.eventsOf(session)...)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.events, func(a, b *event) int { return cmp.Compare(a.at.Packet, b.at.Packet) })
		g.end = max(r.end, g.events[len(g.events)-1].at.Clock)
	}
	return groups
}

// eventsOf includes an OpenCity server's garbage, as an answer that a sound server
// will not repeat.
func (r *recording) eventsOf(session *report.Session) []*event {
	events := r.events[session.ID]
	if session.OpenCity == nil {
		return events
	}
	for _, bad := range r.garbage[session.ID] {
		e := &event{tcp: session.Transport == "tcp", fromServer: true, session: session.ID, layout: &garbageLayout, data: bad.data, from: -1, to: -1}
		e.at = events[0].at
		e.client = events[0].client
		for _, earlier := range events {
			if earlier.at.Packet <= bad.packet {
				e.at = earlier.at
			}
		}
		e.at.Packet = bad.packet
		events = append(events, e)
	}
	return events
}

// obstacle says why a session cannot be replayed, if it cannot.
func (r *recording) obstacle(session *report.Session, options *Options) string {
	has := func(code report.Code) bool {
		return slices.ContainsFunc(session.Findings, func(f report.Finding) bool { return f.Code == code })
	}
	nextDrop, _ := slices.BinarySearch(r.drops, session.FirstPacket+1)
	fromClient := func(bad garbage) bool { return bad.from.String() != session.Server }
	switch {
	case options.Only != "" && session.Protocol != options.Only:
		return "only " + string(options.Only) + " sessions were asked for"
	case r.flawed[session.ID]:
		return "a short snap length cut its packets"
	case has(report.CaptureOneWay):
		return "the capture holds only one direction of it"
	case has(report.CaptureMidstream):
		return "it starts midway, so the server's state is unknown"
	case has(report.CaptureGap):
		return "the capture lacks some of its TCP bytes"
	case nextDrop < len(r.drops) && r.drops[nextDrop] <= session.LastPacket:
		return "the capturing machine dropped packets during it"
	case session.Server == "" || len(r.events[session.ID]) == 0:
		return "the capture holds none of its messages"
	case session.Postal != nil && options.targeted() && !options.Target.Addr().Is4():
		return "POSTAL speaks only IPv4, and the target's address is IPv6"
	case session.Postal != nil && !netip.MustParseAddrPort(session.Server).Addr().Is4():
		return "it is on IPv6, and POSTAL speaks only IPv4"
	case session.Postal != nil:
		return ""
	case slices.ContainsFunc(r.garbage[session.ID], fromClient):
		return "the client sent bytes that are no valid message"
	case slices.ContainsFunc(session.Transfers, func(t report.Transfer) bool { return t.Upload }):
		return "the server fetches a map from the client, which replay cannot make it do"
	}
	return ""
}
