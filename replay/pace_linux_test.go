package replay

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

const (
	pacedDatagrams = 10_000
	pacedSpacing   = time.Millisecond
)

var (
	pacedClient = netip.MustParseAddrPort("10.99.0.2:40000")
	pacedServer = netip.MustParseAddrPort("10.99.0.1:48879")
	pacedMAC    = net.HardwareAddr{2, 0, 0, 0, 0, 1}
	senderMAC   = net.HardwareAddr{2, 0, 0, 0, 0, 2}
)

// pacedCapture is a client that joins, and then chats steadily to nobody.
func pacedCapture(b *testing.B) tape {
	var file bytes.Buffer
	recorder := machine.NewRecorder(&file, time.Unix(1e9, 0))
	record := func(at time.Duration, from, to netip.AddrPort, frame opencity.Frame) {
		frame.Source, frame.Destination = from, cmp.Or(frame.Destination, to)
		recorder.Record(machine.Event{Time: at, From: from, To: to, Data: frame.Append(nil)})
	}
	record(0, pacedClient, pacedServer, opencity.Frame{Command: opencity.CNT, Data: []byte{0, 0, 0, 4}})
	record(pacedSpacing, pacedServer, pacedClient, opencity.Frame{Command: opencity.ACK})
	for i := range pacedDatagrams {
		line := opencity.Frame{Command: opencity.MSG, Destination: netip.MustParseAddrPort("10.99.0.3:1"), Data: fmt.Append(nil, i)}
		record(time.Duration(100+i)*pacedSpacing, pacedClient, pacedServer, line)
	}
	packets := tapeOf(b, file.Bytes())
	for _, p := range packets {
		copy(p.Data, pacedMAC)
		copy(p.Data[len(pacedMAC):], senderMAC)
	}
	return packets
}

// stopwatch is a server that admits a client, and notes when the kernel got each MSG.
type stopwatch struct {
	conn     *net.UDPConn
	arrivals chan []time.Duration
}

func startStopwatch(b *testing.B, address netip.AddrPort) *stopwatch {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(address))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { conn.Close() })
	raw, err := conn.SyscallConn()
	if err == nil {
		raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
	}
	if err = errors.Join(err, conn.SetReadBuffer(4<<20), conn.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		b.Fatal(err)
	}
	s := &stopwatch{conn, make(chan []time.Duration, 1)}
	go s.listen()
	return s
}

func (s *stopwatch) listen() {
	var arrivals []time.Duration
	data, control := make([]byte, opencity.PaddedSize), make([]byte, 128)
	for len(arrivals) < pacedDatagrams {
		n, size, _, from, err := s.conn.ReadMsgUDPAddrPort(data, control)
		if err != nil {
			break
		}
		var stamp unix.Timespec
		if _, err := binary.Decode(control[min(unix.CmsgLen(0), size):size], binary.NativeEndian, &stamp); err == nil && isCommand(data, "MSG") {
			arrivals = append(arrivals, time.Duration(stamp.Nano()))
		} else if isCommand(data, "CNT") {
			welcome := opencity.Frame{Command: opencity.ACK, Source: decodeFrame(data[:n]).Destination, Destination: from}
			s.conn.WriteToUDPAddrPort(welcome.Append(nil), from)
		}
	}
	s.arrivals <- arrivals
}

// report measures lateness from the schedule that the most punctual datagram kept.
// Drift is the median lateness of the last tenth, less that of the first.
func (s *stopwatch) report(b *testing.B) {
	late := <-s.arrivals
	if len(late) != pacedDatagrams {
		b.Fatalf("%d datagrams arrived", len(late))
	}
	for i := range late {
		late[i] -= time.Duration(i) * pacedSpacing
	}
	best := slices.Min(late)
	percentile := func(part []time.Duration, p int) float64 {
		return float64(slices.Sorted(slices.Values(part))[(len(part)-1)*p/100]-best) / float64(time.Microsecond)
	}
	const tenth = pacedDatagrams / 10
	b.ReportMetric(percentile(late, 50), "µs-median")
	b.ReportMetric(percentile(late, 99), "µs-p99")
	b.ReportMetric(percentile(late, 100), "µs-max")
	b.ReportMetric(percentile(late[9*tenth:], 50)-percentile(late[:tenth], 50), "µs-drift")
}

// BenchmarkPace takes 10 s for each tool.
func BenchmarkPace(b *testing.B) {
	packets := pacedCapture(b)
	b.Run("playtap", func(b *testing.B) {
		for b.Loop() {
			receiver := startStopwatch(b, anyLoopbackPort)
			wantVerdicts(b, packets.replay(b, Options{Target: receiver.conn.LocalAddr().(*net.UDPAddr).AddrPort()}), nil)
			receiver.report(b)
		}
	})
	b.Run("tcpreplay", func(b *testing.B) {
		path := filepath.Join(b.TempDir(), "paced.pcap")
		if err := os.WriteFile(path, packets.file(), 0o666); err != nil {
			b.Fatal(err)
		}
		enterNamespace(b, "ip", "tcpreplay")
		mustRun(b, "ip link add name sender type veth peer name receiver address "+pacedMAC.String())
		mustRun(b, "ip address add "+pacedServer.Addr().String()+"/24 dev receiver")
		mustRun(b, "ip link set sender up")
		mustRun(b, "ip link set receiver up")
		for b.Loop() {
			receiver := startStopwatch(b, pacedServer)
			mustRun(b, "tcpreplay --quiet --preload-pcap --intf1 sender", path)
			receiver.report(b)
			receiver.conn.Close()
		}
	})
}

// enterNamespace gives the goroutine, and the programs that it starts, a network
// of their own. Its thread ends with it, and so does the network.
func enterNamespace(b *testing.B, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skipf("needs the program %s", program)
		}
	}
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		b.Skipf("needs root, for a network namespace: %v", err)
	}
}

func mustRun(b *testing.B, command string, more ...string) {
	words := append(strings.Fields(command), more...)
	if output, err := exec.CommandContext(b.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, output)
	}
}
