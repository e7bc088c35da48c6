package machine

import (
	"bytes"
	"container/heap"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"syscall"
	"time"
)

// Latency is how long anything takes to cross a Virtual network.
const Latency = 50 * time.Microsecond

const firstEphemeralPort = 32768

// Virtual is a network and a clock that exist only in memory, so that minutes of
// traffic run in milliseconds, the same way each time. Every address is local.
// The zero value is ready to use, by one goroutine.
type Virtual struct {
	// Tap, if set, sees each event as it arrives.
	Tap func(Event)
	// Sent, if set, sees each event as it leaves, whether or not it will arrive.
	Sent func(Event)
	// Link, if set, describes the way from one address to another. It is asked for
	// each event, so a link can change with time. Seed fixes its jitter and loss.
	Link func(from, to netip.Addr) Link
	Seed uint64
	// Impair, if set, gives a datagram's extra delay, or drops it.
	Impair func(Event) (delay time.Duration, drop bool)

	now      time.Duration
	machines []Machine
	bound    map[binding]Machine
	conns    map[Path]Machine // TCP, and dialed UDP
	// closing holds the TCP paths whose other end has yet to close. Dial avoids
	// them, or that close would end the new connection.
	closing map[Path]bool
	// called holds the address at which a peer reached a UDP socket that is bound
	// to all of them. Answers must come from there.
	called   map[Path]netip.AddrPort
	flights  flights
	sent     uint64
	lastPort uint16
	random   *rand.Rand
	// streamDue is when the latest event of each TCP direction arrives.
	streamDue map[Path]time.Duration
}

type binding struct {
	tcp     bool
	address netip.AddrPort
}

// Add starts a machine. If that fails, whatever it has opened is closed.
func (v *Virtual) Add(m Machine) error {
	if v.bound == nil {
		v.bound, v.conns = map[binding]Machine{}, map[Path]Machine{}
		v.closing, v.called = map[Path]bool{}, map[Path]netip.AddrPort{}
	}
	if err := start(m, virtualPort{v, m}); err != nil {
		return err
	}
	v.machines = append(v.machines, m)
	return nil
}

// Now is the virtual time.
func (v *Virtual) Now() time.Duration { return v.now }

// Run goes on until done reports true, and says whether it did so by the time
// limit. A nil done runs to the limit.
func (v *Virtual) Run(limit time.Duration, done func() bool) bool {
	for done == nil || !done() {
		next := nextDeadline(v.machines)
		arriving := len(v.flights) > 0 && v.flights[0].Time <= max(next, v.now)
		if arriving {
			next = v.flights[0].Time
		}
		if next > limit || next == Never {
			if limit != Never {
				v.now = max(v.now, limit)
			}
			return false
		}
		if v.now = max(v.now, next); arriving {
			v.arrive(heap.Pop(&v.flights).(*flight).Event)
		} else {
			tickDue(v.machines, v.now)
		}
	}
	return true
}

// isTraffic is false for the news that a UDP port is closed.
func (e Event) isTraffic() bool { return e.TCP || e.Kind == Data }

func (v *Virtual) arrive(event Event) {
	if v.Tap != nil && event.isTraffic() {
		v.Tap(event)
	}
	path := Path{event.TCP, event.To, event.From}
	if event.Kind == Close {
		delete(v.closing, path)
	}
	m := v.conns[path]
	if m == nil && (event.Kind == Open || !event.TCP && event.Kind == Data) {
		if path.Local, m = v.listener(event.TCP, event.To); event.TCP {
			path.Local = event.To
		} else if ip := event.To.Addr(); path.Local != event.To && (ip.IsLoopback() || ip.IsGlobalUnicast()) {
			v.called[path] = event.To
		}
	}
	switch {
	case m == nil && event.Kind != Close && (event.Kind == Open || !event.TCP):
		v.launch(Event{Kind: Close, TCP: event.TCP, From: event.To, To: event.From})
	case m == nil:
	case event.Kind == Open:
		v.conns[path] = m
		m.Opened(path)
	case event.Kind == Data:
		m.Received(path, event.Data)
	default:
		if event.TCP {
			virtualPort{v, m}.Close(path)
			delete(v.closing, path)
		}
		m.Closed(path)
	}
}

func (v *Virtual) listener(tcp bool, address netip.AddrPort) (netip.AddrPort, Machine) {
	for _, ip := range [...]netip.Addr{address.Addr(), netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		bound := netip.AddrPortFrom(ip, address.Port())
		if m := v.bound[binding{tcp, bound}]; m != nil {
			return bound, m
		}
	}
	return address, nil
}

