package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"playtap/replay/zen"
)

func TestOpenCityMap(t *testing.T) {
	served, fetched := recordings+"/opencity/clean-udp.pcap", filepath.Join(t.TempDir(), "city")
	server, address := startServer(t, "opencity", "--map", served, "--description", "a \x1b town")
	for _, flags := range [][]string{nil, {"--force", "--tcp", "--padded", "--little-endian"}} {
		client := startPlaytap(t, append([]string{"join", "opencity", address, "-o", fetched}, flags...)...)
		client.await(`^a \\x1b town$`)
		client.ends(0, `city  [\d,]+ bytes`)
		server.await("map delivered")
		want, _ := os.ReadFile(served)
		if got, err := os.ReadFile(fetched); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q fetched %d bytes of %d, %v", flags, len(got), len(want), err)
		}
	}
	startPlaytap(t, "join", "opencity", address, "-o", fetched).ends(2, "--force overwrites it")
	startPlaytap(t, "serve", "opencity", "--listen", address).ends(2, "cannot listen on TCP "+address+": address already in use")
	server.interrupt().ends(0, "stopped")
}

func TestOpenCityChat(t *testing.T) {
	server, address := startServer(t, "opencity")
	listener := startPlaytap(t, "join", "opencity", address, "--tcp", "--chat")
	own := listener.await(`, as ([^,]+)`)
	io.WriteString(listener.in, strings.Repeat("x", 129)+"\n\nhello \x1b all\n")
	listener.await("129 bytes was not sent")
	listener.await(own + ` to everyone: hello \\x1b all$`)
	startPlaytap(t, "join", "opencity", address, "--to", own, "--say", "psst").ends(0, " left$")
	listener.await(" to " + own + ": psst$")

	stayer := startPlaytap(t, "join", "opencity", address, "--stay", "1h")
	stayer.await("2 of 64 clients")
	stayer.interrupt().ends(0, " left$")
	server.interrupt().ends(0, "stopped")
	listener.ends(2, "playtap: the connection is closed: the server at "+address+" ended it")
}

func TestOpenCityRefusals(t *testing.T) {
	_, address := startServer(t, "opencity", "--mode", "one-man-show", "--min-version", "0.0.4", "--no-map")
	startPlaytap(t, "join", "opencity", address, "--cooperate").ends(2, "refused the connection.*only visitors")
	startPlaytap(t, "join", "opencity", address, "--client-version", "0.0.3").ends(2, "refused the connection.*too old")
	startPlaytap(t, "join", "opencity", address, "-o", filepath.Join(t.TempDir(), "city")).ends(2, "cannot fetch the map.*map not available")
	startPlaytap(t, "join", "opencity", address, "--say", strings.Repeat("x", 129)).ends(2, "--say has 129 bytes")
	startPlaytap(t, "join", "opencity", address, "--to", "127.0.0.1").ends(2, "--to takes a client's HOST:PORT")
	startPlaytap(t, "join", "opencity").ends(2, "name one server")
	startPlaytap(t, "serve", "opencity", "--listen=:0", "--map", "missing").ends(2, "cannot serve the map missing: no such file")
	startPlaytap(t, "serve", "opencity", "--listen=:0", "--min-version", "4").ends(2, "not a version")
}

func TestOpenCityLegacy(t *testing.T) {
	server, address := startServer(t, "opencity-legacy")
	first := startPlaytap(t, "join", "opencity-legacy", address, "--stay", "1h")
	first.await(" joined ")
	startPlaytap(t, "join", "opencity-legacy", address).ends(2, "the server refused")
	first.interrupt().ends(0, " left$")
	server.await(" left$")
}

func TestOpenCityUnansweredGoodbye(t *testing.T) {
	t.Parallel()
	host, err := zen.Listen(zen.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	client := startPlaytap(t, "join", "opencity", host.Address().String(), "--chat")
	client.await("1 of 64 clients")
	host.Do(func(*zen.Server) { // which keeps the server from answering
		client.in.Close()
		client.ends(0, "warning: left without the server's ACK.*did not answer DNT")
	})
}

func TestOpenCityBugsOnPurpose(t *testing.T) {
	t.Parallel()
	city, faulty := filepath.Join(t.TempDir(), "city"), recordings+"/opencity/faults-udp.pcap"
	server, address := startServer(t, "opencity", "--fault", "bad-header", "--delay", "1ms")
	startPlaytap(t, "join", "opencity", address, "--timeout", "2s").ends(2, "answered CNT with a malformed frame .ACK with command_length 16")
	startPlaytap(t, "join", "opencity", address, "--tcp").ends(2, "it sent ACK with command_length 16")
	server.interrupt().ends(0, "stopped")

	_, address = startServer(t, "opencity", "--from", recordings+"/opencity/clean-tcp.pcap", "--session", "1")
	startPlaytap(t, "join", "opencity", address, "--tcp", "-o", city, "--freeze", "50ms@0s").ends(0, "city  28,203 bytes")

	startPlaytap(t, "serve", "opencity", "--listen=:0", "--from", faulty).ends(2, "it has 16 sessions; give --session")
	startPlaytap(t, "serve", "opencity-legacy", "--listen=:0", "--from", faulty, "--session=1").ends(2, "session 1 is opencity, not opencity-legacy")
	startPlaytap(t, "serve", "opencity", "--listen=:0", "--fault", "nope").ends(2, `unknown fault "nope": choose from .*short-map`)
	startPlaytap(t, "serve", "opencity", "--listen=:0", "--freeze", "2s").ends(2, "give LENGTH@TIME")
	startPlaytap(t, "serve", "opencity", "--listen=:0", "--loss", "101%").ends(2, "give a share")
}

func TestOpenCityNamesTheOtherFormat(t *testing.T) {
	t.Parallel()
	_, legacy := startServer(t, "opencity-legacy")
	startPlaytap(t, "join", "opencity", legacy, "--tcp").ends(2, "needs opencity-legacy")
	server, documented := startServer(t, "opencity")
	startPlaytap(t, "join", "opencity-legacy", documented).ends(2, "greeting.*needs the protocol opencity,")
	server.await("needs 'serve opencity-legacy'")
}
