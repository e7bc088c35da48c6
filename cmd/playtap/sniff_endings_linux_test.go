package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/internal/capturetest"
	"playtap/internal/livetest"
)

func TestSniffListsInterfaces(t *testing.T) {
	isolated(t)
	livetest.IP(t, "address add 10.9.8.7/24 dev vb")
	list := playtap(t, "sniff", "-D")
	number := regexp.MustCompile(`(?m)^(\d+)\. vb  10\.9\.8\.7/24$`).FindSubmatch(list)
	if number == nil || !bytes.Contains(list, []byte(". any ")) {
		t.Fatalf("got %s", list)
	}
	startSniff(t, "-i", string(number[1])).signal(syscall.SIGINT).ends(0, "listening on vb")
}

func TestSniffRefusals(t *testing.T) {
	isolated(t)
	livetest.IP(t, "link set va down")
	filter := "takes no filter expression; use --host and --port"
	if withLibpcap {
		filter = `the filter "port" is not valid`
	}
	for args, want := range map[string]string{
		"-i eth9":            `no interface "eth9"; choose from .*\bvb\b`,
		"-i va":              "va is down; .*sudo ip link set va up",
		"-i lo -f port":      filter,
		"-i lo -w missing/x": "cannot write missing/x: no such file",
	} {
		prepareLive(t, "playtap", strings.Fields("sniff "+args)...).start().ends(2, `\Aplaytap: .*`+want+`.*\n\z`)
	}
}

func TestSniffNeedsOnlyNetRaw(t *testing.T) {
	isolated(t, "setpriv")
	with := func(capabilities string) *liveProcess {
		return prepareLive(t, "setpriv", "--inh-caps=-all", "--bounding-set="+capabilities, "playtap", "sniff", "-i", "vb", "--duration", "0.01").start()
	}
	with("-all").ends(2, `sudo setcap cap_net_raw\+ep /\S+playtap \(or run: sudo /\S+playtap sniff -i vb --duration 0.01\)`)
	with("-all,+net_raw").ends(0, "vb: 0 packets")
}

func TestSniffStops(t *testing.T) {
	isolated(t)
	if out := startSniff(t, "-i", "vb").interrupt(); !bytes.Contains(out, []byte("No OpenCity or POSTAL traffic")) {
		t.Errorf("Ctrl-C on an idle interface gave %q", out)
	}
	began := time.Now()
	if startSniff(t, "-i", "vb", "--duration", "400ms").ends(0, "0 packets"); time.Since(began) < 400*time.Millisecond {
		t.Error("--duration ended the run early")
	}
	sniff := startSniff(t, "-i", "vb", "-c", "7", "-T", "json")
	burst(t, loadLive(t, "opencity/port-reuse.pcap").packets)
	if got := parseReport(t, sniff.ends(0, "7 packets")); got.Packets != 7 {
		t.Errorf("-c 7 analyzed %d packets", got.Packets)
	}
}

func TestSniffFollowsItsInterface(t *testing.T) {
	for name, removal := range map[string][]string{"removed": nil, "down, then removed": {"link set vb down"}} {
		t.Run(name, func(t *testing.T) {
			isolated(t)
			recording, sniff := loadLive(t, "opencity/port-reuse.pcap"), startSniff(t, "-i", "vb", "-T", "json")
			burst(t, recording.packets[:6])
			livetest.IP(t, "link set vb down")
			time.Sleep(300 * time.Millisecond)
			livetest.IP(t, "link set vb up")
			// The kernel restarts va's queue a moment later, or at once when asked about it.
			livetest.IP(t, "link show va")
			burst(t, recording.packets[6:])
			if removal != nil {
				livetest.IP(t, removal...)
				time.Sleep(300 * time.Millisecond)
			}
			livetest.IP(t, "link delete vb")
			recording.check(t, name, sniff.ends(0, "vb: the interface has gone away"))
		})
	}
}

