package dissector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"playtap/capture"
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
	match      *match
	replied    capture.Moment
	unanswered int
	drops      uint32
}

const browseSize = 4

func (a *Analyzer) discovery(packet *capture.Packet, segment *capture.Segment) {
	var message postal.Discovery
	if segment.Missing > 0 || message.Decode(segment.Payload) != nil {
		return
	}
	session, reply := &track.Session{Findings: track.Findings{Protocol: report.ProtocolPostal}}, track.Reply{}
	var m *match
	if message.Reply {
		m, reply = a.browseReply(&message, segment)
	} else {
		m = a.browse(segment)
	}
	if m != nil {
		session = &m.Session
	}
	if a.options.OnMessage != nil {
		out := a.composeDatagram(session, segment.Flow, message.Layout(), new(capture.ChunkOf(packet, segment, a.env.Now)))
		out.FromServer, out.Request, out.Elapsed = message.Reply, reply.Request, reply.Elapsed
		a.options.OnMessage(out)
	}
}

func (a *Analyzer) browse(segment *capture.Segment) *match {
	state, now := &a.matches, a.env.Now
	b := state.browsers[segment.Flow.Src]
	if b == nil {
		if len(state.browsers) == maxBrowsers {
			a.health.Raise(report.CaptureLimit, track.LimitFlows, now, "More than %d browsers were active at once, so some BROWSEs were not counted", maxBrowsers)
			return nil
		}
		b = &browser{endpoint: segment.Flow.Src, judged: true}
		b.timer.Fire = func() { a.browserTick(b) }
		state.browsers[b.endpoint] = b
	}
	a.judgeBrowse(b)
	b.base, b.latest, b.judged = segment.Flow.Dst.Port-postal.HostPortOffset, now, false
	b.pending = browses{count: 1, first: now, last: now.Clock, packets: a.packetsOf(nil, segment)}
	a.env.Wake(&b.timer, now.Clock+replyWait)
	return b.lastHost()
}

func (b *browser) lastHost() *match {
	b.hosts = slices.DeleteFunc(b.hosts, func(s *sighting) bool { return s.match.done })
	if len(b.hosts) == 0 {
		return nil
	}
	return slices.MaxFunc(b.hosts, func(a, b *sighting) int { return cmp.Compare(a.replied.Packet, b.replied.Packet) }).match
}

func (a *Analyzer) browseReply(message *postal.Discovery, segment *capture.Segment) (*match, track.Reply) {
	now := a.env.Now
	server := capture.Endpoint{IP: segment.Flow.Src.IP, Port: segment.Flow.Src.Port - postal.HostPortOffset}
	m := a.matches.byServer[server]
	if m == nil || !m.SameHost(message) {
		if m = a.newMatch(server.Port, now); m == nil {
			return nil, track.Reply{}
		}
		a.setServer(m, server)
	}
	m.BrowseReply(message, len(segment.Payload), now)
	a.claim(m.ID, segment)
	b := a.matches.browsers[segment.Flow.Dst]
	if b == nil {
		return m, track.Reply{}
	}
	a.countBrowses(m, &b.pending)
	b.hosts = slices.DeleteFunc(b.hosts, func(s *sighting) bool { return s.match.Server == server })
	if len(b.hosts) < maxHosts {
		b.hosts = append(b.hosts, &sighting{match: m, replied: now, drops: a.env.Drops})
	} else {
		a.health.Raise(report.CaptureLimit, track.LimitHosts, now, "More than %d hosts answered one browser, so the others' silences are not watched", maxHosts)
	}
	return m, track.ReplyTo(b.latest, now)
}

func (a *Analyzer) countBrowses(m *match, pending *browses) {
	if pending.count > 0 {
		m.Browse(pending.count, browseSize, pending.first)
		a.claimAll(m.ID, pending.packets)
		*pending = browses{}
	}
}

// judgeBrowse deals with the latest BROWSE once no more replies are expected.
func (a *Analyzer) judgeBrowse(b *browser) {
	if b.judged {
		return
	}
	b.judged = true
	if m := cmp.Or(b.lastHost(), a.matches.byBase[b.base]); m != nil {
		a.countBrowses(m, &b.pending)
	} else if b.pending.count > 0 {
		a.keepUnheard(b)
	}
	for _, s := range b.hosts {
		if s.replied.Packet > b.latest.Packet || s.drops != a.env.Drops || !s.match.InLobby() {
			continue
		}
		silence := b.latest.Clock - s.replied.Clock
		if s.unanswered++; s.unanswered >= 2 && silence >= hostMemory {
			s.unanswered = -1 << 30 // once per silence
			s.match.Raise(report.DiscoveryHostLost, uint64(s.replied.Packet), b.latest, "The host %q had not answered the browser at %s for %s",
				s.match.HostName(), b.endpoint, prose.Duration(silence))
		}
	}
}

// keepUnheard saves a BROWSE for a host that has yet to start.
func (a *Analyzer) keepUnheard(b *browser) {
	unheard := a.matches.unheard[b.base]
	if unheard == nil || b.pending.last-unheard.last > browserMemory {
		a.matches.unheard[b.base] = new(b.pending)
	} else if unheard.count, unheard.last = unheard.count+1, b.pending.last; len(unheard.packets) < maxPerMatch {
		unheard.packets = append(unheard.packets, b.pending.packets...)
	}
	b.pending = browses{}
}

func (a *Analyzer) adoptUnheard(m *match) {
	if unheard := a.matches.unheard[m.Base]; unheard != nil && !a.env.Past(unheard.last+browserMemory) {
		a.countBrowses(m, unheard)
	}
	delete(a.matches.unheard, m.Base)
}

func (a *Analyzer) browserTick(b *browser) {
	if !a.env.Past(b.latest.Clock + replyWait) {
		a.env.Wake(&b.timer, b.latest.Clock+replyWait)
		return
	}
	a.judgeBrowse(b)
	if a.env.Past(b.latest.Clock + browserMemory) {
		delete(a.matches.browsers, b.endpoint)
	} else {
		a.env.Wake(&b.timer, b.latest.Clock+browserMemory)
	}
}

func (a *Analyzer) finishBrowsers() {
	byPacket := func(a, b *browser) int { return cmp.Compare(a.latest.Packet, b.latest.Packet) }
	for _, b := range slices.SortedFunc(maps.Values(a.matches.browsers), byPacket) {
		a.judgeBrowse(b)
	}
}
