package check

import (
	"net/netip"
	"time"

	"playtap/replay/machine"
)

// Conn is a TCP connection or a UDP socket. It stores nothing that it receives,
// and sends only to the host under test.
type Conn struct {
	Path machine.Path
	// HungUp says that the server closed the connection, or has no UDP socket there.
	HungUp   bool
	HungUpAt time.Duration

	bench   *Bench
	receive func(from netip.AddrPort, data []byte)
}

// Dial connects to a port of the host under test. receive gets each datagram or
// piece of the stream, valid only during the call. It must not wait, and must bound
// what it keeps.
func (b *Bench) Dial(tcp bool, port uint16, receive func(data []byte)) (*Conn, error) {
	path, err := b.network.Dial(machine.Path{TCP: tcp, Remote: netip.AddrPortFrom(b.Server.Addr(), port)})
	if err != nil {
		return nil, err
	}
	return b.addConn(path, func(_ netip.AddrPort, data []byte) { receive(data) }), nil
}

// ListenUDP binds a socket that hears from any port. receive is as for Dial.
func (b *Bench) ListenUDP(local netip.AddrPort, receive func(from netip.AddrPort, data []byte)) (*Conn, error) {
	local, err := b.network.ListenUDP(local)
	if err != nil {
		return nil, err
	}
	return b.addConn(machine.Path{Local: local}, receive), nil
}

func (b *Bench) addConn(path machine.Path, receive func(netip.AddrPort, []byte)) *Conn {
	b.conns[path] = &Conn{Path: path, bench: b, receive: receive}
	return b.conns[path]
}

// Send queues data on a dialed connection.
func (c *Conn) Send(data []byte) { c.bench.network.Send(c.Path, data) }

// SendTo sends a datagram from a listening socket to a port of the host under test.
func (c *Conn) SendTo(port uint16, data []byte) {
	c.bench.network.Send(machine.Path{Local: c.Path.Local, Remote: netip.AddrPortFrom(c.bench.Server.Addr(), port)}, data)
}

// Close may be called more than once.
func (c *Conn) Close() {
	if c.bench.conns[c.Path] == c {
		delete(c.bench.conns, c.Path)
		c.bench.network.Close(c.Path)
	}
}
