package script

import (
	"fmt"
	"net/netip"
	"time"

	"playtap/replay/machine"
)

// Net is what a step may do on the network, beyond the methods of its [Client].
type Net struct{ engine *engine }

// Now is the time since the network started.
func (n Net) Now() time.Duration { return n.engine.net.Now() }

// Server is the address of the server under test.
func (n Net) Server() netip.AddrPort { return n.engine.server }

// Later calls send after a delay. The run does not end before that.
func (n Net) Later(delay time.Duration, send func()) { n.engine.delayed.Add(n.Now()+delay, send) }

// ListenUDP opens a port. What arrives there is dropped until [Net.Route] is called.
func (n Net) ListenUDP(address netip.AddrPort) error {
	_, err := n.engine.net.ListenUDP(address)
	return err
}

// Route gives receive the datagrams that arrive at an open port.
func (n Net) Route(address netip.AddrPort, receive func([]byte)) {
	c := &Client{Receive: receive, engine: n.engine}
	n.engine.routes[machine.Path{Local: address}] = c
	n.engine.audit.own(address, c, n.Now())
}

// SendDatagram sends from an open port. If impaired, it may be lost or delayed.
func (n Net) SendDatagram(path machine.Path, data []byte, impaired bool) {
	if impaired {
		n.engine.sendDatagram(n.engine.net, path, data)
	} else {
		n.engine.net.Send(path, data)
	}
}

// Fail ends the run with an error, for a fault that is not the server's.
func (n Net) Fail(err error) { n.engine.fail(err) }

// Over reports whether the run has ended.
func (n Net) Over() bool { return n.engine.done }

// Dial opens the client's path to the server. Only the virtual network can use the
// recorded address.
func (c *Client) Dial(tcp bool, recorded, to netip.AddrPort) (err error) {
	e := c.engine
	want := machine.Path{TCP: tcp, Remote: to}
	if !e.Options.RealTime() && recorded.Addr().Is4() == to.Addr().Is4() {
		want.Local = recorded
	}
	c.Path, err = e.dialApart(want)
	if err == nil {
		c.Open = true
		e.routes[c.Path] = c
		e.found = e.found || tcp
		e.audit.own(c.Path.Local, c, e.net.Now())
	} else if shortage := ownLimit(err); shortage != nil {
		return shortage
	} else if e.found {
		e.missAll(c, err.Error())
	} else {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return nil
}

// dialApart avoids the address of a client on the other transport. The system hands
// out TCP and UDP ports separately, but a server may know clients by address alone.
func (e *engine) dialApart(want machine.Path) (machine.Path, error) {
	path, err := e.net.Dial(want)
	twin := machine.Path{TCP: !path.TCP, Local: path.Local, Remote: path.Remote}
	if err != nil || want.Local.Port() != 0 || e.routes[twin] == nil {
		return path, err
	}
	defer e.net.Close(path) // afterwards, so that the next port is another
	return e.dialApart(want)
}

// TakeOver goes on with the open path of an earlier client.
func (c *Client) TakeOver(earlier *Client) {
	c.Path = earlier.Path
	c.Open = true
	earlier.Open = false
	c.engine.routes[c.Path] = c
	c.engine.audit.own(c.Path.Local, c, c.engine.net.Now())
}

// HangUp closes the client's path, if that is open.
func (c *Client) HangUp() {
	e := c.engine
	if c.Open {
		c.Open = false
		delete(e.routes, c.Path)
		e.net.Close(c.Path)
	}
}

// Send passes on a recorded message, which may be impaired, or one that was made
// up if packet is 0.
func (c *Client) Send(m Message, packet int64) {
	e := c.engine
	c.Remember(Exchanged{Message: m, Sent: true, Packet: packet})
	switch {
	case !c.Open:
	case packet == 0 || !c.Impaired:
		e.net.Send(c.Path, m.Data)
	default:
		c.History[len(c.History)-1].lost = e.sendDatagram(e.net, c.Path, m.Data)
	}
}
