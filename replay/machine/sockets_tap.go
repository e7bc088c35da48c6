package machine

import (
	"net"
	"net/netip"
)

const maxRoutes = 4096

func (s *Sockets) tapOutbound(path Path, kind EventKind, data []byte) {
	if s.Tap != nil {
		path.Local = s.sourceFor(path)
		s.own[binding{path.TCP, path.Local}] = true
		s.Tap(eventOn(path, s.Now(), kind, data))
	}
}

func (s *Sockets) tapInbound(path Path, kind EventKind, data []byte) {
	if s.Tap != nil && !s.own[binding{path.TCP, path.Remote}] {
		path.Local = s.sourceFor(path)
		s.Tap(eventOn(path.reverse(), s.Now(), kind, data))
	}
}

// sourceFor fills in the address of a socket that is bound to all of them.
func (s *Sockets) sourceFor(path Path) netip.AddrPort {
	if !path.Local.Addr().IsUnspecified() {
		return path.Local
	}
	source, known := s.routes[path.Remote.Addr()]
	if !known {
		source = path.Local.Addr()
		// Connecting a UDP socket looks up the route, and sends nothing.
		if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(path.Remote)); err == nil {
			source = conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
			conn.Close()
		}
		if len(s.routes) == maxRoutes {
			clear(s.routes)
		}
		s.routes[path.Remote.Addr()] = source
	}
	return netip.AddrPortFrom(source, path.Local.Port())
}
