package machine

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// Limits that keep one peer from harming the others.
const (
	// MaxQueued is how far a TCP peer may fall behind before it is closed.
	MaxQueued = 1 << 20

	writeTimeout = 10 * time.Second
	closeTimeout = time.Second
	dialTimeout  = 10 * time.Second
	udpBuffer    = 4 << 20
)

// sockets are those of a Sockets, under its lock.
type sockets struct {
	listeners map[netip.AddrPort]*net.TCPListener
	datagrams map[netip.AddrPort]*net.UDPConn
	streams   map[Path]*stream
	// own holds the endpoints whose sends a tap has seen already.
	own map[binding]bool
	// routes holds the source address that the system uses for a destination.
	routes map[netip.Addr]netip.Addr
}

func newSockets() sockets {
	return sockets{map[netip.AddrPort]*net.TCPListener{}, map[netip.AddrPort]*net.UDPConn{}, map[Path]*stream{}, map[binding]bool{}, map[netip.Addr]netip.Addr{}}
}

// socketPort is one machine's view of a Sockets.
type socketPort struct {
	*Sockets
	machine Machine
}

func bindError(tcp bool, address netip.AddrPort, err error) error {
	transport := "UDP"
	if tcp {
		transport = "TCP"
	}
	return fmt.Errorf("cannot listen on %s %s: %w", transport, address, cause(err))
}

// cause strips the operation and addresses, which the caller words better.
func cause(err error) error {
	if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
		return syscallErr.Err
	} else if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	return err
}

func network(transport string, address netip.AddrPort) string {
	if address.Addr().Unmap().Is4() {
		return transport + "4"
	}
	return transport
}

func unmapped(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func (p socketPort) ListenTCP(address netip.AddrPort) (netip.AddrPort, error) {
	if p.stopped {
		return address, bindError(true, address, net.ErrClosed)
	}
	listener, err := net.ListenTCP(network("tcp", address), net.TCPAddrFromAddrPort(address))
	if err != nil {
		return address, bindError(true, address, err)
	}
	address = unmapped(listener.Addr().(*net.TCPAddr).AddrPort())
	p.listeners[address] = listener
	p.workers.Go(func() { p.accept(address, listener) })
	return address, nil
}

func (p socketPort) accept(address netip.AddrPort, listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, until some client leaves
			continue
		}
		p.Do(func() {
			if p.listeners[address] != listener {
				conn.Close()
				return
			}
			path := pathOf(conn)
			// A peer can reset and come back from the same port before we have noticed.
			if p.streams[path] != nil {
				p.hangUp(path)
			}
			p.addStream(path, conn)
			p.tapInbound(path, Open, nil)
			p.machine.Opened(path)
		})
	}
}

func (p socketPort) ListenUDP(address netip.AddrPort) (netip.AddrPort, error) {
	if p.stopped {
		return address, bindError(false, address, net.ErrClosed)
	}
	conn, err := net.ListenUDP(network("udp", address), net.UDPAddrFromAddrPort(address))
	if err != nil {
		return address, bindError(false, address, err)
	}
	return p.addDatagrams(conn), nil
}

func (p socketPort) Dial(want Path) (Path, error) {
	dialer, transport := net.Dialer{Timeout: dialTimeout}, "udp"
	if want.TCP {
		transport = "tcp"
	}
	if chosen := want.Local != (netip.AddrPort{}); chosen && want.TCP {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(want.Local)
	} else if chosen {
		dialer.LocalAddr = net.UDPAddrFromAddrPort(want.Local)
	}
	conn, err := dialer.DialContext(p.ctx, transport, want.Remote.String())
	if err != nil {
		return Path{}, fmt.Errorf("cannot connect to %s: %w", want.Remote, cause(err))
	}
	if !want.TCP {
		hearRefusals(conn.(*net.UDPConn))
		return Path{false, p.addDatagrams(conn.(*net.UDPConn)), unmapped(conn.RemoteAddr().(*net.UDPAddr).AddrPort())}, nil
	}
	path := pathOf(conn.(*net.TCPConn))
	if p.streams[path] != nil {
		conn.Close()
		return Path{}, fmt.Errorf("cannot connect to %s: %w", want.Remote, syscall.EADDRINUSE)
	}
	p.addStream(path, conn.(*net.TCPConn))
	p.tapOutbound(path, Open, nil)
	return path, nil
}

func (p socketPort) addDatagrams(conn *net.UDPConn) netip.AddrPort {
	local := unmapped(conn.LocalAddr().(*net.UDPAddr).AddrPort())
	_ = conn.SetReadBuffer(udpBuffer) // the system may allow less, which only matters in bursts
	p.datagrams[local] = conn
	p.workers.Go(func() {
		buffer := make([]byte, 1<<16)
		for {
			n, remote, err := conn.ReadFromUDPAddrPort(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				p.unreachable(local, conn)
				continue
			}
			p.deliver(func() {
				if path := (Path{false, local, unmapped(remote)}); p.datagrams[local] == conn {
					p.tapInbound(path, Data, buffer[:n])
					p.machine.Received(path, buffer[:n])
				}
			})
		}
	})
	return local
}

// unreachable reports that a dialed UDP path has no socket at its other end.
func (p socketPort) unreachable(local netip.AddrPort, conn *net.UDPConn) {
	p.deliver(func() {
		if remote, dialed := conn.RemoteAddr().(*net.UDPAddr); dialed && p.datagrams[local] == conn {
			p.machine.Closed(Path{false, local, unmapped(remote.AddrPort())})
		}
	})
}

func (p socketPort) Send(path Path, data []byte) {
	if s := p.streams[path]; s != nil && p.Queued(path)+len(data) > MaxQueued {
		s.conn.Close()
	} else if s != nil {
		p.tapOutbound(path, Data, data)
		s.queue = append(s.queue, data...)
		s.signal()
	} else if conn := p.datagrams[path.Local]; conn != nil && !path.TCP {
		p.tapOutbound(path, Data, data)
		if conn.RemoteAddr() == nil {
			_, _ = conn.WriteToUDPAddrPort(data, path.Remote)
		} else if _, err := conn.Write(data); errors.Is(err, errRefused) {
			// The system tells of a refusal once, so the reader will not hear of this one.
			p.workers.Go(func() { p.unreachable(path.Local, conn) })
		}
	}
}

func (p socketPort) Queued(path Path) int {
	if s := p.streams[path]; s != nil {
		return len(s.queue) + s.writing
	}
	return 0
}

func (p socketPort) Close(path Path) { p.close(path) }

func (s *Sockets) close(path Path) {
	if stream := s.streams[path]; stream != nil {
		s.tapOutbound(path, Close, nil)
		delete(s.streams, path)
		stream.closing = true
		s.closing++
		stream.conn.SetDeadline(time.Now().Add(closeTimeout))
		stream.signal()
	} else if listener := s.listeners[path.Local]; listener != nil && path.TCP && !path.Remote.IsValid() {
		delete(s.listeners, path.Local)
		listener.Close()
	} else if conn := s.datagrams[path.Local]; conn != nil && !path.TCP && (!path.Remote.IsValid() || conn.RemoteAddr() != nil) {
		delete(s.datagrams, path.Local)
		conn.Close()
	}
}

func (s *Sockets) closeAll() {
	for path := range s.streams {
		s.close(path)
	}
	for address := range s.listeners {
		s.close(Path{TCP: true, Local: address})
	}
	for address := range s.datagrams {
		s.close(Path{Local: address})
	}
}