func TestSniffSavesOnlyGamesAndSurvivesAKill(t *testing.T) {
	isolated(t, "tshark")
	recording, saved := loadLive(t, "opencity/port-reuse-tcp.pcap"), filepath.Join(t.TempDir(), "saved.pcapng")
	foreign := loadLive(t, "opencity/port-reuse.pcap").packets[0]
	clear(foreign.Data[42:])
	sniff := startSniff(t, "-i", "vb", "-w", saved)
	burst(t, slices.Insert(slices.Clone(recording.packets), 5, foreign))
	sniff.until("the file to fill", func() bool {
		got, err := dissector.AnalyzeFile(saved)
		return err == nil && got.Packets >= int64(len(recording.packets))
	})
	sniff.signal(syscall.SIGKILL).ends(-1, "")
	recording.check(t, "saved", playtap(t, "analyze", "-T", "json", saved))
	lines := prepareLive(t, "tshark", "-n", "-r", saved, "-Y", "tcp").start().ends(0, "")
	if bytes.Count(lines, []byte("\n")) != len(recording.packets) || !bytes.Contains(lines, []byte("[SYN]")) {
		t.Errorf("tshark shows:\n%s", lines)
	}
}

func TestSniffOnAFullDisk(t *testing.T) {
	isolated(t)
	folder := t.TempDir()
	succeed(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=64k"))
	defer syscall.Unmount(folder, syscall.MNT_DETACH)
	packets, saved := loadLive(t, "postal/clean4.pcap").packets, filepath.Join(folder, "saved.pcapng")
	sniff := startSniff(t, "-i", "vb", "-T", "json", "-w", saved)
	burst(t, packets[:100])
	sniff.until("the first packets", func() bool { return len(sniff.read(saved)) > 5000 })
	burst(t, packets[100:])
	live := parseReport(t, sniff.ends(2, "no space left on device; what was written before is kept"))
	kept := parseReport(t, playtap(t, "analyze", "-T", "json", saved))
	if len(live.Sessions) != 1 || len(kept.Sessions) != 1 || len(kept.Findings) > 0 {
		t.Errorf("live: %+v\nkept: %+v", live, kept)
	}
}

func TestSniffRotates(t *testing.T) {
	isolated(t)
	recording, folder := loadLive(t, "postal/clean4.pcap"), t.TempDir()
	all := startSniff(t, "-i", "vb", "-w", filepath.Join(folder, "all.pcapng"), "-C", "0.05")
	last := startSniff(t, "-i", "vb", "-w", filepath.Join(folder, "last.pcapng"), "-C", "0.05", "-W", "2")
	burst(t, recording.packets)
	all.interrupt()
	last.interrupt()
	parts, _ := filepath.Glob(filepath.Join(folder, "all*"))
	if kept, _ := filepath.Glob(filepath.Join(folder, "last*")); len(parts) < 5 || len(kept) != 2 {
		t.Errorf("got %q and %q", parts, kept)
	}
	recording.check(t, "joined", playtap(t, append([]string{"analyze", "-T", "json", "--join"}, parts...)...))
}

func TestSniffPipesItsCapture(t *testing.T) {
	isolated(t)
	recording, sniff := loadLive(t, "postal/rare.pcap"), startSniff(t, "-i", "vb", "-w", "-")
	reader, writer, err := os.Pipe()
	succeed(t, err)
	defer writer.Close()
	deserted := prepareLive(t, "playtap", "sniff", "-i", "vb", "-w", "-")
	deserted.command.Stdout = writer
	deserted.start().await(deserted.stderr, "listening on")
	reader.Close()

	burst(t, recording.packets)
	sniff.signal(syscall.SIGINT).ends(0, "Session 1: POSTAL match")
	deserted.ends(0, "(?s)Session 1: POSTAL match.*the reader of the saved capture has left")
	if !slices.EqualFunc(capturetest.Load(t, sniff.stdout), recording.packets, func(a, b capture.Packet) bool { return bytes.Equal(a.Data, b.Data) }) {
		t.Error("the piped packets are not those that were sent")
	}
}

// timeout(1) signals the process, and then its whole group.
func TestASignalThatArrivesTwiceLeavesTheReport(t *testing.T) {
	isolated(t)
	sniff := startSniff(t, "-i", "vb", "-T", "json").signal(syscall.SIGTERM)
	time.Sleep(10 * time.Millisecond) // so that the two are not merged
	_ = sniff.command.Process.Signal(syscall.SIGTERM)
	parseReport(t, sniff.ends(0, "dropped by the kernel"))
}
