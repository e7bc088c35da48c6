package machine_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/replay/machine"
)

// outsider connects as another program would.
func outsider(t *testing.T, at netip.AddrPort) *net.TCPConn {
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(at))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return conn
}

func TestSlowReaderIsDropped(t *testing.T) {
	w := socketWorld(t, nil)
	server, at := w.listen(true, anyPort)
	outsider(t, at) // which never reads
	w.await("the slow one", func() bool { return len(server.opened) == 1 })
	client, path := w.dial(machine.Path{TCP: true, Remote: at})

	var slow machine.Path
	block := make([]byte, 128<<10)
	for round, dropped := 1, false; !dropped; round++ {
		if round > 1000 {
			t.Fatal("the slow reader was not dropped")
		}
		w.do(func() {
			slow = server.opened[0]
			if server.Send(slow, block); server.Queued(slow) > machine.MaxQueued {
				t.Errorf("%d bytes are queued", server.Queued(slow))
			}
			client.Send(path, []byte{0})
			dropped = len(server.closed) > 0
		})
		w.await("the other client's echo", func() bool { return len(client.got) == round })
	}
	w.do(func() {
		if !slices.Equal(server.closed, []machine.Path{slow}) || server.Queued(slow) != 0 {
			t.Errorf("closed %v, want %v", server.closed, slow)
		}
	})
}

func TestHalfClosedPeerGetsItsAnswer(t *testing.T) {
	var kinds []machine.EventKind
	w := socketWorld(t, func(event machine.Event) { kinds = append(kinds, event.Kind) })
	_, at := w.listen(true, anyPort)
	conn := outsider(t, at)
	_, err := conn.Write([]byte("?"))
	must(t, errors.Join(err, conn.CloseWrite()))
	if got, err := io.ReadAll(conn); string(got) != "?" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	w.do(func() {
		if want := []machine.EventKind{machine.Open, machine.Data, machine.Data, machine.Close, machine.Close}; !slices.Equal(kinds, want) {
			t.Errorf("tapped %v, want %v", kinds, want)
		}
	})
}

func TestResetAndReturnFromTheSamePort(t *testing.T) {
	w := socketWorld(t, nil)
	server, at := w.listen(true, anyPort)
	conn := outsider(t, at)
	w.await("the first connection", func() bool { return len(server.opened) == 1 })
	for round := 2; round < 20; round++ {
		var err error
		w.do(func() { // so that the reset and the new connection are noticed in either order
			conn.SetLinger(0)
			conn.Close()
			conn, err = net.DialTCP("tcp", conn.LocalAddr().(*net.TCPAddr), net.TCPAddrFromAddrPort(at))
		})
		if err != nil {
			t.Skip("the system does not allow the port to be used again:", err)
		}
		defer conn.Close()
		_, err = conn.Write([]byte{0})
		must(t, err)
		w.await("the new connection's byte", func() bool {
			return len(server.opened) == round && len(server.closed) == round-1 && len(server.got) == round-1
		})
	}
}

func TestStop(t *testing.T) {
	s := machine.NewSockets(t.Context())
	s.Spin = time.Millisecond
	w := world{t: t, add: s.Add}
	server, at := w.listen(true, anyPort)
	conn := outsider(t, at)
	s.Do(func() { server.alarm = s.Now() + 2*time.Millisecond })
	must(t, s.Wait(t.Context(), func() bool { return len(server.opened) == 1 && len(server.ticks) == 1 }))

	never := func() bool { return false }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Wait(cancelled, never); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	for range 20 {
		must(t, s.Wait(cancelled, func() bool { return true }))
	}

	waited, last := make(chan error), make(chan []byte)
	go func() { waited <- s.Wait(t.Context(), never) }()
	go func() {
		got, _ := io.ReadAll(conn)
		conn.Close()
		last <- got
	}()
	s.Do(func() { server.Send(server.opened[0], []byte("bye")) })
	s.Stop()
	if got, err := <-last, <-waited; string(got) != "bye" || !errors.Is(err, net.ErrClosed) || len(server.closed) > 0 {
		t.Errorf("the peer got %q, Wait %v, and the machine %v", got, err, server.closed)
	}
	s.Do(func() {
		if _, err := server.ListenUDP(anyPort); !errors.Is(err, net.ErrClosed) {
			t.Errorf("listening after Stop gives %v", err)
		}
	})
	s.Stop()
}
