package main

import (
	"bytes"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"playtap/dissector"
	"playtap/internal/capturetest"
)

func dumpedRows(t *testing.T, args ...string) [][]string {
	t.Helper()
	out, err := exec.Command("playtap", append([]string{"dump", "-E", "separator=,"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestDumpAgreesWithTheReportOnSessionsAndFindings(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "/*/*.pcap")
	moved := 0
	for _, path := range paths {
		result, err := dissector.AnalyzeFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rows := dumpedRows(t, "-e", "session", "-e", "frame.number", "-e", "finding", path)
		for _, session := range result.Sessions {
			codes := map[int64]string{}
			var packets []int64
			for _, row := range rows {
				if packet, _ := strconv.ParseInt(row[1], 10, 64); row[0] == strconv.Itoa(session.Number) {
					packets, codes[packet] = append(packets, packet), row[2]
				}
			}
			if len(packets) != session.MessageCount() {
				t.Fatalf("%s: session %d has %d messages, want %d", path, session.Number, len(packets), session.MessageCount())
			}
			for _, finding := range session.Findings {
				want := slices.Min(packets)
				for _, packet := range packets {
					if packet <= finding.Packet {
						want = max(want, packet)
					}
				}
				if want != finding.Packet {
					moved++
				}
				if !strings.Contains(codes[want], string(finding.Code)) {
					t.Errorf("%s: %s of packet %d is not at packet %d", path, finding.Code, finding.Packet, want)
				}
			}
		}
	}
	if moved == 0 {
		t.Error("no recording has a finding at a packet without a message")
	}
}

func TestEveryFindingIsShownAtItsOwnPacket(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "/*/*.pcap*")
	// In these, a finding's packet belongs to another session, or to none.
	for _, path := range append(paths, "testdata/broadcast-not-relayed.pcap", "testdata/game-never-greeted.pcapng") {
		result, err := dissector.AnalyzeFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rows := dumpedRows(t, "-Y", "finding", "-e", "frame.number", "-e", "finding", path)
		for _, ranked := range result.Ranked() {
			shows := func(row []string) bool {
				return row[0] == strconv.FormatInt(ranked.Packet, 10) && strings.Contains(row[1], string(ranked.Code))
			}
			if ranked.Packet != 0 && !slices.ContainsFunc(rows, shows) {
				t.Errorf("%s: %s is not shown at packet %d", path, ranked.Code, ranked.Packet)
			}
		}
	}
}

func TestDumpAgreesWithTshark(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("needs tshark")
	}
	// Each of its packets is one message.
	args := []string{"-r", recordings + "/opencity/faults-udp.pcap", "-T", "fields", "-E", "header=y",
		"-Y", "ip.addr != 127.0.0.4/30 && !(udp.port in {40001, 40009..40011}) || frame.time_relative ge 17"}
	for _, name := range []string{"frame.number", "frame.time_relative", "frame.time_epoch", "frame.time_delta", "ip.addr", "ipv6.src", "udp.port", "udp.srcport"} {
		args = append(args, "-e", name)
	}
	want, err := exec.Command("tshark", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	got, err := exec.Command("playtap", append([]string{"dump"}, args...)...).Output()
	if want = bytes.ReplaceAll(want, []byte("\r"), nil); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestInterruptPrintsTheFindingsOfAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	command, in, lines := startPiped(t, "dump", "-Y", "finding == chat.flood", "-")
	packets := capturetest.Load(t, recordings+"/opencity/faults-udp.pcap")
	// More than a pipe holds follows them, so they have been read when the write returns.
	filler := packets[len(packets)-1]
	filler.Data, filler.Length = make([]byte, 1<<10), 1<<10
	for range 1 << 11 {
		packets = append(packets, filler)
	}
	if _, err := in.Write(capturetest.PcapFile(filler.Link, packets)); err != nil {
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if !lines.Scan() || !strings.Contains(lines.Text(), " MSG ") {
		t.Errorf("got %q", lines.Text())
	}
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}
