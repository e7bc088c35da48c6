package dissector

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/citytrack"
	"playtap/dissector/internal/matchtrack"
	"playtap/dissector/postal"
)

// route leads a UDP flow to its session. Foreign flows have none.
type route struct {
	link *matchtrack.Link
	city *citytrack.Session
	side citytrack.Side
}

// lookahead is how many packets have their routes looked up together.
const lookahead = 32

// routesAhead holds the routes of the next packets. With many matches at once, a
// lookup and the state behind it miss the processor's cache; done in a tight loop,
// those misses overlap.
type routesAhead struct {
	routes  [lookahead]route
	version uint64        // of the table
	warmth  time.Duration // keeps the loads from being optimised away
}

func (a *Analyzer) lookAhead(segments []capture.Segment) {
	ahead := &a.ahead
	ahead.version = a.udp.version
	for i := range segments {
		if ahead.routes[i] = (route{}); segments[i].Kind == capture.UDP {
			ahead.routes[i] = a.udp.get(&segments[i].Flow)
		}
	}
	for i := 0; i < len(segments) && len(a.open) > lookahead; i++ {
		if link := ahead.routes[i].link; link != nil {
			ahead.warmth += link.Warm()
		}
	}
}

func (a *Analyzer) routeOf(i int, segment *capture.Segment) route {
	if a.ahead.version == a.udp.version {
		return a.ahead.routes[i]
	}
	return a.udp.get(&segment.Flow)
}

func (a *Analyzer) datagram(known route, packet *capture.Packet, segment *capture.Segment) {
	data := segment.Payload
	var header postal.PeerHeader
	switch {
	case known.city != nil, len(data) > 0 && data[0]-'A' < 26 && known.link == nil:
		a.cityDatagram(known, packet, segment)
	case header.Decode(data) == nil:
		if known.link == nil || known.link.From() != int(header.Sender) {
			a.routePeer(&header, packet, segment)
			return
		}
		if header.First == 0 && known.link.Rematch(&header, a.env.Now.Clock) {
			a.vacate(a.open[known.link.Match.ID].(*match))
			a.routePeer(&header, packet, segment)
			return
		}
		result := known.link.Datagram(&header, data, len(data)+int(segment.Missing), &a.env.Now)
		if a.options.OnMessage != nil {
			chunk := capture.ChunkOf(packet, segment, a.env.Now)
			a.emitPeer(known.link, &header, result, segment.Flow, &chunk)
		}
		a.claim(known.link.Match.ID, segment)
	case known.link == nil:
		a.discovery(packet, segment)
	case segment.Missing == 0:
		known.link.Match.Malformed(known.link.From(), len(data), a.env.Now)
		a.claim(known.link.Match.ID, segment)
	}
}
