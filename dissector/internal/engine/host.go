package engine

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Host is what the engine gives a game: sessions, routes, timers and the listeners.
type Host struct{ engine *Engine }

// Admit starts the common part of a session, unless too many are open.
func (h *Host) Admit(protocol report.Protocol, first capture.Moment, event track.Event) (track.Session, bool) {
	e := h.engine
	if len(e.open) == maxOpenSessions {
		h.Raise(report.CaptureLimit, track.LimitSessions, event.Now,
			"More than %d sessions were open at once, so some were not analyzed", maxOpenSessions)
		return track.Session{}, false
	}
	e.lastID++
	return track.NewSession(track.Env{Event: event, Sink: &e.sink}, e.lastID, protocol, first), true
}

// Watch keeps an admitted session until it calls its OnDone, and then calls release.
func (h *Host) Watch(session Tracker, release func()) {
	e := h.engine
	common := session.Common()
	e.open[common.ID] = session
	common.Change()
	e.crowded = len(e.open) > crowd
	common.OnDone = func() {
		release()
		result := e.conclude(session)
		if !e.options.Forget {
			e.finished = append(e.finished, result)
		}
	}
}

// Route is where a flow's datagrams go, or nil.
func (h *Host) Route(flow capture.Flow) Route { return h.engine.routes.get(&flow) }

// SetRoute sends a flow's datagrams to a route.
func (h *Host) SetRoute(flow capture.Flow, route Route) { h.engine.routes.set(flow, route) }

// RemoveRoute has a flow's next datagram offered to the games again.
func (h *Host) RemoveRoute(flow capture.Flow) { h.engine.routes.remove(flow) }

// Forget lets go of a connection, after delivering what it still holds.
func (h *Host) Forget(c *Conn) { h.engine.forgetConn(c) }

// Wake sets a timer that belongs to no session. See [track.Sink].
func (h *Host) Wake(t *track.Timer, deadline time.Duration) { h.engine.sink.Wake(t, deadline) }

// Raise records a finding that belongs to no session.
func (h *Host) Raise(code report.Code, subject uint64, at capture.Moment, format string, args ...any) {
	h.engine.health.Raise(code, subject, at, format, args...)
}

// WantsMessages reports whether Emit has a listener, and is worth its argument.
func (h *Host) WantsMessages() bool { return h.engine.options.OnMessage != nil }

// Emit passes on a message. It must not be called unless WantsMessages.
func (h *Host) Emit(message Message) {
	e := h.engine
	e.message = message
	if note := e.complete(&e.message); note != nil {
		note.hasMessage = true
	}
	e.options.OnMessage(&e.message)
}

// EmitDatagram is Emit for a message that fills a datagram.
func (h *Host) EmitDatagram(message Message, chunk *capture.Chunk) {
	h.engine.span[0] = spanOf(chunk)
	message.At = chunk.At
	message.Data = chunk.Data
	message.Spans = h.engine.span[:]
	h.Emit(message)
}

// Claim says that the packets of a datagram belong to a session.
func (h *Host) Claim(session int, d *Datagram) { h.engine.claim(session, d.Segment) }

// PacketsOf lists the packets of a datagram for a later ClaimAll, if anyone listens.
func (h *Host) PacketsOf(d *Datagram) []int64 { return h.engine.appendPackets(nil, d.Segment) }

// ClaimAll says that some packets belong to a session.
func (h *Host) ClaimAll(session int, packets []int64) { h.engine.claimAll(session, packets) }
