package replay

import (
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

func (r *matchReplay) scriptDiscovery(e *event) {
	if !e.fromServer && e.reply == nil && r.phase == lockstep.Lobby {
		return // the host was not there yet, or its reply was lost
	}
	c := r.browsers[e.client]
	if c == nil && e.fromServer {
		return
	}
	if c == nil {
		c = r.newBrowser(e)
	}
	c.over = e.fromServer
	if !e.fromServer {
		r.do(e, c, func() { r.send(c, messageOf(e), e.at.Packet) })
		return
	}
	if r.options.targeted() {
		note(&r.session.Unchecked, "the host's name")
	} else if r.options.Server.HostName == "" {
		note(&r.session.Taken, "the host's name")
	}
	r.expect(e, c, &answer{message: messageOf(e)})
}

func (r *matchReplay) newBrowser(e *event) *client {
	c := r.newClient("the browser at "+e.client.String(), r.session)
	r.browsers[e.client] = c
	c.receive = func(data []byte) {
		got := message{&garbageLayout, slices.Clone(data)}
		reply := postal.Discovery{}
		if reply.Decode(data) == nil {
			got.layout = reply.Layout()
		}
		r.arrive(c, got)
	}
	c.compare = func(want, got message) []Difference { return compareFields(want, got, r.adjuster(nil, want)) }
	r.add(e, nil, &step{act: func() error {
		return r.dial(c, false, e.client, netip.AddrPortFrom(r.engine.server.Addr(), r.engine.server.Port()+postal.HostPortOffset))
	}})
	return c
}
