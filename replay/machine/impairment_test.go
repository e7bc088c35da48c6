package machine_test

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"playtap/replay/machine"
)

// counter sends the bytes 0 to 199, one a millisecond, and may then close. With no
// remote address it listens instead. It notes what it gets, and when.
type counter struct {
	network machine.Network
	path    machine.Path
	sent    int
	got     []byte
	times   []time.Duration
	closed  bool
}

const counted = 200

func (c *counter) Start(network machine.Network) (err error) {
	switch c.network = network; {
	case c.path.Remote.IsValid():
		c.path, err = network.Dial(c.path)
	case c.path.TCP:
		c.path.Local, err = network.ListenTCP(c.path.Local)
	default:
		c.path.Local, err = network.ListenUDP(c.path.Local)
	}
	return err
}

func (c *counter) Opened(machine.Path) {}
func (c *counter) Closed(machine.Path) { c.closed = true }

func (c *counter) Received(_ machine.Path, data []byte) {
	c.got, c.times = append(c.got, data...), append(c.times, c.network.Now())
}

func (c *counter) Deadline() time.Duration {
	if !c.path.Remote.IsValid() || c.sent == counted {
		return machine.Never
	}
	return time.Duration(c.sent) * time.Millisecond
}

func (c *counter) Tick() {
	c.network.Send(c.path, []byte{byte(c.sent)})
	if c.sent++; c.sent == counted {
		c.network.Close(c.path)
	}
}

func inOrder() (all []byte) {
	for n := range counted {
		all = append(all, byte(n))
	}
	return all
}

func countAcross(t *testing.T, tcp bool, sender, receiver *machine.Impairment) *counter {
	var network machine.Virtual
	listener := &counter{path: machine.Path{TCP: tcp, Local: anyPort}}
	if err := network.Add(receiver.Wrap(listener)); err != nil {
		t.Fatal(err)
	}
	if err := network.Add(sender.Wrap(&counter{path: machine.Path{TCP: tcp, Remote: listener.path.Local}})); err != nil {
		t.Fatal(err)
	}
	network.Run(time.Minute, nil)
	return listener
}

func TestABadLineSpoilsDatagramsAndOnlyDelaysAStream(t *testing.T) {
	link := machine.Link{Delay: 30 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.25}
	for seed := range uint64(10) {
		bad, other := &machine.Impairment{Link: link, Seed: seed}, &machine.Impairment{Link: link, Seed: seed + 1}
		for _, ends := range [][2]*machine.Impairment{{bad, nil}, {nil, bad}} {
			stream := countAcross(t, true, ends[0], ends[1])
			if !bytes.Equal(stream.got, inOrder()) || !stream.closed || stream.times[0] < link.Delay {
				t.Errorf("seed %d: TCP brought %v from %v on, closed %v", seed, stream.got, stream.times[0], stream.closed)
			}
			datagrams := countAcross(t, false, ends[0], ends[1])
			if n := len(datagrams.got); n < 125 || n > 175 || slices.IsSorted(datagrams.got) {
				t.Errorf("seed %d: UDP brought %v", seed, datagrams.got)
			}
			for i, n := range datagrams.got {
				if took := datagrams.times[i] - time.Duration(n)*time.Millisecond - machine.Latency; took < link.Delay || took > link.Delay+link.Jitter {
					t.Errorf("seed %d: datagram %d took %v", seed, n, took)
				}
			}
			if !bytes.Equal(countAcross(t, false, ends[0], ends[1]).got, datagrams.got) {
				t.Errorf("seed %d: a second run differs", seed)
			}
		}
		if bytes.Equal(countAcross(t, false, bad, nil).got, countAcross(t, false, other, nil).got) {
			t.Errorf("seed %d does what the next does", seed)
		}
	}
}

func TestAFrozenMachineNeitherSendsNorHearsAndLosesNothing(t *testing.T) {
	const from, to = 50 * time.Millisecond, 150 * time.Millisecond
	stuck := &machine.Impairment{Freezes: []machine.Freeze{{At: 90 * time.Millisecond, Length: 60 * time.Millisecond}, {At: from, Length: from}}}
	for _, tcp := range []bool{false, true} {
		for _, listener := range []*counter{countAcross(t, tcp, stuck, nil), countAcross(t, tcp, nil, stuck)} {
			during := slices.ContainsFunc(listener.times, func(at time.Duration) bool { return at >= from && at < to })
			if during || !bytes.Equal(listener.got, inOrder()) || listener.times[50] > to+machine.Latency {
				t.Errorf("TCP %v: got %v at %v", tcp, listener.got, listener.times)
			}
		}
	}
}

func TestStopSendsWhatTheLineStillHolds(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	near, far := machine.NewSockets(ctx), machine.NewSockets(ctx)
	defer far.Stop()
	listener := &counter{path: machine.Path{TCP: true, Local: anyPort}}
	if err := far.Add(listener); err != nil {
		t.Fatal(err)
	}
	sender := &counter{path: machine.Path{TCP: true, Remote: listener.path.Local}}
	if err := near.Add((&machine.Impairment{Link: machine.Link{Delay: time.Hour}}).Wrap(sender)); err != nil {
		t.Fatal(err)
	}
	_ = near.Wait(ctx, func() bool { return sender.sent == counted }) // a failure shows below
	near.Stop()
	if err := far.Wait(ctx, func() bool { return listener.closed }); err != nil || !bytes.Equal(listener.got, inOrder()) {
		t.Errorf("got %v, %v", listener.got, err)
	}
}
