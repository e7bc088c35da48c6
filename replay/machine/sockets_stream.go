package machine

import (
	"net"
	"time"
)

// stream is a TCP connection with a queue, so that a slow peer blocks no machine.
type stream struct {
	conn    *net.TCPConn
	queue   []byte
	writing int
	closing bool
	wake    chan struct{}
	written chan struct{} // closed once the last byte is out
}

func pathOf(conn *net.TCPConn) Path {
	return Path{true, unmapped(conn.LocalAddr().(*net.TCPAddr).AddrPort()), unmapped(conn.RemoteAddr().(*net.TCPAddr).AddrPort())}
}

func (p socketPort) addStream(path Path, conn *net.TCPConn) {
	s := &stream{conn: conn, wake: make(chan struct{}, 1), written: make(chan struct{})}
	p.streams[path] = s
	p.workers.Go(func() { p.read(path, s) })
	p.workers.Go(func() { p.write(s) })
}

// hangUp ends a connection that the other end has closed or lost.
func (p socketPort) hangUp(path Path) {
	p.tapInbound(path, Close, nil)
	p.Close(path)
	p.machine.Closed(path)
}

// read goes on after a close from this end. Closing a socket with unread bytes
// would reset it, and the peer could lose the last ones sent.
func (p socketPort) read(path Path, s *stream) {
	defer s.conn.Close()
	buffer := make([]byte, 8<<10)
	for {
		n, err := s.conn.Read(buffer)
		p.deliver(func() {
			if n > 0 && !s.closing {
				p.tapInbound(path, Data, buffer[:n])
				p.machine.Received(path, buffer[:n])
			}
			if err != nil && !s.closing {
				p.hangUp(path)
			}
			if err != nil {
				p.closing--
			}
		})
		if err != nil {
			// A peer that has only stopped sending may still be reading.
			<-s.written
			return
		}
	}
}

func (p socketPort) write(s *stream) {
	var data []byte
	for closing := false; !closing; {
		<-s.wake
		p.mu.Lock()
		data, s.queue = s.queue, data[:0]
		s.writing, closing = len(data), s.closing
		if !closing {
			s.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
		}
		p.mu.Unlock()
		if _, err := s.conn.Write(data); err != nil {
			s.conn.Close() // which the reader reports
		}
		p.mu.Lock()
		s.writing = 0
		p.mu.Unlock()
	}
	s.conn.CloseWrite()
	close(s.written)
}

func (s *stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
