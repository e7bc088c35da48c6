package dissector

import (
	"playtap/capture"
	"playtap/dissector/internal/opencitytrack"
	"playtap/dissector/internal/postaltrack"
	"playtap/dissector/postal"
)

// route leads a UDP flow to its session. Foreign flows have none.
type route struct {
	link *postaltrack.Link
	city *opencitytrack.Session
	side opencitytrack.Side
}

func (a *Analyzer) setRoute(flow capture.Flow, to route) {
	a.links.forget(&flow)
	a.udp.set(flow, to)
}

func (a *Analyzer) removeRoute(flow capture.Flow) {
	a.links.forget(&flow)
	a.udp.remove(flow)
}

func (a *Analyzer) routeOf(i int, flow *capture.Flow) route {
	if link := a.links.get(i, flow); link != nil {
		return route{link: link}
	}
	known := a.udp.get(flow)
	if known.link != nil {
		a.links.put(flow, known.link)
	}
	return known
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
