package replay

import (
	"net/netip"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// cityReplay is the replay of the sessions of one OpenCity server.
type cityReplay struct {
	*engine
	legacy   bool
	config   zen.Config
	builtIn  *zen.Server // nil with a target
	sessions map[int]*cityClient
	// actual maps an address as the recorded frames have it to the replay's.
	actual map[netip.AddrPort]netip.AddrPort
	latest map[machine.Path]*client // by recorded endpoint
	cityCapacity
	absent map[*event]bool // the first copy of each line from an absent client
	cityMaps
	lastClose *step
}

func scriptCity(e *engine) game {
	r := &cityReplay{
		engine: e, legacy: e.group.protocol == report.ProtocolLegacy,
		sessions: map[int]*cityClient{}, actual: map[netip.AddrPort]netip.AddrPort{}, latest: map[machine.Path]*client{},
	}
	for _, m := range e.group.members {
		r.sessions[m.ID] = r.newSessionClient(m)
	}
	r.survey()
	events := serialise(e.group.events)
	r.findSpeakers(events)
	r.planCapacity(events)
	r.collectMaps()
	for _, recorded := range events {
		c := r.sessions[recorded.session]
		c.silence = recorded.at.Clock - c.recordedAt
		c.recordedAt = max(c.recordedAt, recorded.at.Clock)
		before := len(c.steps)
		if c.connect == nil {
			r.scriptConnect(c, recorded)
		}
		switch {
		case c.cutShort:
		case recorded.fromServer:
			r.scriptServer(c, recorded)
		default:
			r.scriptClient(c, recorded)
		}
		if before < len(c.steps) {
			c.steps[before].silence = c.silence
		}
	}
	r.scriptLastSilence()
	return r
}

func (r *cityReplay) server(listen netip.AddrPort) (machine.Machine, func() netip.AddrPort) {
	r.config.Listen = listen
	r.config.Legacy = r.legacy
	r.config.Map = r.options.Server.Map
	r.config.Description = r.options.Server.Description
	r.builtIn = zen.NewServer(r.config)
	return r.builtIn, r.builtIn.Address
}

func (r *cityReplay) reserve() error { return nil }

// survey pairs requests with what they caused, and learns each client's addresses.
func (r *cityReplay) survey() {
	type sent struct {
		session int
		packet  int64
	}
	events := r.group.events
	waiting := map[sent][]*event{}
	for i, e := range events {
		c := r.sessions[e.session]
		c.observe(e)
		if key := (sent{e.session, e.request}); len(waiting[key]) > 0 && waiting[key][0].fromServer != e.fromServer {
			request := waiting[key][0]
			request.reply = e
			waiting[key] = waiting[key][1:]
			c.over = c.over || request.name() == "DNT" || request.name() == "CNT" && e.name() == "NCK"
		}
		switch e.name() {
		case "CNT", "DNT", "NFO", "MAP", "PIN", "UNKNOWN":
			waiting[sent{e.session, e.at.Packet}] = append(waiting[sent{e.session, e.at.Packet}], e)
		case "MSG":
			if !e.fromServer {
				e.reply = firstOf(soonAfter(e, events[i+1:]), func(later *event) bool { return later.fromServer && sameChat(e, later) })
			}
		}
		if r.legacy && e.fromServer && c.opening != nil && c.opening.reply == nil {
			c.opening.reply = e
		}
	}
}

func (r *cityReplay) scriptClient(c *cityClient, e *event) {
	switch name := e.name(); {
	case e.kind == openEvent:
	case e.kind == closeEvent:
		r.lastClose = r.do(e, c.client, func() { r.hangUp(c.client) })
		c.hungUp = true
	case name == "PON" && e.request != 0:
		// It is sent when its PIN comes.
	case c.query != nil && e == c.query.reply:
		asked := c.queryAnswer
		r.do(e, c.client, func() {
			if asked.step.takenAt != 0 {
				c.sendRecorded(e)
			}
		})
	default:
		r.prepareServer(c, e)
		sending := r.do(e, c.client, func() { c.sendRecorded(e) })
		c.sent[e.at.Packet] = sending
		if name == "MSG" && frameOf(e).Broadcast() {
			c.paceBroadcast(e, sending)
		}
	}
}

func (r *cityReplay) scriptConnect(c *cityClient, e *event) {
	if r.legacy && e.reply != nil && e.reply.name() == "NCK" {
		r.fillServer(c, e)
	}
	c.connect = r.add(e, c.client, &step{act: c.dial})
	if r.lastClose != nil && r.limited && r.options.realTime() {
		c.connect.after = r.lastClose
		c.connect.gap = settle
		r.lastClose = nil
	}
}

// prepareServer takes the operator's part before a request.
func (r *cityReplay) prepareServer(c *cityClient, request *event) {
	reply := request.reply
	settings := r.options.Server
	switch name := request.name(); {
	case reply == nil:
	case name == "CNT" && reply.name() == "NCK":
		r.fillServer(c, request)
	case name == "NFO" && reply.name() == "ACK" && r.options.targeted():
		note(&c.session.Unchecked, "the server's description, which is free text")
	case name == "NFO" && reply.name() == "ACK" && settings.Description == "":
		note(&c.session.Taken, "the server's description")
		r.do(request, nil, func() { r.builtIn.SetDescription(string(frameOf(reply).Data)) })
	case name == "MAP" && !r.options.targeted() && settings.Map == nil:
		served, taken := r.servedMap(c, request)
		note(&c.session.Taken, taken)
		r.do(request, nil, func() { r.builtIn.SetMap(served) })
	}
}

func (r *cityReplay) scriptServer(c *cityClient, e *event) {
	switch name := e.name(); {
	case e.kind == closeEvent:
		r.scriptServerClose(c, e)
	case name == "DAT" && !r.legacy:
		r.scriptPiece(c, e)
	case name == "PIN" && !r.legacy:
		r.scriptPing(c, e)
	case name == "NFO":
		r.scriptQuery(c, e)
	case name == "MSG" && !r.legacy:
		r.standInForSpeaker(c, e)
		copied := r.expect(e, c.client, &answer{message: messageOf(e)})
		if last := &c.lastBroadcast; last.line != nil && last.echo == nil && sameChat(last.line, e) {
			last.echo = copied.step
		}
	default:
		r.expect(e, c.client, &answer{message: messageOf(e), cause: c.sent[e.request]})
		if name == "NCK" {
			r.emptyServer(e)
		}
	}
}

// scriptServerClose expects a close only where a rule calls for it. Any other is
// the operator's or a courtesy, and the client hangs up in its place.
func (r *cityReplay) scriptServerClose(c *cityClient, e *event) {
	if c.hungUp {
		return
	}
	if ended := c.recorded.Ended; ended == report.EndDropped || r.legacy && ended != report.EndClosed {
		r.expect(e, c.client, &answer{})
	}
	r.lastClose = r.do(e, c.client, func() { r.hangUp(c.client) })
	c.hungUp = true
}

// scriptQuery takes the server's own NFO, which its operator decides on.
func (r *cityReplay) scriptQuery(c *cityClient, e *event) {
	if r.options.targeted() {
		note(&c.session.Unchecked, "the server's own NFO query, unless it comes in time")
	} else {
		note(&c.session.Taken, "the operator's NFO query")
		r.do(e, nil, func() { _ = r.builtIn.Query(c.path.Local) }) // a failure shows as a missing NFO
	}
	c.query = e
	c.queryAnswer = r.expect(e, c.client, &answer{message: messageOf(e), floating: true, optional: r.options.targeted()})
}

func frameOf(e *event) *opencity.Frame { return decodeFrame(e.data) }

// decodeFrame is for bytes that have been decoded before.
func decodeFrame(data []byte) *opencity.Frame {
	frame := new(opencity.Frame)
	_ = frame.Decode(data)
	return frame
}
