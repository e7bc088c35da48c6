package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/livetest"
	known "playtap/internal/truth"
)

// TestSniffRecordings replays them all at once: t.Parallel would run only one per core.
func TestSniffRecordings(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for _, answers := range known.Recordings(t, recordings) {
		recording := liveRecording{answers, capturetest.Load(t, answers.Path)}
		length := time.Duration(recording.packets[len(recording.packets)-1].Time - recording.packets[0].Time)
		if length > 25*time.Second {
			continue
		}
		running.Go(func() {
			t.Run(recording.Name, func(t *testing.T) {
				if length > 2*time.Second && !livetest.Full() {
					t.Skipf("takes %.0f s; PLAYTAP_FULL=1 runs it", length.Seconds())
				}
				sniffRecording(t, recording)
			})
		})
	}
	running.Wait()
}

func sniffRecording(t *testing.T, recording liveRecording) {
	livetest.Needs(t, "tcpreplay")
	livetest.Isolate(t)
	saved := filepath.Join(t.TempDir(), "saved.pcapng")
	sniff := startSniff(t, "-i", "vb", "-T", "json", "-w", saved, "-c", fmt.Sprint(len(recording.packets)))
	replayLive(t, recording.packets)
	live, again := sniff.ends(0, " 0 dropped"), playtap(t, "analyze", "-T", "json", saved)
	recording.check(t, "live", live)
	for _, traffic := range parseReport(t, live).Traffic {
		if traffic.Kind == capture.ICMP.String() {
			*recording.Packets -= traffic.Packets // they belong to no session
		}
	}
	recording.check(t, "saved", again)
	numbers := cmp.FilterPath(func(path cmp.Path) bool { return strings.HasSuffix(path.Last().String(), "Packet") }, cmp.Ignore())
	if diff := cmp.Diff(parseReport(t, live).Sessions, parseReport(t, again).Sessions, numbers); diff != "" {
		t.Errorf("the saved file tells another story:\n%s", diff)
	}
}

func TestSniffRealMatchOnLoopback(t *testing.T) {
	isolated(t)
	sniff := startSniff(t, "-i", "lo", "--port", "61663", "-T", "json")
	host := prepareLive(t, "playtap", "serve", "postal", "--players", "4", "--frames", "30").start()
	host.until("the host's port", func() bool {
		return bytes.Contains(host.read("/proc/thread-self/net/tcp"), fmt.Appendf(nil, ":%04X 00000000:0000 0A", 61663))
	})
	playtap(t, "join", "postal", "127.0.0.1:61663", "--bots", "3")
	host.ends(0, "")
	got := parseReport(t, sniff.interrupt())
	if len(got.Sessions) != 1 || got.Sessions[0].Postal == nil || len(got.Sessions[0].Senders) != 4 || got.Sessions[0].Messages["LOGIN"] != 4 {
		t.Fatalf("want one match of four, got %s", sniff.read(sniff.stdout))
	}
	for _, sender := range got.Sessions[0].Senders {
		if sender.Datagrams < 30 || sender.Duplicated != 0 || sender.Lost == nil || *sender.Lost != 0 {
			t.Errorf("want each datagram once, got %+v", sender)
		}
	}
}

func TestSniffSeesLoopbackOnce(t *testing.T) {
	isolated(t)
	sniffs := []*liveProcess{startSniff(t, "-i", "lo"), startSniff(t, "-i", "any")}
	socket, err := net.ListenPacket("udp4", "127.0.0.1:0")
	succeed(t, err)
	defer socket.Close()
	for range 10 {
		_, err := socket.WriteTo(make([]byte, 60_000), socket.LocalAddr())
		succeed(t, err)
	}
	for _, sniff := range sniffs {
		if out := sniff.signal(syscall.SIGINT).ends(0, ": 10 packets, 0 sessions"); !bytes.Contains(out, []byte("10 packets, 600.")) {
			t.Errorf("got %s", out)
		}
	}
}

func TestSniffTun(t *testing.T) {
	isolated(t)
	tun, recording := livetest.Tun(t), loadLive(t, "opencity/port-reuse.pcap")
	sniff := startSniff(t, "-i", "tun0", "--port", "48879", "-T", "json")
	for _, packet := range recording.packets {
		_, err := tun.Write(packet.Data[14:])
		succeed(t, err)
	}
	recording.check(t, "tun0", sniff.interrupt())
}

func TestSniffAnyCountsNoCopies(t *testing.T) {
	isolated(t)
	livetest.IP(t, "link add br0 type bridge mcast_snooping 0", "link add vc type veth peer name vd",
		"link set vb master br0", "link set vc master br0", "link set vc up", "link set vd up", "link set br0 up")
	recording, saved := loadLive(t, "postal/rare.pcap"), filepath.Join(t.TempDir(), "saved.pcapng")
	for _, packet := range recording.packets {
		copy(packet.Data, "\x02other\x02there") // a bridge floods these, and drops loopback's zeros
	}
	sniff := startSniff(t, "-i", "any", "-T", "json", "-w", saved)
	burst(t, recording.packets)
	live := sniff.interrupt()
	if got := parseReport(t, live).Packets; got <= 2*int64(len(recording.packets)) {
		t.Errorf("%d packets cannot have crossed the bridge", got)
	}
	recording.Packets = nil
	recording.check(t, "live", live)
	recording.check(t, "saved", playtap(t, "analyze", "-T", "json", saved))
}

