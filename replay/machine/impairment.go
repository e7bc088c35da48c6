package machine

import (
	"bytes"
	"container/heap"
	"math/rand/v2"
	"net/netip"
	"time"
)

const (
	// maxHeld bounds the bytes that wait in each direction, each event counting heldCost
	// more. Past it a datagram is lost, as in a full socket buffer, and a connection closes.
	maxHeld  = 64 << 20
	heldCost = 128
)

// Impairment makes a machine behave as one on a bad line, or a stuck program, would.
type Impairment struct {
	// Link applies to what the machine sends, and again to what it receives. TCP has delay
	// and jitter, but stays in order and loses nothing.
	Link Link
	// Seed fixes the fate of the nth datagram in each direction.
	Seed    uint64
	Freezes []Freeze
}

// Freeze is a time in which a machine does nothing, and what arrives for it piles up.
type Freeze struct {
	At     time.Duration // since the machine's start
	Length time.Duration
}

// Wrap returns the machine to add to a network in m's place. A nil Impairment returns m.
func (i *Impairment) Wrap(m Machine) Machine {
	if i == nil {
		return m
	}
	return &impaired{
		Impairment: *i, machine: m, own: map[binding]bool{}, dialed: map[Path]bool{}, streams: map[Path]int{},
		in:  lane{random: rand.New(rand.NewPCG(i.Seed, 0))},
		out: lane{random: rand.New(rand.NewPCG(i.Seed, 1))},
	}
}

// Frozen reports whether m came from [Impairment.Wrap] and is in a freeze.
func Frozen(m Machine) bool {
	i, ok := m.(*impaired)
	if !ok {
		return false
	}
	now := i.Now()
	return i.awake(now) > now
}

// impaired is the Machine to the real network, and the Network to the real machine.
type impaired struct {
	Impairment
	Network
	machine Machine
	running bool
	started time.Duration
	in, out lane
	// own holds the machine's endpoints. What it sends to itself crosses no line.
	own    map[binding]bool
	dialed map[Path]bool // UDP
	// streams holds the connections that the machine takes for open, with their bytes in out.
	streams map[Path]int
}

// lane holds the events of one direction. From is always the machine's end.
type lane struct {
	flights   flights
	random    *rand.Rand
	count     uint64
	size      int
	streamDue time.Duration // of the latest TCP event, which no later one may overtake
	lastDue   time.Duration
}

func (l *lane) next() time.Duration {
	if len(l.flights) == 0 {
		return Never
	}
	return l.flights[0].Time
}

func (l *lane) hold(event Event) {
	event.Data = bytes.Clone(event.Data)
	l.count++
	l.size += heldCost + len(event.Data)
	l.lastDue = max(l.lastDue, event.Time)
	heap.Push(&l.flights, &flight{event, l.count})
}

func (l *lane) take() (Path, Event) {
	event := heap.Pop(&l.flights).(*flight).Event
	l.size -= heldCost + len(event.Data)
	return Path{event.TCP, event.From, event.To}, event
}

// cross puts an event on the line.
func (i *impaired) cross(l *lane, path Path, event Event) {
	if !i.internal(path) {
		event.Time += i.Link.Delay + time.Duration(l.random.Float64()*float64(i.Link.Jitter))
		if path.TCP {
			l.streamDue = max(l.streamDue, event.Time)
			event.Time = l.streamDue
		} else if event.Kind == Data && l.random.Float64() < i.Link.Loss {
			return
		}
	}
	switch {
	case l.size < maxHeld || event.Kind != Data:
		l.hold(event)
	case path.TCP:
		// A stream cannot go on with a hole in it.
		i.Network.Close(path)
		i.in.hold(eventOn(path, max(i.Now(), i.in.streamDue), Close, nil))
	}
}

func (i *impaired) internal(path Path) bool {
	anywhere := netip.AddrPortFrom(netip.IPv4Unspecified(), path.Remote.Port())
	return i.own[binding{path.TCP, path.Remote}] || path.Remote.Addr().IsLoopback() && i.own[binding{path.TCP, anywhere}]
}

