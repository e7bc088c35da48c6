package zen_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

func bounded(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	tb.Cleanup(cancel)
	return ctx
}

func listen(tb testing.TB, config zen.Config) *zen.Host {
	host, err := zen.Listen(config)
	must(tb, err)
	tb.Cleanup(host.Close)
	return host
}

func join(tb testing.TB, server netip.AddrPort, config zen.ClientConfig) *zen.Client {
	client, err := zen.Dial(bounded(tb), server, config)
	must(tb, err)
	tb.Cleanup(func() { client.Close() })
	return client
}

// recordedServer runs a server on sockets. analyze stops it, and reports on its traffic.
func recordedServer(t *testing.T, config zen.Config) (server *zen.Server, sockets *machine.Sockets, analyze func() *report.Report) {
	var file bytes.Buffer
	recorder := machine.NewRecorder(&file, time.Now())
	server, sockets = zen.NewServer(config), machine.NewSockets(t.Context())
	sockets.Tap = recorder.Record
	t.Cleanup(sockets.Stop)
	must(t, sockets.Add(server))
	return server, sockets, func() *report.Report {
		must(t, sockets.Wait(bounded(t), func() bool { return len(server.Clients()) == 0 }))
		sockets.Stop()
		must(t, recorder.Err())
		reader, err := capture.NewReader(&file)
		must(t, err)
		result, err := dissector.Analyze(t.Context(), reader, dissector.Options{})
		must(t, err)
		for _, finding := range result.Ranked() {
			t.Errorf("%s: %s", finding.Code, finding.Text)
		}
		return result
	}
}

