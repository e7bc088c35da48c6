package replay

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/machine"
)

const (
	// grace is how long after the last step extra answers are listened for.
	grace = 150 * time.Millisecond
	// maxCatchUp is the longest wait for an answer that later steps make up for.
	// After a longer one, the rest of the script moves back by as much.
	maxCatchUp = 250 * time.Millisecond
	longWait   = 3 * time.Second
	// spin covers the millisecond by which a sleep can overshoot.
	spin = 1200 * time.Microsecond
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// game is the part of a replay that depends on the protocol.
type game interface {
	// server returns the built-in server, set to listen at an address, and a way to
	// ask where it does.
	server(listen netip.AddrPort) (machine.Machine, func() netip.AddrPort)
}

// engine plays all the clients of one server. It is a machine like the server, so
// it runs on a virtual network as well as on sockets.
type engine struct {
	script
	options *Options
	result  *Result
	group   *group
	game    game
	origin  time.Duration // the recorded time of the first step

	net     machine.Network
	server  netip.AddrPort
	routes  map[machine.Path]*client
	started time.Duration // moves back after long waits
	cursor  int
	reached time.Duration // when the cursor got to its step
	said    bool          // the wait at the cursor has been announced
	blocked bool          // the step's time has come, and it waits for something else
	next    time.Duration
	heard   bool // the server has shown that it exists
	done    bool
	cut     bool // the run ended before the script did
	err     error
	impairer
}

func newEngine(options *Options, result *Result, g *group) *engine {
	e := &engine{options: options, result: result, group: g, routes: map[machine.Path]*client{}, cut: true}
	e.origin, e.impairer = g.events[0].at.Clock, newImpairer(options.Impair)
	if g.protocol == report.ProtocolPostal {
		e.game = scriptMatch(e)
	} else {
		e.game = scriptCity(e)
	}
	return e
}

func (e *engine) run(ctx context.Context, tap func(machine.Event)) error {
	if !slices.ContainsFunc(e.steps, func(s *step) bool { return s.answer != nil }) {
		e.cut = false
		return nil
	}
	if !e.options.realTime() {
		network := &machine.Virtual{Tap: tap}
		if err := e.join(network.Add, e.group.server); err != nil {
			return err
		}
		network.Run(machine.Never, func() bool { return e.done || ctx.Err() != nil })
		e.result.Replayed += network.Now().Seconds()
		return e.err
	}
	network := machine.NewSockets(ctx)
	defer network.Stop()
	network.Tap, network.Spin = tap, spin
	if err := e.join(network.Add, netip.AddrPortFrom(loopback, 0)); err != nil {
		return err
	}
	err := network.Wait(ctx, func() bool { return e.done })
	network.Do(func() {
		// Closing the sockets is no part of the recording.
		e.done, network.Tap, err = true, nil, cmp.Or(e.err, err)
		e.result.Replayed += network.Now().Seconds()
	})
	return err
}

// join starts the built-in server, unless there is a target, and then the engine.
func (e *engine) join(add func(machine.Machine) error, listen netip.AddrPort) error {
	if e.server = e.options.Target; !e.options.targeted() {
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
	e.net, e.started, e.reached = net, net.Now(), net.Now()
	return nil
}

// Opened implements machine.Machine. The engine listens for no connection.
func (e *engine) Opened(machine.Path) {}

// Received implements machine.Machine.
func (e *engine) Received(path machine.Path, data []byte) {
	if c := cmp.Or(e.routes[path], e.routes[machine.Path{Local: path.Local}]); c != nil && !e.done {
		e.heard = true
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
	case !e.heard && e.group.protocol != report.ProtocolPostal:
		e.fail(fmt.Errorf("%w: nothing listens on UDP %s", ErrUnreachable, path.Remote))
	default:
		e.missAll(c, "a closed port")
	}
	e.Tick()
}

// Deadline implements machine.Machine.
func (e *engine) Deadline() time.Duration {
	if e.done {
		return machine.Never
	}
	if e.cursor < len(e.steps) && e.blocked {
		// What a step waits for may change in the built-in server, unseen by the engine.
		if s := e.steps[e.cursor]; s.done || s.ready != nil && s.ready() {
			return 0
		}
	}
	return min(e.next, e.nextDelayed())
}

// Tick takes every step that can be taken.
func (e *engine) Tick() {
	for !e.done {
		now := e.net.Now()
		e.sendDelayed(now)
		if e.cursor == len(e.steps) {
			e.next, e.cut = e.reached+grace, false
			if e.done = e.abrupt || now >= e.next && e.nextDelayed() == machine.Never; now >= e.next {
				e.next = machine.Never
			}
			return
		}
		s := e.steps[e.cursor]
		if s.answer != nil {
			e.awaitAnswer(s.answer, now)
		} else {
			e.attempt(s, now)
		}
		if !s.done {
			return
		}
		if wait := now - max(e.reached, e.scheduled(s)); wait > maxCatchUp && !s.exact {
			e.started += wait
		}
		e.cursor, e.reached, e.said, e.blocked = e.cursor+1, now, false, false
	}
}

func (e *engine) scheduled(s *step) time.Duration {
	return e.started + time.Duration(float64(s.at-e.origin)/e.options.Speed)
}

func (e *engine) attempt(s *step, now time.Duration) {
	due := e.scheduled(s)
	if s.after != nil && s.exact {
		due = s.after.takenAt + s.gap
	} else if s.after != nil {
		due = max(due, s.after.takenAt+s.gap)
	}
	if e.next = due; now < due {
		if due-now > longWait {
			e.announce("pausing %s, as the recording does", prose.Duration(due-now))
		}
		return
	}
	if s.ready != nil && !s.ready() {
		if e.next, e.blocked = max(due, e.reached)+e.timeout(), true; now < e.next {
			return
		}
		e.stuck(s)
	} else if s.ready == nil && s.after == nil {
		e.noteLateness(now - due)
	}
	if s.done, s.takenAt = true, now; s.act != nil {
		if err := s.act(); err != nil {
			e.fail(err)
		}
	}
}

func (e *engine) noteLateness(late time.Duration) {
	if e.options.realTime() && e.options.Speed != MaxSpeed {
		e.result.Lateness = cmp.Or(e.result.Lateness, new(Lateness))
		e.result.Lateness.add(late.Seconds() * 1e3)
	}
}

func (e *engine) timeout() time.Duration { return cmp.Or(e.options.Timeout, DefaultTimeout) }

func (e *engine) announce(format string, args ...any) {
	if e.options.OnWait != nil && e.options.realTime() && !e.said {
		e.options.OnWait(fmt.Sprintf(format, args...))
	}
	e.said = true
}

func (e *engine) fail(err error) { e.err, e.done = cmp.Or(e.err, err), true }

// dial opens a client's path to the server. Only the virtual network can use the
// recorded address.
func (e *engine) dial(c *client, tcp bool, recorded, to netip.AddrPort) (err error) {
	want := machine.Path{TCP: tcp, Remote: to}
	if !e.options.realTime() && recorded.Addr().Is4() == to.Addr().Is4() {
		want.Local = recorded
	}
	if c.path, err = e.net.Dial(want); err == nil {
		c.open, e.routes[c.path], e.heard = true, c, e.heard || tcp
	} else if e.heard {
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

// send passes on a recorded message, or one that was made up if packet is 0.
func (e *engine) send(c *client, m message, packet int64) {
	c.remember(exchanged{m, true, packet})
	switch {
	case !c.open:
	case c.path.TCP:
		e.net.Send(c.path, m.data)
	default:
		e.sendDatagram(e.net, c.path, m.data)
	}
}

// conclude gives each session its verdict.
func (e *engine) conclude() {
	for _, m := range e.group.order {
		switch s := m.result; {
		case len(s.Differences) > 0:
			s.Verdict, s.Reason = Diverged, s.Differences[0].String()
		case e.cut:
			s.Reason = "the replay stopped early, after " + prose.Count(s.Compared, "matching answer")
		case s.Compared == 0:
			s.Reason = "the recording holds no answer to compare"
		default:
			s.Verdict = Match
		}
	}
}
