package postalscript

import (
	"net/netip"
	"slices"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// discovery plays those who search for a host.
type discovery struct {
	*match
	state    *serverState
	browsers map[netip.AddrPort]*script.Client
}

func (d *discovery) scriptDiscovery(e *script.Event) {
	if !e.FromServer && e.Reply == nil && d.state.phase == lockstep.Lobby {
		return // the host was not there yet, or its reply was lost
	}
	c := d.browsers[e.Client]
	if c == nil && e.FromServer {
		return
	}
	if c == nil {
		c = d.newBrowser(e)
	}
	c.Over = e.FromServer
	if !e.FromServer {
		d.Do(e, c, func() { c.Send(script.MessageOf(e), e.At.Packet) })
		return
	}
	if d.Options.Targeted() {
		script.Note(&d.outcome.Unchecked, "the host's name")
	} else if d.settings.HostName == "" {
		script.Note(&d.outcome.Taken, "the host's name")
	}
	d.Expect(e, c, &script.Answer{Message: script.MessageOf(e)})
}

func (d *discovery) newBrowser(e *script.Event) *script.Client {
	c := d.NewClient("the browser at "+e.Client.String(), d.outcome)
	c.SidePort = true
	d.browsers[e.Client] = c
	c.Receive = func(data []byte) {
		got := script.Message{Layout: &script.GarbageLayout, Data: slices.Clone(data)}
		reply := postal.Discovery{}
		if reply.Decode(data) == nil {
			got.Layout = reply.Layout()
		}
		c.Arrive(got)
	}
	c.Compare = func(want, got script.Message) []script.Difference {
		return script.CompareFields(want, got, d.adjuster(nil, want))
	}
	d.Add(e, nil, &script.Step{Act: func() error {
		return c.Dial(false, e.Client, netip.AddrPortFrom(d.Net.Server().Addr(), d.Net.Server().Port()+postal.HostPortOffset))
	}})
	return c
}
