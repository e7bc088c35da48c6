package main

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

func TestReplayAgainstServedCity(t *testing.T) {
	t.Parallel()
	recording, folder := recordings+"/opencity/clean-udp.pcap", t.TempDir()
	startPlaytap(t, "extract", recording, "-o", folder).ends(0, "13,545")
	maps, _ := filepath.Glob(filepath.Join(folder, "*"))
	_, address := startServer(t, "opencity", "--map", maps[0])
	startPlaytap(t, "replay", "--target", address, "--speed", "max", recording).ends(0, "^2 matched")

	_, address = startServer(t, "opencity")
	other := recordings + "/opencity/port-reuse-tcp.pcap"
	startPlaytap(t, "replay", "--target", address, "--speed", "max", other).ends(1, "opencity.size differs")
	startPlaytap(t, "replay", "--target", address, "--speed", "max", "--ignore", "map", other).ends(0, "^2 matched")

	_, address = startServer(t, "opencity-legacy")
	startPlaytap(t, "replay", "--target", address, "--speed", "max", "--only", "opencity-legacy", recordings+"/opencity").ends(0, "^5 matched, 0 diverged")

	// That server has only TCP, and speaks the other format.
	startPlaytap(t, "replay", "--target", address, "--speed", "max", other).ends(1, "got  the format opencity-legacy")
	startPlaytap(t, "replay", "--target", address, "--speed", "max", recording, recordings+"/opencity/real-killed.pcap").ends(2, "0 diverged, 0 skipped; 1 file not finished")
}

func TestReplayAgainstServedMatch(t *testing.T) {
	t.Parallel()
	// The players need the ports after the base, so it is below those that systems hand out.
	base := fmt.Sprint("--listen=:", 30020+os.Getpid()%100*20)
	server := startPlaytap(t, "serve", "postal", base, "--players=0", "--console", "--fps=1000")
	address := server.await(`listening.* address=(127\.0\.0\.1:\d+)`)
	server.await("player joined")
	replay := startPlaytap(t, "replay", "--target", address, "--speed", "max", recordings+"/postal/clean4.pcap")
	for _, action := range [][2]string{{"start the game", "start"}, {"go to the next level", "next"}, {"abort the match", "abort"}} {
		replay.await("waiting for the target's operator to " + action[0])
		fmt.Fprintln(server.in, action[1])
	}
	replay.ends(0, "^1 matched")
}

func TestReplayAgainstMuteAndClosedPorts(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"opencity/clean-udp", "opencity/real-killed", "postal/lobby"} {
		network, server := machine.NewSockets(t.Context()), new(muteServer)
		err := network.Add(server)
		for tries := 0; err != nil && tries < 20; tries++ {
			err = network.Add(server)
		}
		if err != nil {
			t.Fatal(err)
		}
		address, recording := server.address.String(), recordings+"/"+name+".pcap"
		startPlaytap(t, "replay", "--target", address, "--timeout", "50ms", recording).ends(1, ": missing$")
		network.Stop()
		startPlaytap(t, "replay", "--target", address, recording).ends(2, "the target is unreachable")
	}
}

// muteServer listens wherever a server of either game does.
type muteServer struct{ address netip.AddrPort }

func (s *muteServer) Opened(machine.Path)           {}
func (s *muteServer) Received(machine.Path, []byte) {}
func (s *muteServer) Closed(machine.Path)           {}
func (s *muteServer) Deadline() time.Duration       { return machine.Never }
func (s *muteServer) Tick()                         {}

func (s *muteServer) Start(network machine.Network) (err error) {
	s.address, err = network.ListenTCP(netip.MustParseAddrPort("127.0.0.1:0"))
	for _, offset := range []uint16{0, postal.HostPortOffset} {
		if err == nil {
			_, err = network.ListenUDP(netip.AddrPortFrom(s.address.Addr(), s.address.Port()+offset))
		}
	}
	return err
}

func TestReplayInterrupted(t *testing.T) {
	t.Parallel()
	report := filepath.Join(t.TempDir(), "report.xml")
	replay := startPlaytap(t, "replay", "--sockets", "--speed", "4", "--junit", report, recordings+"/opencity/real-refused.pcap")
	replay.await("pausing .* s, as the recording does")
	replay.interrupt().await("stopped early")
	replay.ends(2, "1 file not finished")
	if written, err := os.ReadFile(report); !bytes.Contains(written, []byte(`errors="1"`)) {
		t.Errorf("the report is %q, %v", written, err)
	}
}
