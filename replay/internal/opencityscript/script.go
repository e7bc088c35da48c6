package opencityscript

import (
	"net/netip"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// writer writes the script for the sessions of one server, and holds what its steps share.
type writer struct {
	*script.Builder
	settings Settings
	legacy   bool
	config   zen.Config
	builtIn  *zen.Server // nil with a target
	sessions map[int]*client
	// actual maps an address as the recorded frames have it to the replay's.
	actual map[netip.AddrPort]netip.AddrPort
	latest map[machine.Path]*script.Client // by recorded endpoint
	seating
	absent map[*script.Event]bool // the first copy of each line from an absent client
	servedMaps
	lastClose *script.Step
}

// Script implements script.Game.
func (g Game) Script(b *script.Builder) script.NewServer {
	w := &writer{
		Builder: b, settings: g.Settings, legacy: b.Group.Protocol == report.ProtocolLegacy,
		sessions: map[int]*client{}, actual: map[netip.AddrPort]netip.AddrPort{}, latest: map[machine.Path]*script.Client{},
	}
	b.ClosedUDP = closedUDP
	var garbage []*script.Event
	for _, m := range b.Group.Members {
		garbage = append(garbage, garbageEvents(m)...)
		w.sessions[m.ID] = w.newSessionClient(m)
	}
	b.Group.Insert(garbage...)
	w.survey()
	events := script.Serialise(b.Group.Events)
	w.findSpeakers(events)
	w.planCapacity(events)
	w.collectMaps()
	for _, recorded := range events {
		c := w.sessions[recorded.Session]
		c.silence = recorded.At.Clock - c.recordedAt
		c.recordedAt = max(c.recordedAt, recorded.At.Clock)
		before := len(c.Steps)
		if c.connect == nil {
			w.scriptConnect(c, recorded)
		}
		switch {
		case c.cutShort:
		case recorded.FromServer:
			w.scriptServer(c, recorded)
		default:
			w.scriptClient(c, recorded)
		}
		if before < len(c.Steps) {
			c.Steps[before].Silence = c.silence
		}
	}
	last := events[len(events)-1]
	w.dismissFillers(0, w.sessions[last.Session], last)
	w.scriptLastSilence()
	return w.newServer
}

func (w *writer) newServer(listen netip.AddrPort) script.Server {
	w.config.Listen = listen
	w.config.Legacy = w.legacy
	w.config.Map = w.settings.Map
	w.config.Description = w.settings.Description
	w.builtIn = zen.NewServer(w.config)
	return w.builtIn
}

// survey pairs requests with what they caused, and learns each client's addresses.
func (w *writer) survey() {
	type sent struct {
		session int
		packet  int64
	}
	events := w.Group.Events
	waiting := map[sent][]*script.Event{}
	for i, e := range events {
		c := w.sessions[e.Session]
		c.observe(e)
		if key := (sent{e.Session, e.Request}); len(waiting[key]) > 0 && waiting[key][0].FromServer != e.FromServer {
			request := waiting[key][0]
			request.Reply = e
			waiting[key] = waiting[key][1:]
			c.Over = c.Over || request.Name() == "DNT" || request.Name() == "CNT" && e.Name() == "NCK"
		}
		switch e.Name() {
		case "CNT", "DNT", "NFO", "MAP", "PIN", "UNKNOWN":
			waiting[sent{e.Session, e.At.Packet}] = append(waiting[sent{e.Session, e.At.Packet}], e)
		case "MSG":
			if !e.FromServer {
				e.Reply = script.FirstOf(script.SoonAfter(e, events[i+1:]), func(later *script.Event) bool { return later.FromServer && sameChat(e, later) })
			}
		}
		if w.legacy && e.FromServer && c.opening != nil && c.opening.Reply == nil {
			c.opening.Reply = e
		}
	}
}

func (w *writer) scriptClient(c *client, e *script.Event) {
	switch name := e.Name(); {
	case e.Kind == script.OpenEvent:
	case e.Kind == script.CloseEvent:
		w.lastClose = w.Do(e, c.Client, func() { c.HangUp() })
		c.hungUp = true
	case name == "PON" && e.Request != 0:
		// It is sent when its PIN comes.
	case c.query != nil && e == c.query.Reply:
		asked := c.queryAnswer
		w.Do(e, c.Client, func() {
			if asked.Step.TakenAt != 0 {
				c.sendRecorded(e)
			}
		})
	default:
		w.prepareServer(c, e)
		sending := w.Do(e, c.Client, func() { c.sendRecorded(e) })
		c.sent[e.At.Packet] = sending
		if name == "MSG" && frameOf(e).Broadcast() {
			c.paceBroadcast(e, sending)
		}
	}
}

func (w *writer) scriptConnect(c *client, e *script.Event) {
	if w.legacy {
		w.arrangeSeats(c, e)
	}
	c.connect = w.Connect(e, c.Client, c.dial, w.freedSeat())
}

// freedSeat is the close that the next client must not overtake, if there is one.
func (w *writer) freedSeat() *script.Step {
	freed := w.lastClose
	w.lastClose = nil
	if !w.limited {
		return nil
	}
	return freed
}

// prepareServer takes the operator's part before a request.
func (w *writer) prepareServer(c *client, request *script.Event) {
	reply := request.Reply
	settings := w.settings
	switch name := request.Name(); {
	case name == "CNT" && !w.legacy:
		w.arrangeSeats(c, request)
	case reply == nil:
	case name == "NFO" && reply.Name() == "ACK" && w.Options.Targeted():
		script.Note(&c.Outcome.Unchecked, "the server's description, which is free text")
	case name == "NFO" && reply.Name() == "ACK" && settings.Description == "":
		script.Note(&c.Outcome.Taken, "the server's description")
		w.Do(request, nil, func() { w.builtIn.SetDescription(string(frameOf(reply).Data)) })
	case name == "MAP" && !w.Options.Targeted() && settings.Map == nil:
		served, taken := w.servedMap(c, request)
		script.Note(&c.Outcome.Taken, taken)
		w.Do(request, nil, func() { w.builtIn.SetMap(served) })
	}
}

func (w *writer) scriptServer(c *client, e *script.Event) {
	switch name := e.Name(); {
	case e.Kind == script.CloseEvent:
		w.scriptServerClose(c, e)
	case name == "DAT" && !w.legacy:
		w.scriptPiece(c, e)
	case name == "PIN" && !w.legacy:
		w.scriptPing(c, e)
	case name == "NFO":
		w.scriptQuery(c, e)
	case name == "MSG" && !w.legacy:
		w.standInForSpeaker(c, e)
		copied := w.Expect(e, c.Client, &script.Answer{Message: script.MessageOf(e)})
		if last := &c.lastBroadcast; last.line != nil && last.echo == nil && sameChat(last.line, e) {
			last.echo = copied.Step
		}
	default:
		w.Expect(e, c.Client, &script.Answer{Message: script.MessageOf(e), Cause: c.sent[e.Request], OnMissing: c.explainSilence})
	}
}

// scriptServerClose expects a close only where a rule calls for it. Any other is
// the operator's or a courtesy, and the client hangs up in its place.
func (w *writer) scriptServerClose(c *client, e *script.Event) {
	if c.hungUp {
		return
	}
	if ended := c.recorded.Ended; ended == report.EndDropped || w.legacy && ended != report.EndClosed {
		w.Expect(e, c.Client, &script.Answer{})
	}
	w.lastClose = w.Do(e, c.Client, func() { c.HangUp() })
	c.hungUp = true
}

// scriptQuery takes the server's own NFO, which its operator decides on.
func (w *writer) scriptQuery(c *client, e *script.Event) {
	if w.Options.Targeted() {
		script.Note(&c.Outcome.Unchecked, "the server's own NFO query, unless it comes in time")
	} else {
		script.Note(&c.Outcome.Taken, "the operator's NFO query")
		w.Do(e, nil, func() { _ = w.builtIn.Query(c.Path.Local) }) // a failure shows as a missing NFO
	}
	c.query = e
	c.queryAnswer = w.Expect(e, c.Client, &script.Answer{Message: script.MessageOf(e), Floating: true, Optional: w.Options.Targeted()})
}

func frameOf(e *script.Event) *opencity.Frame { return decodeFrame(e.Data) }

// decodeFrame is for bytes that have been decoded before.
func decodeFrame(data []byte) *opencity.Frame {
	frame := new(opencity.Frame)
	_ = frame.Decode(data)
	return frame
}

// garbageEvents makes the server's garbage an answer, which a sound server will not repeat.
func garbageEvents(m *script.Member) (events []*script.Event) {
	first := m.Events[0]
	for _, bad := range m.Garbage {
		e := &script.Event{
			TCP: m.Transport == "tcp", FromServer: true, Session: m.ID, At: first.At, Client: first.Client,
			Layout: &script.GarbageLayout, Data: bad.Data, From: dissector.NoPlayer, To: dissector.NoPlayer,
		}
		// Its own time is not kept, so it takes that of the event before it.
		for _, earlier := range m.Events {
			if earlier.At.Packet <= bad.Packet {
				e.At = earlier.At
			}
		}
		e.At.Packet = bad.Packet
		events = append(events, e)
	}
	return events
}
