// Package machine runs protocol state machines, on real sockets or on a virtual
// network with a virtual clock.
//
// A [Machine] takes bytes and the time, and gives bytes and its next deadline. It
// starts no goroutine and reads no clock of its own, so the same server runs in
// [Sockets] for real clients and in [Virtual] for tests and replay.
package machine

import (
	"math"
	"net/netip"
	"time"
)

// Never is the deadline of a machine that only waits for bytes.
const Never = time.Duration(math.MaxInt64)

// Path is a TCP connection, or a pair of UDP endpoints, as one end sees it.
type Path struct {
	TCP           bool
	Local, Remote netip.AddrPort
}

func (p Path) reverse() Path { return Path{p.TCP, p.Remote, p.Local} }

// Machine is a server or a client. Its methods are never called concurrently.
type Machine interface {
	// Start binds addresses and opens connections.
	Start(Network) error
	// Opened announces a TCP connection that a listener has accepted.
	Opened(Path)
	// Received brings one datagram or some stream bytes, valid only during the call.
	Received(Path, []byte)
	// Closed says that the other end has closed, failed, fallen too far behind or,
	// on a dialed UDP path, has no socket. A TCP path is dead afterwards. Closed is
	// not called for a path that the machine closed itself.
	Closed(Path)
	// Deadline is when Tick is next needed. It is asked after every event, so it
	// should be cheap, and it may be early.
	Deadline() time.Duration
	// Tick is called once Now has reached the deadline.
	Tick()
}

// Network is a machine's way out. No method calls back into a machine.
type Network interface {
	// Now is the time since the network started.
	Now() time.Duration
	// ListenTCP and ListenUDP return the address in use, which tells the port if
	// that was 0.
	ListenTCP(netip.AddrPort) (netip.AddrPort, error)
	ListenUDP(netip.AddrPort) (netip.AddrPort, error)
	// Dial opens a path to want.Remote. The address and port of want.Local are
	// chosen if they are zero.
	Dial(want Path) (Path, error)
	// Send copies and queues data. A failure shows as Closed, or as a lost datagram.
	Send(Path, []byte)
	// Queued is the number of bytes that a TCP peer has yet to take.
	Queued(Path) int
	// Close ends a dialed or accepted path once its queue is sent. With a zero
	// Remote it closes the listener or UDP socket at Local.
	Close(Path)
}

// Event is something that crossed a network, as a tap sees it.
type Event struct {
	Time     time.Duration
	Kind     EventKind
	TCP      bool
	From, To netip.AddrPort
	Data     []byte // valid only during the call
}

// EventKind tells events apart.
type EventKind uint8

// From sends the data, opens the connection or closes it.
const (
	Data EventKind = iota
	Open
	Close
)

func eventOn(path Path, now time.Duration, kind EventKind, data []byte) Event {
	return Event{now, kind, path.TCP, path.Local, path.Remote, data}
}

// tickDue ticks the machines that are due and returns the next deadline.
func tickDue(machines []Machine, now time.Duration) time.Duration {
	for _, m := range machines {
		if m.Deadline() <= now {
			m.Tick()
		}
	}
	return nextDeadline(machines)
}

func nextDeadline(machines []Machine) time.Duration {
	next := Never
	for _, m := range machines {
		next = min(next, m.Deadline())
	}
	return next
}