func TestSniffReportsAnUnansweredPINOnASilentWire(t *testing.T) {
	isolated(t)
	packets := loadLive(t, "opencity/clean-udp.pcap").packets
	pin := slices.IndexFunc(packets, func(p capture.Packet) bool { return bytes.Contains(p.Data[42:min(50, len(p.Data))], []byte("PIN")) })
	sniff := startSniff(t, "-i", "vb", "-T", "ndjson", "--fail-on", "error")
	burst(t, []capture.Packet{packets[0], packets[1], packets[pin]})
	sniff.await(sniff.stdout, `"event":"finding".*"session":1,"code":"keepalive.no-reply"`)
	var events []string
	for line := range bytes.Lines(sniff.signal(syscall.SIGTERM).ends(1, "fails --fail-on error")) {
		var event liveEvent
		succeed(t, json.Unmarshal(line, &event))
		events = append(events, event.Event)
	}
	if got := strings.Join(events, " "); got != "start finding end session summary" {
		t.Errorf("got the events %s", got)
	}
}

func TestSniffReportsAStallOnASilentWire(t *testing.T) {
	isolated(t)
	sniff := startSniff(t, "-i", "vb")
	burst(t, loadLive(t, "postal/stall3.pcap").packets[:575]) // the first request is 569
	sniff.await(sniff.stdout, `(?s)#1 +start .*#1 +play .*#1 +warning lockstep.stall: Play stands still: \w+ is waiting for input for frame 81`)
	if out := sniff.interrupt(); !bytes.Contains(out, []byte("Session 1: POSTAL match")) {
		t.Errorf("no report follows:\n%s", out)
	}
}

func TestSniffBlamesNoPlayerForKernelDrops(t *testing.T) {
	for _, after := range []string{"traffic", "silence", "the end"} {
		t.Run("before "+after, func(t *testing.T) {
			isolated(t)
			packets, saved := loadLive(t, "postal/clean4.pcap").packets, filepath.Join(t.TempDir(), "saved.pcapng")
			sniff, send := startSniff(t, "-i", "vb", "-T", "ndjson", "-w", saved), livetest.Wire(t)
			burst(t, packets[:500])
			sniff.await(sniff.stdout, `"event":"play"`)
			sniff.signal(syscall.SIGSTOP).await(fmt.Sprintf("/proc/%d/stat", sniff.command.Process.Pid), `\) T `)
			// These wait in the buffer, so the drops do not lie where reading stopped.
			burst(t, packets[500:1000])
			filler := append([]byte("\x02other\x02there\x88\xb5"), make([]byte, 60_000)...)
			for range 1000 {
				send(filler)
			}
			burst(t, packets[1000:1500])
			sniff.signal(syscall.SIGCONT)
			if after != "traffic" {
				sniff.await(sniff.stdout, `"code":"capture.dropped"`)
			}
			for i := 1500; i < len(packets) && after != "the end"; i++ {
				send(packets[i].Data)
				time.Sleep(20 * time.Microsecond)
			}

			var live *report.Report
			var sessions []*report.Session
			for line := range bytes.Lines(sniff.signal(syscall.SIGINT).ends(0, `, [1-9][\d,]{2,} dropped by the kernel`)) {
				var event liveEvent
				if succeed(t, json.Unmarshal(line, &event)); event.Event == "session" {
					sessions = append(sessions, event.Details)
				}
				live = event.Report
			}
			live.Sessions = sessions
			again := parseReport(t, playtap(t, "analyze", "-T", "json", saved))
			for _, got := range []*report.Report{live, again} {
				codes, sender := findingCodes(got), got.Sessions[0].Senders[0]
				if !slices.Contains(codes, report.CaptureDropped) || slices.Contains(codes, report.SequenceLoss) || (sender.Missed == 0) != (after == "the end") {
					t.Fatalf("%s: got %v and %+v", got.File, codes, sender)
				}
			}
			if live.Findings[0].Text != again.Findings[0].Text {
				t.Errorf("live: %s\nsaved: %s", live.Findings[0].Text, again.Findings[0].Text)
			}
		})
	}
}

func TestSniffNarrowingFlags(t *testing.T) {
	isolated(t)
	city, match := loadLive(t, "opencity/port-reuse.pcap"), loadLive(t, "postal/rare.pcap")
	runs := map[*liveProcess]liveRecording{
		startSniff(t, "-i", "vb", "-T", "json", "--port", "61663"):                                match,
		startSniff(t, "-i", "vb", "-T", "json", "--port", "7,48870-48880", "--host", "127.0.0.2"): city,
	}
	if withLibpcap {
		runs[startSniff(t, "-i", "vb", "-T", "json", "-f", "not port 48879")] = match
		runs[startSniff(t, "-i", "vb", "-T", "json", "-f", "udp and not portrange 61663-61681", "--port", "48879,61663")] = city
	}
	burst(t, slices.Concat(city.packets, match.packets))
	for sniff, want := range runs {
		want.check(t, fmt.Sprint(sniff.command.Args), sniff.interrupt())
	}
}