func TestOwnTrafficHasNoFindings(t *testing.T) {
	t.Parallel()
	ctx, city := bounded(t), zen.DefaultMap()
	server, sockets, analyze := recordedServer(t, zen.Config{Map: city, Description: "a town"})
	var clients []*zen.Client
	for _, dialect := range dialects {
		for _, tcp := range []bool{false, true} {
			clients = append(clients, join(t, server.Address(), zen.ClientConfig{TCP: tcp, Dialect: dialect, Cooperating: tcp}))
		}
	}
	for i, client := range clients {
		sockets.Do(func() { must(t, server.Query(client.Address())) })
		if text, err := client.Describe(ctx); text != "a town" || client.Ping() <= 0 {
			t.Fatalf("described as %q, %v, with ping %v", text, err, client.Ping())
		}
		if got, err := client.FetchMap(ctx); !bytes.Equal(got, city) {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
		must(t, clients[0].Send(client.Address(), "psst"))
		if got, err := client.Receive(ctx); got != (zen.Message{From: clients[0].Address(), To: client.Address(), Text: "psst"}) {
			t.Fatalf("got %v, %v", got, err)
		}
		sockets.Do(func() {
			if peer := server.Clients()[i]; peer.Cooperating != peer.TCP || peer.Dialect != dialects[i/2] || !strings.HasPrefix(peer.Description, "playtap client") {
				t.Errorf("the server knows %+v", peer)
			}
		})
	}
	for _, text := range []string{"one", "two, which must wait its turn"} {
		must(t, clients[1].Broadcast(ctx, text))
		for _, client := range clients {
			if got, err := client.Receive(ctx); got != (zen.Message{From: clients[1].Address(), Text: text}) {
				t.Fatalf("got %v, %v", got, err)
			}
		}
	}
	for _, client := range clients {
		must(t, client.Close())
	}
	if sessions := analyze().Sessions; len(sessions) != len(clients) {
		t.Errorf("the analyzer found %d sessions", len(sessions))
	}
}

func TestOwnLegacyTrafficHasNoFindings(t *testing.T) {
	server, _, analyze := recordedServer(t, zen.Config{Legacy: true})
	client := join(t, server.Address(), zen.ClientConfig{Legacy: true})
	if _, err := client.FetchMap(bounded(t)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	must(t, client.Close())
	if sessions := analyze().Sessions; len(sessions) != 1 || sessions[0].Protocol != report.ProtocolLegacy || sessions[0].MessageCount() != 2 {
		t.Errorf("the analyzer found %+v", sessions)
	}
}

func TestLargeMap(t *testing.T) {
	t.Parallel()
	city := randomMap(3 << 20)
	host := listen(t, zen.Config{Map: city})
	onBoth(t, func(t *testing.T, tcp bool) {
		if got, err := join(t, host.Address(), zen.ClientConfig{TCP: tcp}).FetchMap(bounded(t)); !bytes.Equal(got, city) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	})
}

func TestDialRefused(t *testing.T) {
	for _, config := range []zen.ClientConfig{{}, {TCP: true}, {Legacy: true}} {
		host := listen(t, zen.Config{Capacity: 1, Legacy: config.Legacy})
		join(t, host.Address(), config)
		_, err := zen.Dial(bounded(t), host.Address(), config)
		if refusal, ok := errors.AsType[*zen.RefusedError](err); !ok || (refusal.Reason == "server full") == config.Legacy {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func TestDialFailures(t *testing.T) {
	silent, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address("127.0.0.1:0")))
	must(t, err)
	defer silent.Close()
	documented, legacy := listen(t, zen.Config{}), listen(t, zen.Config{Legacy: true})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		ctx    context.Context
		server netip.AddrPort
		config zen.ClientConfig
		want   error
	}{
		{bounded(t), silent.LocalAddr().(*net.UDPAddr).AddrPort(), zen.ClientConfig{Timeout: 50 * time.Millisecond}, zen.ErrTimeout},
		{bounded(t), documented.Address(), zen.ClientConfig{Legacy: true, Timeout: 50 * time.Millisecond}, zen.ErrTimeout},
		{bounded(t), legacy.Address(), zen.ClientConfig{TCP: true}, opencity.ErrNotHeader},
		{cancelled, documented.Address(), zen.ClientConfig{TCP: true}, context.Canceled},
	} {
		if _, err := zen.Dial(test.ctx, test.server, test.config); !errors.Is(err, test.want) {
			t.Errorf("got %v, want %v", err, test.want)
		}
	}
	if _, err := zen.Listen(zen.Config{Listen: documented.Address()}); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("a port in use gives %v", err)
	}
}

func TestUnansweredGoodbye(t *testing.T) {
	t.Parallel()
	host := listen(t, zen.Config{})
	client := join(t, host.Address(), zen.ClientConfig{})
	host.Do(func(*zen.Server) { // which keeps the server from answering
		if err := client.Close(); !errors.Is(err, zen.ErrTimeout) {
			t.Errorf("got %v", err)
		}
	})
	if err := client.Send(home, "too late"); !errors.Is(err, zen.ErrClosed) {
		t.Errorf("got %v", err)
	}
	must(t, client.Close())
}

func TestCloseEndsOtherCalls(t *testing.T) {
	host := listen(t, zen.Config{Map: randomMap(1 << 20), Rate: 1000})
	client := join(t, host.Address(), zen.ClientConfig{})
	var calls sync.WaitGroup
	var fetchErr, receiveErr error
	calls.Go(func() { _, fetchErr = client.FetchMap(bounded(t)) })
	calls.Go(func() { _, receiveErr = client.Receive(bounded(t)) })
	_, err := client.Describe(bounded(t))
	must(t, err)
	must(t, client.Close())
	if calls.Wait(); fetchErr == nil || !errors.Is(receiveErr, zen.ErrClosed) {
		t.Errorf("got %v and %v", fetchErr, receiveErr)
	}
}

func TestNode(t *testing.T) {
	ctx, other := bounded(t), listen(t, zen.Config{})
	var node zen.Node
	defer node.Close()
	expect := func(role zen.Role, servers int) {
		t.Helper()
		if node.Role() != role || len(node.Servers()) != servers {
			t.Fatalf("a %v with %d servers, want a %v with %d", node.Role(), len(node.Servers()), role, servers)
		}
	}
	own, err := node.StartServer(zen.Config{})
	must(t, err)
	expect(zen.StandardServer, 0)
	if _, err := node.StartServer(zen.Config{}); !errors.Is(err, zen.ErrServing) {
		t.Errorf("got %v", err)
	}
	for _, server := range []netip.AddrPort{own.Address(), other.Address()} {
		_, err := node.Open(ctx, server, zen.ClientConfig{TCP: true})
		must(t, err)
	}
	expect(zen.HostingClient, 2)
	first := node.Servers()[0]
	node.StopServer()
	if _, err := first.Receive(ctx); !errors.Is(err, zen.ErrClosed) {
		t.Errorf("got %v", err)
	}
	if expect(zen.StandardClient, 1); node.Servers()[0].Server() != other.Address() {
		t.Errorf("the node knows %v", node.Servers()[0].Server())
	}
	must(t, node.Close())
	expect(zen.StandardClient, 0)
	must(t, other.Wait(ctx, func(s *zen.Server) bool { return len(s.Clients()) == 0 }))
}