func (v *Virtual) launch(event Event) {
	event.Time = v.now
	if v.Sent != nil && event.isTraffic() {
		v.Sent(event)
	}
	delay, drop := v.cross(event)
	if !drop && !event.TCP && event.Kind == Data && v.Impair != nil {
		var extra time.Duration
		extra, drop = v.Impair(event)
		delay += extra
	}
	if drop {
		return
	}
	event.Time += max(0, Latency+delay)
	event.Data = bytes.Clone(event.Data)
	v.sent++
	heap.Push(&v.flights, &flight{event, v.sent})
}

// virtualPort is one machine's view of a Virtual.
type virtualPort struct {
	*Virtual
	machine Machine
}

func (p virtualPort) ListenTCP(a netip.AddrPort) (netip.AddrPort, error) { return p.bind(true, a) }
func (p virtualPort) ListenUDP(a netip.AddrPort) (netip.AddrPort, error) { return p.bind(false, a) }
func (p virtualPort) Queued(Path) int                                    { return 0 }

func (p virtualPort) bind(tcp bool, address netip.AddrPort) (netip.AddrPort, error) {
	if address.Port() == 0 {
		address = p.ephemeral(address.Addr(), func(a netip.AddrPort) bool { return p.bound[binding{tcp, a}] != nil })
	}
	if p.bound[binding{tcp, address}] != nil {
		return address, bindError(tcp, address, syscall.EADDRINUSE)
	}
	p.bound[binding{tcp, address}] = p.machine
	return address, nil
}

// ephemeral leaves room after each port, for a server that uses the next few too.
func (v *Virtual) ephemeral(ip netip.Addr, taken func(netip.AddrPort) bool) (address netip.AddrPort) {
	for range firstEphemeralPort {
		v.lastPort = (v.lastPort + 23) % firstEphemeralPort
		if address = netip.AddrPortFrom(ip, firstEphemeralPort+v.lastPort); !taken(address) {
			break
		}
	}
	return address
}

func (p virtualPort) Dial(path Path) (Path, error) {
	if _, m := p.listener(true, path.Remote); path.TCP && m == nil {
		return Path{}, fmt.Errorf("cannot connect to %s: %w", path.Remote, syscall.ECONNREFUSED)
	}
	path.Local = sourceFor(path)
	taken := func(local netip.AddrPort) bool {
		other := Path{path.TCP, local, path.Remote}
		return p.conns[other] != nil || p.closing[other] || p.bound[binding{path.TCP, local}] != nil
	}
	if path.Local.Port() == 0 || taken(path.Local) {
		path.Local = p.ephemeral(path.Local.Addr(), taken)
	}
	if p.conns[path] = p.machine; path.TCP {
		p.launch(eventOn(path, p.now, Open, nil))
	}
	return path, nil
}

// sourceFor fills in a missing source address, as a loopback route would.
func sourceFor(path Path) netip.AddrPort {
	if ip := path.Local.Addr(); ip.IsValid() && !ip.IsUnspecified() {
		return path.Local
	}
	return netip.AddrPortFrom(path.Remote.Addr(), path.Local.Port())
}

func (p virtualPort) Send(path Path, data []byte) {
	if path.TCP && p.conns[path] == nil {
		return
	}
	if local, ok := p.called[path]; ok {
		path.Local = local
	}
	path.Local = sourceFor(path)
	p.launch(eventOn(path, p.now, Data, data))
}

func (p virtualPort) Close(path Path) {
	switch {
	case !path.Remote.IsValid():
		delete(p.bound, binding{path.TCP, path.Local})
	case p.conns[path] != nil:
		if delete(p.conns, path); path.TCP {
			p.closing[path] = true
			p.launch(eventOn(path, p.now, Close, nil))
		}
	}
}

type flight struct {
	Event
	order uint64
}

// flights is a heap by arrival, and then by order of sending.
type flights []*flight

func (f flights) Len() int      { return len(f) }
func (f flights) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *flights) Push(x any)   { *f = append(*f, x.(*flight)) }

func (f flights) Less(i, j int) bool {
	return f[i].Time < f[j].Time || f[i].Time == f[j].Time && f[i].order < f[j].order
}

func (f *flights) Pop() any {
	n := len(*f) - 1
	last := (*f)[n]
	(*f)[n], *f = nil, (*f)[:n]
	return last
}
