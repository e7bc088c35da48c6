package postaltrack

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// replyWait is how long a BROWSE waits to learn whose it is.
	replyWait = time.Second
	// hostMemory is how long the game's browser lists a silent host.
	hostMemory = 3*time.Second - 50*time.Millisecond
	// browserMemory is how long a browser, or a BROWSE that nobody answered, is kept.
	browserMemory = time.Minute
	maxBrowsers   = 1 << 14
	maxHosts      = 64
)

// browser is an endpoint that looks for hosts. A BROWSE is a broadcast, so it is
// counted with the match that answers it.
type browser struct {
	endpoint capture.Endpoint
	base     uint16
	latest   capture.Moment
	pending  browses // not counted yet
	judged   bool    // the latest BROWSE has had its time
	hosts    []*sighting
	timer    track.Timer
}

type browses struct {
	count   int
	first   capture.Moment
	last    time.Duration
	packets []int64
}

// sighting is a host that has answered a browser.
type sighting struct {
	match      *routedMatch
	replied    capture.Moment
	unanswered int
	drops      uint32
}

const browseSize, replySize = 4, 40

func (g *Game) claimDiscovery(d *engine.Datagram) bool {
	var discovery postal.Discovery
	if d.Missing > 0 || discovery.Decode(d.Payload) != nil {
		return false
	}
	var m *routedMatch
	var reply track.Reply
	if discovery.Reply {
		m, reply = g.browseReply(&discovery, d)
	} else {
		m = g.browse(d)
	}
	if g.host.WantsMessages() {
		session := &track.Session{Findings: track.Findings{Protocol: report.ProtocolPostal}}
		if m != nil {
			session = &m.Session
		}
		message := engine.NewMessage(session, d.Flow, discovery.Layout())
		message.FromServer = discovery.Reply
		message.Request = reply.Request
		message.Elapsed = reply.Elapsed
		g.host.EmitDatagram(message, new(d.Chunk()))
	}
	return true
}

func (g *Game) browse(d *engine.Datagram) *routedMatch {
	now := d.Now
	b := g.browsers[d.Flow.Src]
	if b == nil {
		if len(g.browsers) == maxBrowsers {
			g.host.Raise(report.CaptureLimit, track.LimitFlows, now, "More than %d browsers were active at once, so some BROWSEs were not counted", maxBrowsers)
			return nil
		}
		b = &browser{endpoint: d.Flow.Src, judged: true}
		b.timer.Fire = func(event track.Event) { g.browserTick(b, event) }
		g.browsers[b.endpoint] = b
	}
	g.judgeBrowse(b, d.Event)
	b.base = d.Flow.Dst.Port - postal.HostPortOffset
	b.latest = now
	b.judged = false
	b.pending = browses{count: 1, first: now, last: now.Clock, packets: g.host.PacketsOf(d)}
	g.host.Wake(&b.timer, now.Clock+replyWait)
	return b.lastHost()
}

func (b *browser) lastHost() *routedMatch {
	b.hosts = slices.DeleteFunc(b.hosts, func(s *sighting) bool { return s.match.done })
	if len(b.hosts) == 0 {
		return nil
	}
	return slices.MaxFunc(b.hosts, func(a, b *sighting) int { return cmp.Compare(a.replied.Packet, b.replied.Packet) }).match
}

func (g *Game) browseReply(message *postal.Discovery, d *engine.Datagram) (*routedMatch, track.Reply) {
	now := d.Now
	server := capture.Endpoint{IP: d.Flow.Src.IP, Port: d.Flow.Src.Port - postal.HostPortOffset}
	m := g.byServer[server]
	if m == nil || !m.SameHost(message, d.Event) {
		m = g.newMatch(server.Port, now, d.Event)
		if m == nil {
			return nil, track.Reply{}
		}
		g.setServer(m, server)
	}
	m.BrowseReply(message, len(d.Payload), now)
	g.host.Claim(m.ID, d)
	b := g.browsers[d.Flow.Dst]
	if b == nil {
		return m, track.Reply{}
	}
	g.countBrowses(m, &b.pending)
	b.hosts = slices.DeleteFunc(b.hosts, func(s *sighting) bool { return s.match.Server == server })
	if len(b.hosts) < maxHosts {
		b.hosts = append(b.hosts, &sighting{match: m, replied: now, drops: d.Drops})
	} else {
		g.host.Raise(report.CaptureLimit, track.LimitHosts, now, "More than %d hosts answered one browser, so the others' silences are not watched", maxHosts)
	}
	return m, track.ReplyTo(b.latest, now)
}

func (g *Game) countBrowses(m *routedMatch, pending *browses) {
	if pending.count > 0 {
		m.Browse(pending.count, browseSize, pending.first)
		g.host.ClaimAll(m.ID, pending.packets)
		*pending = browses{}
	}
}

// judgeBrowse deals with the latest BROWSE once no more replies are expected.
func (g *Game) judgeBrowse(b *browser, event track.Event) {
	if b.judged {
		return
	}
	b.judged = true
	if m := cmp.Or(b.lastHost(), g.byBase[b.base]); m != nil {
		g.countBrowses(m, &b.pending)
	} else if b.pending.count > 0 {
		g.keepUnheard(b)
	}
	for _, s := range b.hosts {
		if s.replied.Packet > b.latest.Packet || s.drops != event.Drops || !s.match.InLobby() {
			continue
		}
		silence := b.latest.Clock - s.replied.Clock
		s.unanswered++
		if s.unanswered >= 2 && silence >= hostMemory {
			s.unanswered = -1 << 30 // once per silence
			s.match.Raise(report.DiscoveryHostLost, uint64(s.replied.Packet), b.latest, "The host %q had not answered the browser at %s for %s",
				s.match.HostName(), b.endpoint, prose.Duration(silence))
		}
	}
}

// keepUnheard saves a BROWSE for a host that has yet to start.
func (g *Game) keepUnheard(b *browser) {
	unheard := g.unheard[b.base]
	if unheard == nil || b.pending.last-unheard.last > browserMemory {
		g.unheard[b.base] = new(b.pending)
	} else {
		unheard.count++
		unheard.last = b.pending.last
		if len(unheard.packets) < maxPerMatch {
			unheard.packets = append(unheard.packets, b.pending.packets...)
		}
	}
	b.pending = browses{}
}

func (g *Game) adoptUnheard(m *routedMatch, event track.Event) {
	if unheard := g.unheard[m.Base]; unheard != nil && !event.Past(unheard.last+browserMemory) {
		g.countBrowses(m, unheard)
	}
	delete(g.unheard, m.Base)
}

func (g *Game) browserTick(b *browser, event track.Event) {
	if !event.Past(b.latest.Clock + replyWait) {
		g.host.Wake(&b.timer, b.latest.Clock+replyWait)
		return
	}
	g.judgeBrowse(b, event)
	if event.Past(b.latest.Clock + browserMemory) {
		delete(g.browsers, b.endpoint)
	} else {
		g.host.Wake(&b.timer, b.latest.Clock+browserMemory)
	}
}

func (g *Game) finishBrowsers(event track.Event) {
	byPacket := func(a, b *browser) int { return cmp.Compare(a.latest.Packet, b.latest.Packet) }
	for _, b := range slices.SortedFunc(maps.Values(g.browsers), byPacket) {
		g.judgeBrowse(b, event)
	}
}
