package replay

import (
	"bytes"
	"cmp"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
)

type broadcast struct {
	line          *event
	sending, echo *step
}

// paceBroadcast keeps two broadcasts on the same side of the flood limit as they
// were, whatever the speed. A lawful gap counts from the echo, since a busy server
// may have read the first one late.
func (c *cityClient) paceBroadcast(e *event, sending *step) {
	const margin = 20 * time.Millisecond
	switch last := c.lastBroadcast; {
	case last.line == nil:
	case sending.at-last.sending.at < opencity.BroadcastInterval:
		sending.after = last.sending
		sending.gap = sending.at - last.sending.at
		sending.exact = true
	default:
		sending.after = cmp.Or(last.echo, last.sending)
		sending.gap = opencity.BroadcastInterval + margin
	}
	c.lastBroadcast = broadcast{line: e, sending: sending}
}

func sameChat(a, b *event) bool {
	// Most lines differ in their addresses, which are quicker to compare than to decode.
	if b.name() != "MSG" || !bytes.Equal(a.data[sourceOffset:addressesEnd], b.data[sourceOffset:addressesEnd]) {
		return false
	}
	return bytes.Equal(frameOf(a).Data, frameOf(b).Data)
}

// findSpeakers marks the chat whose sender is not among the replayed clients.
func (r *cityReplay) findSpeakers(events []*event) {
	r.absent = map[*event]bool{}
	present := map[netip.AddrPort]bool{}
	for _, c := range r.sessions {
		present[c.claimed] = true
		present[opencity.WireAddress(c.address)] = true
	}
	explained := map[*event]bool{}
	for i, e := range events {
		if r.legacy || e.name() != "MSG" || explained[e] {
			continue
		}
		for _, copied := range copiesOf(e, events[i+1:], explained) {
			explained[copied] = true
		}
		if e.fromServer && !present[frameOf(e).Source] {
			r.absent[e] = true
		}
	}
}

// copiesOf finds a line's copy in each session. Where there is no true one, a copy
// with another source is taken for the same line, wrongly passed on.
func copiesOf(e *event, following []*event, explained map[*event]bool) map[int]*event {
	copies := map[int]*event{}
	line := frameOf(e)
	if e.fromServer {
		copies[e.session] = e
	}
	for later := range soonAfter(e, following) {
		if !later.fromServer || later.name() != "MSG" || explained[later] {
			continue
		}
		copied := frameOf(later)
		earlier := copies[later.session]
		switch {
		case !bytes.Equal(copied.Data, line.Data) || copied.Destination != line.Destination:
		case copied.Source == line.Source && !line.Broadcast() && !e.fromServer:
			return map[int]*event{later.session: later}
		case earlier == nil, copied.Source == line.Source && !sameChat(e, earlier):
			copies[later.session] = later
		}
	}
	return copies
}
