package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/report"
	"playtap/replay/machine"
)

// spin covers the millisecond by which a sleep can overshoot.
const spin = 1200 * time.Microsecond

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// errPortTaken means that another try, with other ports, may work.
var errPortTaken = errors.New("no free ports")

func (e *engine) run(ctx context.Context, tap func(machine.Event)) error {
	if !slices.ContainsFunc(e.steps, func(s *step) bool { return s.answer != nil }) {
		e.cut = false
		return nil
	}
	if !e.options.realTime() {
		return e.runVirtual(ctx, tap)
	}
	err := e.runOnSockets(ctx, tap)
	for tries := 0; tries < 20 && errors.Is(err, errPortTaken); tries++ {
		err = e.runOnSockets(ctx, tap)
	}
	return err
}

func (e *engine) runVirtual(ctx context.Context, tap func(machine.Event)) error {
	network := &machine.Virtual{Tap: tap}
	if err := e.join(network.Add, e.group.server); err != nil {
		return err
	}
	network.Run(machine.Never, func() bool { return e.done || ctx.Err() != nil })
	e.result.Replayed += network.Now().Seconds()
	return e.err
}

func (e *engine) runOnSockets(ctx context.Context, tap func(machine.Event)) error {
	network := machine.NewSockets(ctx)
	defer network.Stop()
	network.Tap = tap
	network.Spin = spin
	if err := e.join(network.Add, netip.AddrPortFrom(loopback, 0)); err != nil {
		return err
	}
	err := network.Wait(ctx, func() bool { return e.done })
	network.Do(func() {
		// Closing the sockets is no part of the recording.
		e.done = true
		network.Tap = nil
		err = cmp.Or(e.err, err)
		e.result.Replayed += network.Now().Seconds()
	})
	return err
}

// join starts the built-in server, unless there is a target, and then the engine.
func (e *engine) join(add func(machine.Machine) error, listen netip.AddrPort) error {
	e.server = e.options.Target
	if !e.options.targeted() {
		server, address := e.game.server(listen)
		if e.options.wrap != nil {
			server = e.options.wrap(server)
		}
		if err := add(server); err != nil {
			return err
		}
		e.server = address()
	}
	return add(e)
}

// Start implements machine.Machine.
func (e *engine) Start(net machine.Network) error {
	e.net = net
	e.started = net.Now()
	e.reached = net.Now()
	return e.game.reserve()
}

// Opened implements machine.Machine. The engine listens for no connection.
func (e *engine) Opened(machine.Path) {}

// Received implements machine.Machine.
func (e *engine) Received(path machine.Path, data []byte) {
	if c := cmp.Or(e.routes[path], e.routes[machine.Path{Local: path.Local}]); c != nil && !e.done {
		e.found = true
		e.answered = true
		c.receive(data)
		e.Tick()
	}
}

// Closed implements machine.Machine.
func (e *engine) Closed(path machine.Path) {
	c := e.routes[path]
	switch {
	case c == nil || e.done:
	case path.TCP:
		e.closedByServer(c)
	case !e.found && e.group.protocol != report.ProtocolPostal:
		e.fail(fmt.Errorf("%w: nothing listens on UDP %s", ErrUnreachable, path.Remote))
	default:
		e.missAll(c, "a closed port")
	}
	e.Tick()
}

// dial opens a client's path to the server. Only the virtual network can use the
// recorded address.
func (e *engine) dial(c *client, tcp bool, recorded, to netip.AddrPort) (err error) {
	want := machine.Path{TCP: tcp, Remote: to}
	if !e.options.realTime() && recorded.Addr().Is4() == to.Addr().Is4() {
		want.Local = recorded
	}
	c.path, err = e.net.Dial(want)
	if err == nil {
		c.open = true
		e.routes[c.path] = c
		e.found = e.found || tcp
	} else if e.found {
		e.missAll(c, err.Error())
	} else {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return nil
}

func (e *engine) hangUp(c *client) {
	if c.open {
		c.open = false
		delete(e.routes, c.path)
		e.net.Close(c.path)
	}
}

// send passes on a recorded message, which may be impaired, or one that was made
// up if packet is 0.
func (e *engine) send(c *client, m message, packet int64) {
	c.remember(exchanged{message: m, sent: true, packet: packet})
	switch {
	case !c.open:
	case packet == 0 || !c.impaired:
		e.net.Send(c.path, m.data)
	default:
		c.history[len(c.history)-1].lost = e.sendDatagram(e.net, c.path, m.data)
	}
}