// awake is the first moment from then on that is in no freeze.
func (i *impaired) awake(then time.Duration) time.Duration {
	for moved := i.running && then != Never; moved; {
		moved = false
		for _, freeze := range i.Freezes {
			if into := then - i.started - freeze.At; into >= 0 && into < freeze.Length {
				then, moved = then-into+freeze.Length, true
			}
		}
	}
	return then
}

func (i *impaired) Start(network Network) error {
	i.Network, i.started = network, network.Now()
	err := i.machine.Start(i)
	i.running = true
	return err
}

func (i *impaired) Opened(path Path)                { i.arrive(path, Open, nil) }
func (i *impaired) Received(path Path, data []byte) { i.arrive(path, Data, data) }
func (i *impaired) Closed(path Path)                { i.arrive(path, Close, nil) }

func (i *impaired) arrive(path Path, kind EventKind, data []byte) {
	now := i.Now()
	i.cross(&i.in, path, eventOn(path, now, kind, data))
	i.deliver(now)
}

func (i *impaired) Deadline() time.Duration {
	now := i.Now()
	if thaw := i.awake(now); thaw > now {
		return min(i.out.next(), thaw) // which wakes whoever waits for the thaw
	}
	return min(i.out.next(), i.in.next(), i.machine.Deadline())
}

// Tick lets a machine that thaws read what has piled up before it looks at its timers.
func (i *impaired) Tick() {
	now := i.Now()
	i.release(now)
	if i.deliver(now); i.awake(now) == now && i.machine.Deadline() <= now {
		i.machine.Tick()
	}
}

func (i *impaired) deliver(now time.Duration) {
	for i.awake(now) == now && i.in.next() <= now {
		path, event := i.in.take()
		_, open := i.streams[path]
		switch {
		case event.Kind == Open:
			i.streams[path] = 0
			i.machine.Opened(path)
		case path.TCP && !open, !path.TCP && !i.own[binding{false, path.Local}]:
			// The machine has closed it meanwhile.
		case event.Kind == Data:
			i.machine.Received(path, event.Data)
		default:
			delete(i.streams, path)
			i.machine.Closed(path)
		}
	}
}

// release passes on what is due by then.
func (i *impaired) release(then time.Duration) {
	for len(i.out.flights) > 0 && i.out.next() <= then {
		path, event := i.out.take()
		if event.Kind == Close {
			i.Network.Close(path)
			continue
		}
		if _, open := i.streams[path]; open {
			i.streams[path] -= len(event.Data)
		}
		i.Network.Send(path, event.Data)
	}
}

func (i *impaired) ListenTCP(address netip.AddrPort) (netip.AddrPort, error) {
	address, err := i.Network.ListenTCP(address)
	if err == nil {
		i.own[binding{true, address}] = true
	}
	return address, err
}

func (i *impaired) ListenUDP(address netip.AddrPort) (netip.AddrPort, error) {
	address, err := i.Network.ListenUDP(address)
	if err == nil {
		i.own[binding{false, address}] = true
	}
	return address, err
}

func (i *impaired) Dial(want Path) (Path, error) {
	path, err := i.Network.Dial(want)
	if err == nil {
		if i.own[binding{path.TCP, path.Local}] = true; path.TCP {
			i.streams[path] = 0
		} else {
			i.dialed[path] = true
		}
	}
	return path, err
}

func (i *impaired) Send(path Path, data []byte) {
	if _, open := i.streams[path]; open {
		i.streams[path] += len(data)
	} else if path.TCP {
		return
	}
	now := i.Now()
	i.cross(&i.out, path, eventOn(path, i.awake(now), Data, data))
	i.release(now)
}

func (i *impaired) Queued(path Path) int { return i.streams[path] + i.Network.Queued(path) }

func (i *impaired) Close(path Path) {
	now := i.Now()
	if path.TCP && path.Remote.IsValid() {
		delete(i.streams, path)
		i.cross(&i.out, path, eventOn(path, i.awake(now), Close, nil))
	} else {
		// A socket stays until the datagrams that it has sent are out.
		if !path.Remote.IsValid() || i.dialed[path] {
			delete(i.own, binding{path.TCP, path.Local})
			delete(i.dialed, path)
		}
		i.out.hold(eventOn(path, max(now, i.out.lastDue), Close, nil))
	}
	i.release(now)
}
