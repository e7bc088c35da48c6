package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"playtap/internal/livetest"
)

// BenchmarkSniffAgainstTcpdump offers a capture to both at once, at tcpreplay's top speed.
func BenchmarkSniffAgainstTcpdump(b *testing.B) {
	path := os.Getenv("PLAYTAP_BIG_CAPTURE")
	if path == "" {
		b.Skip("set PLAYTAP_BIG_CAPTURE to the absolute path of a large Ethernet capture")
	}
	livetest.Needs(b, "tcpreplay", "tcpdump")
	livetest.Isolate(b)
	figure := func(p *liveProcess, path, unit string) float64 {
		match := regexp.MustCompile(`([\d,.]+) ` + unit).FindSubmatch(p.read(path))
		if match == nil {
			b.Fatalf("no count of %q in:\n%s", unit, p.read(path))
		}
		n, err := strconv.ParseFloat(strings.ReplaceAll(string(match[1]), ",", ""), 64)
		succeed(b, err)
		return n
	}
	cpu := func(p *liveProcess) float64 {
		return (p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()).Seconds()
	}
	totals := map[string]float64{}
	for b.Loop() {
		sniff := startSniff(b, "-i", "vb")
		tcpdump := prepareLive(b, "tcpdump", "-i", "vb", "-w", os.DevNull).start()
		tcpdump.await(tcpdump.stderr, "listening on")
		replayer := prepareLive(b, "tcpreplay", "--topspeed", "--preload-pcap", "-i", "va", path).start()
		replayer.ends(0, "")
		time.Sleep(1500 * time.Millisecond) // tcpdump holds its last packets for a second
		tcpdump.signal(syscall.SIGINT).ends(0, "")
		sniff.interrupt()

		offered, dropped := figure(replayer, replayer.stdout, "packets"), figure(sniff, sniff.stderr, "dropped")
		if seen := figure(sniff, sniff.stderr, "packets"); seen+dropped != offered {
			b.Errorf("of %.0f packets, playtap saw %.0f and owned up to dropping %.0f", offered, seen, dropped)
		}
		for unit, value := range map[string]float64{
			"packets": offered, "packets/s": figure(replayer, replayer.stdout, "pps"),
			"playtap-drops": dropped, "tcpdump-drops": figure(tcpdump, tcpdump.stderr, "packets? dropped by kernel"),
			"playtap-cpu-s": cpu(sniff), "tcpdump-cpu-s": cpu(tcpdump), "cpu-ratio": cpu(sniff) / cpu(tcpdump),
		} {
			totals[unit] += value
		}
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
}
