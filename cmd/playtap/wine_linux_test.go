//go:build amd64 && !pcap

package main

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/internal/capturetest"
)

func TestWindowsBuildUnderWine(t *testing.T) {
	if testing.Short() {
		t.Skip("builds for Windows, and sets Wine up")
	}
	t.Parallel()
	w := startWine(t)
	packets := capturetest.Load(t, recordings+"/postal/stall3.pcap")
	save := func(name string, packets []capture.Packet) {
		w.write(name, capturetest.PcapFile(packets[0].Link, packets))
	}
	const verdict = "Hob's uplink was dead for 1.5 s"

	save("match.pcap", packets)
	for _, args := range []string{"analyze match.pcap", "analyze -T json match.pcap", "dump match.pcap"} {
		w.expectAsOnLinux(args)
	}
	w.expect("cut match.pcap --finding 1 -w cut.pcapng", 0, "1 session")
	w.expect("analyze cut.pcapng", 0, verdict)
	w.expect("replay match.pcap", 0, "0 diverged")

	save("evening/ring1.pcap", packets[:600])
	save("evening/RING2.pcap", packets[600:])
	w.expect(`analyze --join eve*\ring?.pcap`, 0, "1,213 packets")
	w.expect("analyze *.etl", 2, "*.etl: no file matches")

	pktmon := capturetest.Doublings[0].Apply(rand.New(rand.NewPCG(1, 1)), packets)
	save("pktmon.pcap", pktmon)
	w.expect("analyze pktmon.pcap", 0, verdict)
	save("pktmon.pcap", capturetest.Slice(capturetest.Load(t, recordings+"/opencity/clean-udp.pcap"), 128))
	w.expect("analyze pktmon.pcap", 0, "--pkt-size")

	w.expectQuietAtClosedPipe("dump match.pcap")
	w.expectQuietAtClosedPipe("analyze match.pcap")
	w.expectLiveCapture()

	w.write("prefix/drive_c/windows/system32/Npcap/wpcap.dll", forwardingDLL("pcap_findalldevs", "kernel32.GetTickCount"))
	w.expect("--version", 0, "playtap")
	w.expect("analyze match.pcap", 0, verdict)
	w.expect("sniff -D", 2, "wpcap.dll lacks pcap_freealldevs")
}

func (w wine) expectAsOnLinux(args string) {
	native := exec.Command("playtap", strings.Fields(args)...)
	native.Dir = w.folder
	want, err := native.CombinedOutput()
	if got := w.expect(args, 0, "Hob"); err != nil || got != string(want) {
		w.t.Errorf("%s: got\n%s\nand on Linux the error %v and\n%s", args, got, err, want)
	}
}

func (w wine) expectQuietAtClosedPipe(args string) {
	reader, writer, err := os.Pipe()
	if err != nil {
		w.t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	var complaint bytes.Buffer
	command := w.playtap(args)
	command.Stdout, command.Stderr = writer, &complaint
	if err := command.Run(); command.ProcessState.ExitCode() != int(readerLeft) || complaint.Len() > 0 {
		w.t.Errorf("%s into a closed pipe: %v, %q", args, err, &complaint)
	}
}

// expectLiveCapture names the adapter as Windows does, and not as Npcap does.
func (w wine) expectLiveCapture() {
	w.expect("sniff -D", 0, "127.0.0.1/8  (lo)")
	w.expect("sniff -i lo --duration 0.2 --port 9", 0, "listening on lo")

	socket, err := net.ListenPacket("udp4", "127.0.0.1:9")
	if err != nil {
		w.t.Fatal(err)
	}
	defer socket.Close()
	sniff := w.playtap("sniff -i LO --port 9 -c 3 --duration 60")
	pipe, err := sniff.StdoutPipe()
	sniff.Stderr = sniff.Stdout
	if err != nil || sniff.Start() != nil {
		w.t.Fatal("sniff did not start:", err)
	}
	out := bufio.NewReader(pipe)
	listening, _ := out.ReadString('\n')
	for range 3 {
		_, _ = socket.WriteTo([]byte("knock"), socket.LocalAddr()) // a failure shows in the count
	}
	report, _ := io.ReadAll(out)
	if err := sniff.Wait(); err != nil || !strings.Contains(string(report), "3 packets") {
		w.t.Errorf("sniff: %v\n%s%s", err, listening, report)
	}
}
