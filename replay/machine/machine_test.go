package machine_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"playtap/replay/machine"
)

func TestExchangeIsTappedOnce(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		for tcp, want := range map[bool]string{false: `> 0 "hi", < 0 "hi"`, true: `> 1 "", > 0 "hi", < 0 "hi", > 2 "", < 2 ""`} {
			var events []machine.Event
			w := newWorld(t, func(event machine.Event) {
				event.Data = bytes.Clone(event.Data)
				events = append(events, event)
			})
			server, at := w.listen(tcp, anyPort)
			client, path := w.dial(machine.Path{TCP: tcp, Remote: at})
			w.do(func() {
				data := []byte("hi")
				client.Send(path, data)
				clear(data)
			})
			w.await("the echo", func() bool { return string(client.got) == "hi" })
			w.do(func() { client.Close(path) })
			w.await("all events", func() bool { return len(events) == strings.Count(want, ",")+1 })
			w.do(func() {
				var got []string
				for _, event := range events {
					arrow := map[[2]netip.AddrPort]string{{path.Local, at}: ">", {at, path.Local}: "<"}[[2]netip.AddrPort{event.From, event.To}]
					got = append(got, fmt.Sprintf("%s %d %q", arrow, event.Kind, event.Data))
				}
				if strings.Join(got, ", ") != want {
					t.Errorf("tapped %s, want %s", got, want)
				}
				accepted := []machine.Path{{TCP: true, Local: at, Remote: path.Local}}
				if tcp && (!slices.Equal(server.opened, accepted) || !slices.Equal(server.closed, accepted)) || len(client.closed) > 0 {
					t.Errorf("the server saw %v open and %v close, and the client %v", server.opened, server.closed, client.closed)
				}
			})
		}
	})
}

func TestCloseComesAfterTheQueue(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		w := newWorld(t, nil)
		server, at := w.listen(true, anyPort)
		client, path := w.dial(machine.Path{TCP: true, Remote: at})
		data := bytes.Repeat([]byte("0123456789"), 50_000)
		w.do(func() {
			client.Send(path, data)
			client.Close(path)
			client.Send(path, []byte("too late"))
		})
		w.await("the close", func() bool { return len(server.closed) > 0 })
		w.do(func() {
			if !bytes.Equal(server.got, data) || len(client.got) > 0 {
				t.Errorf("the server got %d bytes, and the closed client %d", len(server.got), len(client.got))
			}
		})
	})
}

func TestNobodyListens(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		w := newWorld(t, nil)
		server, at := w.listen(false, anyPort)
		client, path := w.dial(machine.Path{Remote: at})
		w.do(func() {
			server.Close(machine.Path{Local: at})
			client.Send(path, []byte("anyone?"))
			client.Send(path, []byte("this one may take the error"))
		})
		w.await("the refusal", func() bool { return slices.Contains(client.closed, path) })

		server, at = w.listen(true, anyPort)
		w.do(func() {
			server.Close(machine.Path{TCP: true, Local: at})
			if _, err := client.Dial(machine.Path{TCP: true, Remote: at}); !errors.Is(err, syscall.ECONNREFUSED) {
				t.Errorf("got %v", err)
			}
		})
	})
}

func TestFailedStartFreesItsPorts(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		w := newWorld(t, nil)
		var at netip.AddrPort
		err := w.add(&probe{start: func(network machine.Network) (err error) {
			if at, err = network.ListenUDP(anyPort); err == nil {
				_, err = network.ListenUDP(at)
			}
			return err
		}})
		if !errors.Is(err, syscall.EADDRINUSE) || !strings.HasPrefix(err.Error(), "cannot listen on UDP "+at.String()) {
			t.Errorf("got %v", err)
		}
		w.listen(false, at)
	})
}

func TestDialKeepsAChosenPort(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		w := newWorld(t, nil)
		_, at := w.listen(false, anyPort)
		holder, free := w.listen(false, anyPort)
		w.do(func() { holder.Close(machine.Path{Local: free}) })
		if _, path := w.dial(machine.Path{Local: netip.AddrPortFrom(netip.Addr{}, free.Port()), Remote: at}); path.Local != free {
			t.Errorf("dialed from %v, want %v", path.Local, free)
		}
	})
}

func TestAnEarlierDeadlineIsKept(t *testing.T) {
	inBothWorlds(t, func(t *testing.T, newWorld worldMaker) {
		w := newWorld(t, nil)
		late, soon := &probe{alarm: time.Hour}, &probe{}
		must(t, errors.Join(w.add(late), w.add(soon)))
		for round := range 3 {
			var due time.Duration
			w.do(func() { due = soon.Now() + 2*time.Millisecond; soon.alarm = due })
			w.await("the tick", func() bool { return len(soon.ticks) > round })
			w.do(func() {
				if soon.ticks[round] < due || len(late.ticks) > 0 {
					t.Errorf("ticks at %v and %v, with %v due", soon.ticks, late.ticks, due)
				}
			})
		}
	})
}
