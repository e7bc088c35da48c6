package opencityscript

import (
	"bytes"
	"cmp"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/internal/script"
)

type broadcast struct {
	line          *script.Event
	sending, echo *script.Step
}

// paceBroadcast keeps two broadcasts on the same side of the flood limit as they
// were, whatever the speed. A lawful gap counts from the echo, since a busy server
// may have read the first one late.
func (c *client) paceBroadcast(e *script.Event, sending *script.Step) {
	const margin = 20 * time.Millisecond
	switch last := c.lastBroadcast; {
	case last.line == nil:
	case sending.At-last.sending.At < opencity.BroadcastInterval:
		sending.After = last.sending
		sending.Gap = sending.At - last.sending.At
		sending.Exact = true
		send := sending.Act
		sending.Act = func() error {
			if sending.TakenAt-last.sending.TakenAt >= opencity.BroadcastInterval {
				c.MissedCue("send the recorded flood")
			}
			return send()
		}
	default:
		sending.After = cmp.Or(last.echo, last.sending)
		sending.Gap = opencity.BroadcastInterval + margin
	}
	c.lastBroadcast = broadcast{line: e, sending: sending}
}

func sameChat(a, b *script.Event) bool {
	// Most lines differ in their addresses, which are quicker to compare than to decode.
	if b.Name() != "MSG" || !bytes.Equal(a.Data[sourceOffset:addressesEnd], b.Data[sourceOffset:addressesEnd]) {
		return false
	}
	return bytes.Equal(frameOf(a).Data, frameOf(b).Data)
}

// findSpeakers marks the chat whose sender is not among the replayed clients.
func (w *writer) findSpeakers(events []*script.Event) {
	w.absent = map[*script.Event]bool{}
	present := map[netip.AddrPort]bool{}
	for _, c := range w.sessions {
		present[c.claimed] = true
		present[opencity.WireAddress(c.address)] = true
	}
	explained := map[*script.Event]bool{}
	for i, e := range events {
		if w.legacy || e.Name() != "MSG" || explained[e] {
			continue
		}
		for _, copied := range copiesOf(e, events[i+1:], explained) {
			explained[copied] = true
		}
		if e.FromServer && !present[frameOf(e).Source] {
			w.absent[e] = true
		}
	}
}

// copiesOf finds a line's copy in each session. Where there is no true one, a copy
// with another source is taken for the same line, wrongly passed on.
func copiesOf(e *script.Event, following []*script.Event, explained map[*script.Event]bool) map[int]*script.Event {
	copies := map[int]*script.Event{}
	line := frameOf(e)
	if e.FromServer {
		copies[e.Session] = e
	}
	for later := range script.SoonAfter(e, following) {
		if !later.FromServer || later.Name() != "MSG" || explained[later] {
			continue
		}
		copied := frameOf(later)
		earlier := copies[later.Session]
		switch {
		case !bytes.Equal(copied.Data, line.Data) || copied.Destination != line.Destination:
		case copied.Source == line.Source && !line.Broadcast() && !e.FromServer:
			return map[int]*script.Event{later.Session: later}
		case earlier == nil, copied.Source == line.Source && !sameChat(e, earlier):
			copies[later.Session] = later
		}
	}
	return copies
}
