package opencityscript

import (
	"net/netip"

	"playtap/dissector/opencity"
	"playtap/replay/internal/script"
)

// standInForSpeaker has a client join, say a line and leave. Staying would take
// a seat and need keepalives that the recording knows nothing of.
func (w *writer) standInForSpeaker(hearer *client, e *script.Event) {
	if !w.absent[e] {
		return
	}
	line := frameOf(e)
	script.Note(&hearer.Outcome.StandIns, line.Source.String())
	w.arrangeSeats(hearer, e)
	speaker := w.standIn(hearer, line.Source, e)
	w.Do(e, nil, func() {
		speaker.sendFrame(&opencity.Frame{
			Command: opencity.MSG, Source: w.translate(line.Source), Destination: w.translate(line.Destination), Data: line.Data,
		})
	})
	w.dismiss(speaker, hearer, e)
}

// standIn joins a client that is like the one it is needed for.
func (w *writer) standIn(like *client, address netip.AddrPort, e *script.Event) *client {
	if address == w.Group.Server || address.Addr().IsUnspecified() {
		address = netip.AddrPort{} // the server's own announcement, or none given
	}
	c := w.newClient("a stand-in", nil, address)
	c.tcp = like.tcp
	c.dialect = like.dialect
	w.Connect(e, nil, func() error {
		if err := c.Dial(c.tcp, c.address, w.Net.Server()); err != nil {
			return err
		}
		if !w.legacy {
			c.sendOwn(opencity.CNT, c.dialect.Uint32(uint32(max(w.config.MinVersion, opencity.ProtocolVersion))))
		}
		return nil
	}, w.freedSeat())
	w.awaitReplies(c, like, 1, e)
	return c
}

// awaitReplies does not wait once the client that it is for has been given up.
func (w *writer) awaitReplies(c, served *client, n int, e *script.Event) {
	w.Await(e, served.Client, func() bool { return c.replies >= n || !c.Open || served.Lenient && len(served.Outcome.Differences) > 0 }, func() script.Difference {
		return script.Difference{Kind: script.Missing, To: c.Name, Message: "ACK", Field: "message", Want: "ACK", Got: script.Nothing}
	})
}

func (w *writer) dismiss(c, served *client, e *script.Event) {
	if !w.legacy {
		w.Do(e, nil, func() { c.sendOwn(opencity.DNT, nil) })
		w.awaitReplies(c, served, 2, e)
	}
	hangUp := w.Do(e, nil, func() { c.HangUp() })
	if c.tcp {
		w.lastClose = hangUp
	}
}
