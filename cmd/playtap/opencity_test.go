package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"playtap/replay/zen"
)

// cityProcess is a playtap whose standard output and error are read together.
type cityProcess struct {
	t       *testing.T
	command *exec.Cmd
	in      io.WriteCloser
	lines   *bufio.Scanner
}

func startCity(t *testing.T, args ...string) cityProcess {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot interrupt a process")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	command := exec.CommandContext(ctx, "playtap", args...)
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		command.Wait()
	})
	return cityProcess{t, command, in, bufio.NewScanner(out)}
}

func serveCity(t *testing.T, args ...string) (cityProcess, string) {
	server := startCity(t, append([]string{"serve", "--listen=:0"}, args...)...)
	return server, server.await(`listening address=(127\.0\.0\.1:\d+)`)
}

// await reads on to a line that matches, and returns the pattern's last group.
func (p cityProcess) await(pattern string) string {
	p.t.Helper()
	var skipped []string
	for expression := regexp.MustCompile(pattern); p.lines.Scan(); skipped = append(skipped, p.lines.Text()) {
		if match := expression.FindStringSubmatch(p.lines.Text()); match != nil {
			return match[len(match)-1]
		}
	}
	p.t.Fatalf("%q printed no %q, only %q", p.command.Args, pattern, skipped)
	return ""
}

func (p cityProcess) ends(status int, pattern string) {
	p.t.Helper()
	p.await(pattern)
	for p.lines.Scan() {
	}
	if p.command.Wait(); p.command.ProcessState.ExitCode() != status {
		p.t.Errorf("%q ended with %v, want status %d", p.command.Args, p.command.ProcessState, status)
	}
}

func (p cityProcess) interrupt() cityProcess {
	if err := p.command.Process.Signal(os.Interrupt); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func TestOpenCityMap(t *testing.T) {
	served, fetched := recordings+"/opencity/clean-udp.pcap", filepath.Join(t.TempDir(), "city")
	server, address := serveCity(t, "opencity", "--map", served, "--description", "a \x1b town")
	for _, flags := range [][]string{nil, {"--force", "--tcp", "--padded", "--little-endian"}} {
		client := startCity(t, append([]string{"join", "opencity", address, "-o", fetched}, flags...)...)
		client.await(`^a \\x1b town$`)
		client.ends(0, `city  [\d,]+ bytes`)
		server.await("map delivered")
		want, _ := os.ReadFile(served)
		if got, err := os.ReadFile(fetched); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q fetched %d bytes of %d, %v", flags, len(got), len(want), err)
		}
	}
	startCity(t, "join", "opencity", address, "-o", fetched).ends(2, "--force overwrites it")
	startCity(t, "serve", "opencity", "--listen", address).ends(2, "cannot listen on TCP "+address+": address already in use")
	server.interrupt().ends(0, "stopped")
}

func TestOpenCityChat(t *testing.T) {
	server, address := serveCity(t, "opencity")
	listener := startCity(t, "join", "opencity", address, "--tcp", "--chat")
	own := listener.await(`as=(\S+)`)
	io.WriteString(listener.in, strings.Repeat("x", 129)+"\n\nhello \x1b all\n")
	listener.await("129 bytes was not sent")
	listener.await(own + ` to everyone: hello \\x1b all$`)
	startCity(t, "join", "opencity", address, "--to", own, "--say", "psst").ends(0, "msg=left")
	listener.await(" to " + own + ": psst$")

	stayer := startCity(t, "join", "opencity", address, "--stay", "1h")
	stayer.await("2 of 64 clients")
	stayer.interrupt().ends(0, "msg=left")
	server.interrupt().ends(0, "stopped")
	listener.ends(2, "playtap: the connection is closed: the server at "+address+" ended it")
}

func TestOpenCityRefusals(t *testing.T) {
	_, address := serveCity(t, "opencity", "--mode", "one-man-show", "--min-version", "0.0.4", "--no-map")
	startCity(t, "join", "opencity", address, "--cooperate").ends(2, "refused CNT.*only visitors")
	startCity(t, "join", "opencity", address, "--client-version", "0.0.3").ends(2, "refused CNT.*too old")
	startCity(t, "join", "opencity", address, "-o", filepath.Join(t.TempDir(), "city")).ends(2, "cannot fetch the map.*map not available")
	startCity(t, "join", "opencity", address, "--say", strings.Repeat("x", 129)).ends(2, "--say has 129 bytes")
	startCity(t, "join", "opencity", address, "--to", "127.0.0.1").ends(2, "--to takes a client's HOST:PORT")
	startCity(t, "join", "opencity").ends(2, "name one server")
	startCity(t, "serve", "opencity", "--listen=:0", "--map", "missing").ends(2, "cannot serve the map missing: no such file")
	startCity(t, "serve", "opencity", "--listen=:0", "--min-version", "4").ends(2, "not a version")
}

func TestOpenCityLegacy(t *testing.T) {
	server, address := serveCity(t, "opencity-legacy")
	first := startCity(t, "join", "opencity-legacy", address, "--stay", "1h")
	first.await("msg=joined")
	startCity(t, "join", "opencity-legacy", address).ends(2, "the server refused")
	first.interrupt().ends(0, "msg=left")
	server.await("msg=left")
}

func TestOpenCityUnansweredGoodbye(t *testing.T) {
	t.Parallel()
	host, err := zen.Listen(zen.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	client := startCity(t, "join", "opencity", host.Address().String(), "--chat")
	client.await("1 of 64 clients")
	host.Do(func(*zen.Server) { // which keeps the server from answering
		client.in.Close()
		client.ends(0, "WARN.*left without the server's ACK.*did not answer DNT")
	})
}
