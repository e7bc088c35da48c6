package script

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"playtap/dissector/report"
)

// Group is the sessions that shared a server, with their events in order.
type Group struct {
	Protocol report.Protocol
	Server   netip.AddrPort
	Members  []*Member
	Events   []*Event
	End      time.Duration // of the capture

	game Game
}

// Insert adds events to the group's, each behind those of its packet.
func (g *Group) Insert(events ...*Event) {
	g.Events = append(g.Events, events...)
	slices.SortStableFunc(g.Events, func(a, b *Event) int { return cmp.Compare(a.At.Packet, b.At.Packet) })
}

// Member is all that was recorded of one session, and its outcome.
type Member struct {
	*report.Session
	Outcome *Outcome
	Events  []*Event
	// Payloads are its transfers, with their bytes.
	Payloads []Transfer
	Garbage  []Garbage
}

// groups sorts the sessions by server, and gives those that cannot be replayed their reason.
func (r *recording) groups(result *Result, options *Options) (groups []*Group) {
	type key struct {
		protocol report.Protocol
		server   string
	}
	shared := map[key]*Group{}
	for i, session := range r.report.Sessions {
		member := &Member{
			Session:  session,
			Outcome:  result.Outcomes[i],
			Events:   r.events[session.ID],
			Payloads: r.transfers[session.ID],
			Garbage:  r.garbage[session.ID],
		}
		member.Outcome.Undecided = r.obstacle(member, options)
		if member.Outcome.Undecided != "" {
			continue
		}
		game := r.games[session.Protocol]
		server := key{session.Protocol, session.Server}
		if shared[server] == nil || game.traits.ServerPerSession {
			shared[server] = &Group{Protocol: session.Protocol, Server: netip.MustParseAddrPort(session.Server), game: game.Game}
			groups = append(groups, shared[server])
		}
		shared[server].Members = append(shared[server].Members, member)
	}
	for _, g := range groups {
		var events []*Event
		for _, member := range g.Members {
			events = append(events, member.Events...)
		}
		g.Insert(events...)
		g.End = max(r.end, g.Events[len(g.Events)-1].At.Clock)
	}
	return groups
}

// obstacle says why a session cannot be replayed, if it cannot.
func (r *recording) obstacle(session *Member, options *Options) string {
	has := func(code report.Code) bool {
		return slices.ContainsFunc(session.Findings, func(f report.Finding) bool { return f.Code == code })
	}
	nextDrop, _ := slices.BinarySearch(r.drops, session.FirstPacket+1)
	game := r.games[session.Protocol].Game
	switch {
	case options.Only != "" && session.Protocol != options.Only:
		return "only " + string(options.Only) + " sessions were asked for"
	case len(options.Sessions) > 0 && !slices.Contains(options.Sessions, session.Number):
		return "other sessions were asked for"
	case options.Transport != "" && slices.ContainsFunc(session.Events, func(e *Event) bool { return e.TCP != (options.Transport == "tcp") }):
		return "only sessions on " + options.Transport + " alone were asked for"
	case game == nil:
		return "replay does not know the protocol " + strconv.Quote(string(session.Protocol))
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
	case session.Server == "" || len(session.Events) == 0:
		return "the capture holds none of its messages"
	}
	return game.Obstacle(session, options)
}
