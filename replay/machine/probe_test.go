package machine_test

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"go.uber.org/goleak"

	"playtap/replay/machine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	address = netip.MustParseAddrPort
	anyPort = address("127.0.0.1:0")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// probe is a machine that notes what happens to it. Tests use its network directly.
type probe struct {
	machine.Network
	start          func(machine.Network) error
	echo           bool
	opened, closed []machine.Path
	got            []byte
	alarm          time.Duration // 0 is none
	ticks          []time.Duration
}

func (p *probe) Start(network machine.Network) error {
	if p.Network = network; p.start != nil {
		return p.start(network)
	}
	return nil
}

func (p *probe) Opened(path machine.Path) { p.opened = append(p.opened, path) }
func (p *probe) Closed(path machine.Path) { p.closed = append(p.closed, path) }
func (p *probe) Tick()                    { p.ticks, p.alarm = append(p.ticks, p.Now()), 0 }

func (p *probe) Received(path machine.Path, data []byte) {
	if p.got = append(p.got, data...); p.echo {
		p.Send(path, data)
	}
}

func (p *probe) Deadline() time.Duration {
	if p.alarm == 0 {
		return machine.Never
	}
	return p.alarm
}

// world is either network, so that one test holds both to the same contract.
type world struct {
	t     *testing.T
	add   func(machine.Machine) error
	do    func(func())
	reach func(func() bool) bool
}

func virtualWorld(t *testing.T, tap func(machine.Event)) world {
	v := &machine.Virtual{Tap: tap}
	return world{t, v.Add, func(f func()) { f() }, func(done func() bool) bool { return v.Run(machine.Never, done) }}
}

func socketWorld(t *testing.T, tap func(machine.Event)) world {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	s := machine.NewSockets(ctx)
	s.Tap = tap
	t.Cleanup(cancel)
	t.Cleanup(s.Stop)
	return world{t, s.Add, s.Do, func(done func() bool) bool { return s.Wait(ctx, done) == nil }}
}

type worldMaker func(*testing.T, func(machine.Event)) world

func inBothWorlds(t *testing.T, test func(*testing.T, worldMaker)) {
	t.Run("virtual", func(t *testing.T) { test(t, virtualWorld) })
	t.Run("sockets", func(t *testing.T) { test(t, socketWorld) })
}

func (w world) await(what string, done func() bool) {
	w.t.Helper()
	if !w.reach(done) {
		w.t.Fatal("waited in vain for", what)
	}
}

func (w world) listen(tcp bool, at netip.AddrPort) (p *probe, bound netip.AddrPort) {
	w.t.Helper()
	p = &probe{echo: true, start: func(network machine.Network) (err error) {
		if tcp {
			bound, err = network.ListenTCP(at)
		} else {
			bound, err = network.ListenUDP(at)
		}
		return err
	}}
	must(w.t, w.add(p))
	return p, bound
}

func (w world) dial(want machine.Path) (p *probe, path machine.Path) {
	w.t.Helper()
	p = &probe{start: func(network machine.Network) (err error) {
		path, err = network.Dial(want)
		return err
	}}
	must(w.t, w.add(p))
	return p, path
}
