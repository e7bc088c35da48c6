package capturetest

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/capture"
)

var tsharkSeeds = flag.Uint64("tshark-seeds", 1, "how many re-wrapped files to check with tshark")

// tshark returns the lines that tshark prints for a file.
func tshark(t *testing.T, file []byte, args ...string) []string {
	t.Helper()
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed")
	}
	path := filepath.Join(t.TempDir(), "capture")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	var complaints bytes.Buffer
	// Nothing in a pseudowire says what it holds.
	args = append(args, "-d", "mpls.label==2000,pwethcw", "-d", "mpls.label==2001,pwethnocw")
	command := exec.Command("tshark", append([]string{"-n", "-r", path}, args...)...)
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("tshark: %v\n%s", err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestTsharkReadsEveryLink(t *testing.T) {
	udp := []byte("\x9c\x40\x9c\x41\x00\x0d\x12\x34hello")
	four := ipPacket{src: []byte{192, 0, 2, 1}, dst: []byte{192, 0, 2, 2}, protocol: protocolUDP, payload: udp}
	six := ipPacket{src: bytes.Repeat([]byte{0x20}, 16), dst: bytes.Repeat([]byte{0x21}, 16), protocol: protocolUDP, payload: udp}
	var packets []capture.Packet
	for i, link := range Links {
		for _, ip := range [][]byte{four.ipv4(0, nil), six.ipv6()} {
			packets = append(packets, capture.Packet{Data: link.Wrap(ip), Time: 1_700_000_000_123_456_000, Interface: uint32(i)})
		}
	}
	lines := tshark(t, pcapngFile(rand.New(rand.NewPCG(1, 1)), 3, Links, packets),
		"-T", "fields", "-E", "occurrence=l", "-e", "frame.time_epoch", "-e", "udp.payload", "-e", "_ws.malformed")
	if len(lines) != len(packets) {
		t.Fatalf("tshark read %d packets, want %d", len(lines), len(packets))
	}
	for i, line := range lines {
		if want := "1700000000.123456000\t68656c6c6f"; strings.TrimSpace(line) != want {
			t.Errorf("%s: got %q, want %q", Links[i/2].Name, line, want)
		}
	}
}

// tsharkTraffic is tshark's view: the set of datagrams, and the time and value
// of each TCP byte. Copies and resends make no difference to it.
func tsharkTraffic(t *testing.T, file []byte) map[string]bool {
	traffic := map[string]bool{}
	for _, line := range tshark(t, file, "-o", "tcp.desegment_tcp_streams:false", "-o", "tcp.analyze_sequence_numbers:false",
		"-T", "fields", "-E", "occurrence=l", "-Y", "(udp.length > 0 || tcp.len > 0) && !icmp",
		"-e", "frame.time_epoch", "-e", "udp.dstport", "-e", "udp.payload", "-e", "tcp.dstport", "-e", "tcp.seq_raw", "-e", "tcp.payload") {
		field := append(strings.Split(line, "\t"), "", "", "")
		if field[3] == "" {
			if field[1] != "4789" { // a fragment inside VXLAN
				traffic[strings.Join(field[:3], " ")] = true
			}
			continue
		}
		seq, err := strconv.ParseUint(field[4], 10, 32)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		for i := range len(field[5]) / 2 {
			traffic[fmt.Sprint(field[0], " ", field[3], " ", uint32(seq)+uint32(i), " ", field[5][2*i:2*i+2])] = true
		}
	}
	return traffic
}

func TestTsharkSeesTheSameTrafficAfterRewrap(t *testing.T) {
	packets := append(Load(t, "../../pcaps/opencity/clean-tcp6.pcap")[:40], Load(t, "../../pcaps/postal/stall3.pcap")[:150]...)
	want := tsharkTraffic(t, PcapFile(capture.LinkEthernet, packets))
	if len(want) < 1000 {
		t.Fatalf("tshark found only %d datagrams and bytes", len(want))
	}
	for seed := range *tsharkSeeds {
		file, description := Rewrap(rand.New(rand.NewPCG(seed, 0)), packets)
		if got := tsharkTraffic(t, file); !maps.Equal(got, want) {
			t.Errorf("seed %d (%s):\n%.600s", seed, description, cmp.Diff(want, got))
		}
	}
}
