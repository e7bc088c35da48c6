package engine

import (
	"time"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// SignalPrefix is the Prefix of the signals' layouts.
const SignalPrefix = "signal"

var (
	synSignal         = &field.Layout{Prefix: SignalPrefix, Name: "SYN"}
	finSignal         = &field.Layout{Prefix: SignalPrefix, Name: "FIN"}
	resetSignal       = &field.Layout{Prefix: SignalPrefix, Name: "RST"}
	unreachableSignal = &field.Layout{Prefix: SignalPrefix, Name: "UNREACHABLE"}
	// otherSignal is any other packet that a finding points at.
	otherSignal = &field.Layout{Prefix: SignalPrefix, Name: "PACKET"}
)

// SignalLayouts lists the signals.
func SignalLayouts() []*field.Layout {
	return []*field.Layout{synSignal, finSignal, resetSignal, unreachableSignal, otherSignal}
}

// PlayerStream is a Stream whose client has a player's id.
type PlayerStream interface {
	// Player is NoPlayer while the id is unknown.
	Player() int
}

// pointer is a packet that a session's finding, or for 0 the capture's, points at.
type pointer struct {
	session int
	packet  int64
}

func signalOf(segment *capture.Segment) *field.Layout {
	switch {
	case segment.Bounced():
		return unreachableSignal
	case segment.Kind != capture.TCP:
	case segment.Flags&capture.RST != 0:
		return resetSignal
	case segment.Flags&capture.FIN != 0:
		return finSignal
	case segment.Flags&(capture.SYN|capture.ACK) == capture.SYN:
		return synSignal
	}
	return otherSignal
}

func (n *packetNote) describe(segment *capture.Segment) {
	n.layout = signalOf(segment)
	if segment.Kind == capture.TCP || segment.Kind == capture.UDP || segment.Bounced() {
		n.flow = segment.Flow
		n.tcp = segment.Kind == capture.TCP || segment.Bounced() && segment.Quote.TCP
	}
}

// signalSegment passes on the segment in hand, if it is a signal.
func (e *Engine) signalSegment(session int, c *Conn, segment *capture.Segment) {
	if e.options.OnSignal != nil && signalOf(segment) != otherSignal {
		var note packetNote
		note.describe(segment)
		e.signal(session, c, e.clock.Now, &note)
	}
}

// signalOpening passes on a SYN once it is known to matter, which may be much later.
func (e *Engine) signalOpening(session int, c *Conn) {
	if e.options.OnSignal != nil && c.Handshake {
		note := e.recent.find(c.First.Packet)
		if note == nil || note.layout == synSignal { // and not only its answer
			e.signal(session, c, c.First, &packetNote{layout: synSignal, flow: c.flow, tcp: true})
		}
	}
}

// signalPointers passes on the packets that new findings point at. It waits for the
// end of a packet, since a finding comes before its message.
func (e *Engine) signalPointers() {
	for _, p := range e.sink.pointers {
		note := e.recent.find(p.packet)
		if note == nil || note.hasMessage {
			continue
		}
		at := capture.Moment{Packet: p.packet, Untimed: note.time == capture.NoTime}
		if !at.Untimed {
			at.Time = time.Duration(note.time - e.clock.Start)
		}
		var c *Conn
		if note.tcp {
			c = e.tcp.known.get(&note.flow).Conn
		}
		e.signal(p.session, c, at, note)
	}
	e.sink.pointers = e.sink.pointers[:0]
}

// signalFindings covers the findings that only a report brings up.
func (e *Engine) signalFindings(session int, findings []report.Finding) {
	for _, finding := range findings {
		e.sink.point(session, finding.Packet)
	}
	e.signalPointers()
}

// signal passes on a packet, unless it has done so before. c may be nil.
func (e *Engine) signal(session int, c *Conn, at capture.Moment, what *packetNote) {
	if note := e.recent.find(at.Packet); note != nil {
		if note.hasSignal {
			return
		}
		note.hasSignal = true
	}
	m := Message{At: at, Session: session, Flow: what.flow, TCP: what.tcp, Layout: what.layout, From: NoPlayer, To: NoPlayer}
	if open := e.open[session]; open != nil {
		m.Protocol = open.Common().Protocol
	}
	if c != nil && c.stream != nil {
		m.Session, m.Protocol = c.stream.Session().ID, c.stream.Session().Protocol
		m.FromServer = m.Flow != c.FlowFrom(c.stream.ClientSide())
		if client, hasID := c.stream.(PlayerStream); hasID && m.FromServer {
			m.To = client.Player()
		} else if hasID {
			m.From = client.Player()
		}
	}
	e.message = m
	e.complete(&e.message)
	e.options.OnSignal(&e.message)
}
