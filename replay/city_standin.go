package replay

import (
	"net/netip"

	"playtap/dissector/opencity"
)

// standInForSpeaker has a client join, say a line and leave. Staying would take
// a seat and need keepalives that the recording knows nothing of.
func (r *cityReplay) standInForSpeaker(hearer *cityClient, e *event) {
	if !r.absent[e] {
		return
	}
	line := frameOf(e)
	note(&hearer.session.StandIns, line.Source.String())
	speaker := r.standIn(hearer, line.Source, e)
	r.do(e, nil, func() {
		speaker.sendFrame(&opencity.Frame{
			Command: opencity.MSG, Source: r.translate(line.Source), Destination: r.translate(line.Destination), Data: line.Data,
		})
	})
	r.dismiss(speaker, e)
}

// standIn joins a client that is like the one it is needed for.
func (r *cityReplay) standIn(like *cityClient, address netip.AddrPort, e *event) *cityClient {
	if address == r.group.server || address.Addr().IsUnspecified() {
		address = netip.AddrPort{} // the server's own announcement, or none given
	}
	c := r.newCityClient("a stand-in", nil, address)
	c.tcp = like.tcp
	c.dialect = like.dialect
	c.serves = like.client
	r.add(e, nil, &step{act: func() error {
		if err := r.dial(c.client, c.tcp, c.address, r.engine.server); err != nil {
			return err
		}
		if !r.legacy {
			c.sendOwn(opencity.CNT, c.dialect.Uint32(uint32(max(r.config.MinVersion, opencity.ProtocolVersion))))
		}
		return nil
	}})
	r.awaitReplies(c, 1, e)
	return c
}

func (r *cityReplay) awaitReplies(c *cityClient, n int, e *event) {
	r.await(e, c.serves, func() bool { return c.replies >= n || !c.open }, func() Difference {
		return Difference{Kind: Missing, To: c.name, Message: "ACK", Field: "message", Want: "ACK", Got: nothing}
	})
}

func (r *cityReplay) dismiss(c *cityClient, e *event) {
	if !r.legacy {
		r.do(e, nil, func() { c.sendOwn(opencity.DNT, nil) })
		r.awaitReplies(c, 2, e)
	}
	r.lastClose = r.do(e, nil, func() { r.hangUp(c.client) })
}
