package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/replay/machine"
)

// spin covers the millisecond by which a sleep can overshoot.
const spin = 1200 * time.Microsecond

// portRetries ends the search for free ports on a machine that has none.
const portRetries = 20

// Loopback is where a built-in server on sockets listens.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// ErrPortTaken means that another try, with other ports, may work.
var ErrPortTaken = errors.New("no free ports")

func (e *engine) run(ctx context.Context, tap func(machine.Event)) error {
	if !slices.ContainsFunc(e.steps, func(s *Step) bool { return s.Answer != nil }) {
		e.cut = false
		return nil
	}
	if !e.Options.RealTime() {
		return e.runVirtual(ctx, tap)
	}
	err := e.runOnSockets(ctx, tap)
	for tries := 0; tries < portRetries && errors.Is(err, ErrPortTaken); tries++ {
		err = e.runOnSockets(ctx, tap)
	}
	return err
}

func (e *engine) runVirtual(ctx context.Context, tap func(machine.Event)) error {
	network := &machine.Virtual{Tap: tap}
	if err := e.join(network.Add, e.Group.Server); err != nil {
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
	e.closing = network.Closing
	if err := e.join(network.Add, netip.AddrPortFrom(Loopback, 0)); err != nil {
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
	e.server = e.Options.Target
	if !e.Options.Targeted() {
		builtIn := e.newServer(listen)
		var server machine.Machine = builtIn
		if e.Options.Wrap != nil {
			server = e.Options.Wrap(server)
		}
		if err := add(server); err != nil {
			return err
		}
		e.server = builtIn.Address()
	}
	return add(e)
}

// Start implements machine.Machine.
func (e *engine) Start(net machine.Network) error {
	e.net = net
	e.started = net.Now()
	e.reached = net.Now()
	e.held.beat = net.Now()
	if e.OnStart == nil {
		return nil
	}
	return e.OnStart()
}

// Opened implements machine.Machine. The engine listens for no connection.
func (e *engine) Opened(machine.Path) {}

// Received implements machine.Machine.
func (e *engine) Received(path machine.Path, data []byte) {
	if c := cmp.Or(e.routes[path], e.routes[machine.Path{Local: path.Local}]); c != nil && !e.done {
		e.found = true
		e.answered = true
		e.result.silences = 0
		e.look()
		c.Receive(data)
		e.Tick()
	}
}

// Closed implements machine.Machine.
func (e *engine) Closed(path machine.Path) {
	e.look()
	c := e.routes[path]
	switch {
	case c == nil || e.done:
	case path.TCP:
		e.closedByServer(c)
	case !e.found && !c.SidePort:
		e.fail(fmt.Errorf("%w: nothing listens on UDP %s%s", ErrUnreachable, path.Remote, e.ClosedUDP))
	default:
		e.missAll(c, "a closed port")
	}
	e.Tick()
}
