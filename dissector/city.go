package dissector

import (
	"playtap/capture"
	"playtap/dissector/internal/opencitytrack"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

type cityState struct {
	// servers tell the roles in a session whose start is missing.
	servers fading[capture.Endpoint, struct{}]
	frame   opencity.Frame
}

func (a *Analyzer) newCity(protocol report.Protocol, start opencitytrack.Start, first capture.Moment) *opencitytrack.Session {
	common, ok := a.admit(protocol, first)
	if !ok {
		return nil
	}
	for side, endpoint := range []capture.Endpoint{start.Flow.Src, start.Flow.Dst} {
		if _, isServer := a.city.servers.get(endpoint); isServer {
			start.Server = new(opencitytrack.Side(side))
		}
	}
	start.OnMap = a.options.OnMap
	return opencitytrack.New(common, start)
}

func (a *Analyzer) cityDatagram(known route, packet *capture.Packet, segment *capture.Segment) {
	frame, now := &a.city.frame, a.env.Now
	prefix, err := opencity.ParsePrefix(segment.Payload)
	size := len(segment.Payload) + int(segment.Missing)
	if err == nil && segment.Missing == 0 {
		err = frame.Decode(segment.Payload)
	} else if err == nil && size != opencity.HeaderSize+prefix.DataLength && size != opencity.PaddedSize {
		err = opencity.ErrNotHeader
	}
	session := known.city
	if err == nil && (session == nil || prefix.Command == opencity.CNT && known.side == session.Client() && session.Over()) {
		session, known.side = a.newCityUDP(session, prefix.Command, segment), 0
	}
	switch {
	case session == nil:
		return
	case segment.Missing > 0:
		session.Touch(&now)
		session.Sliced(known.side, now)
	case err != nil:
		session.Malformed(known.side, now, "a datagram of "+prose.Count(size, "byte")+" that is no valid frame")
	default:
		if len(frame.Data) < opencity.MaxData {
			session.SetFraming(frame.Dialect.Padded)
		}
		a.spans = append(a.spans[:0], spanOf(new(capture.ChunkOf(packet, segment, now))))
		a.cityFrame(session, known.side, segment.Flow, segment.Payload, false, now)
	}
	a.claim(session.ID, segment)
}

func (a *Analyzer) newCityUDP(previous *opencitytrack.Session, command opencity.Command, segment *capture.Segment) *opencitytrack.Session {
	flow := segment.Flow
	// An unlisted word alone is too little evidence, unless it goes to a server.
	if _, toServer := a.city.servers.get(flow.Dst); command == opencity.Unknown && !toServer && a.city.frame.Destination.Port() != flow.Dst.Port {
		return nil
	}
	session := a.newCity(report.ProtocolOpenCity, opencitytrack.Start{Flow: flow}, a.env.Now)
	if session == nil {
		return nil
	}
	if previous != nil {
		previous.Supersede()
	}
	a.setRoute(flow.Reverse(), route{city: session, side: 1})
	a.setRoute(flow, route{city: session, side: 0})
	a.watch(session, func() {
		if a.udp.get(&flow).city == session {
			a.removeRoute(flow)
			a.removeRoute(flow.Reverse())
		}
	})
	return session
}

// cityFrame passes on a.city.frame, which was decoded from data.
func (a *Analyzer) cityFrame(session *opencitytrack.Session, from opencitytrack.Side, flow capture.Flow, data []byte, tcp bool, at capture.Moment) {
	frame := &a.city.frame
	reply, answers := session.Frame(from, frame, len(data), at)
	if frame.Command == opencity.CNT || frame.Command == opencity.PIN {
		a.city.servers.set(session.Server(), struct{}{}, func(struct{}) {})
	}
	if a.options.OnMessage != nil {
		message := a.compose(&session.Session, flow, frame.Layout(answers), data, at)
		message.TCP, message.FromServer = tcp, from != session.Client()
		message.Request, message.Elapsed = reply.Request, reply.Elapsed
		a.options.OnMessage(message)
	}
}
