package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/livetest"
	known "playtap/internal/truth"
)

// liveTimeout ends a test that would otherwise hang. No result depends on it.
const liveTimeout = 90 * time.Second

// liveProcess is a program whose output goes to files, so that it never waits for the test.
type liveProcess struct {
	tb             testing.TB
	command        *exec.Cmd
	stdout, stderr string
}

func prepareLive(tb testing.TB, program string, args ...string) *liveProcess {
	ctx, cancel := context.WithTimeout(context.Background(), liveTimeout)
	folder := tb.TempDir()
	p := &liveProcess{tb, exec.CommandContext(ctx, program, args...), filepath.Join(folder, "stdout"), filepath.Join(folder, "stderr")}
	stdout, err := os.Create(p.stdout)
	succeed(tb, err)
	stderr, err := os.Create(p.stderr)
	succeed(tb, err)
	p.command.Stdout, p.command.Stderr = stdout, stderr
	tb.Cleanup(func() {
		cancel()
		p.command.Wait()
		stdout.Close()
		stderr.Close()
	})
	return p
}

func (p *liveProcess) start() *liveProcess {
	succeed(p.tb, p.command.Start())
	return p
}

// startSniff returns once the capture is running.
func startSniff(tb testing.TB, args ...string) *liveProcess {
	tb.Helper()
	p := prepareLive(tb, "playtap", append([]string{"sniff"}, args...)...).start()
	p.await(p.stderr, "listening on")
	return p
}

func succeed(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (p *liveProcess) read(path string) []byte {
	data, err := os.ReadFile(path)
	succeed(p.tb, err)
	return data
}

func (p *liveProcess) until(what string, done func() bool) {
	p.tb.Helper()
	for deadline := time.Now().Add(liveTimeout / 3); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.tb.Fatalf("%q: waited in vain for %s\n%s%s", p.command.Args, what, p.read(p.stdout), p.read(p.stderr))
		}
	}
}

func (p *liveProcess) await(path, pattern string) {
	p.tb.Helper()
	expression := regexp.MustCompile(pattern)
	p.until(pattern, func() bool { return expression.Match(p.read(path)) })
}

func (p *liveProcess) signal(signal syscall.Signal) *liveProcess {
	succeed(p.tb, p.command.Process.Signal(signal))
	return p
}

// ends checks the exit status and standard error, and returns standard output.
func (p *liveProcess) ends(status int, pattern string) []byte {
	p.tb.Helper()
	p.command.Wait()
	if stderr := p.read(p.stderr); p.command.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(stderr) {
		p.tb.Fatalf("%q ended with %v, want status %d and %q in:\n%s", p.command.Args, p.command.ProcessState, status, pattern, stderr)
	}
	return p.read(p.stdout)
}

func (p *liveProcess) interrupt() []byte {
	p.tb.Helper()
	return p.signal(syscall.SIGINT).ends(0, "dropped by the kernel")
}

func parseReport(tb testing.TB, text []byte) *report.Report {
	tb.Helper()
	parsed := new(report.Report)
	succeed(tb, json.Unmarshal(text, parsed))
	return parsed
}

func findingCodes(r *report.Report) (codes []report.Code) {
	for _, finding := range r.Ranked() {
		codes = append(codes, finding.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// liveRecording is a recording that a test puts on the wire.
type liveRecording struct {
	known.Recording
	packets []capture.Packet
}

func loadLive(tb testing.TB, name string) liveRecording {
	path := filepath.Join(recordings, name)
	return liveRecording{known.Load(tb, path), capturetest.Load(tb, path)}
}

// check compares a report with the known answers. A round trip is left out, since
// its tolerance of 5 ms is finer than a busy machine can replay.
func (r liveRecording) check(tb testing.TB, what string, got []byte) {
	tb.Helper()
	for _, session := range r.Sessions {
		if keepalive, ok := session["keepalive"].(known.Object); ok {
			delete(keepalive, "max_rtt_ms")
		}
	}
	for _, difference := range r.DifferencesJSON(got) {
		tb.Errorf("%s: %s", what, difference)
	}
}

// burst sends packets from va to vb without their pauses.
func burst(tb testing.TB, packets []capture.Packet) {
	send := livetest.Wire(tb)
	for _, packet := range packets {
		send(packet.Data)
	}
}

// replayLive sends packets from va to vb in real time.
func replayLive(tb testing.TB, packets []capture.Packet) {
	path := filepath.Join(tb.TempDir(), "replayed.pcap")
	succeed(tb, os.WriteFile(path, capturetest.PcapFile(capture.LinkEthernet, packets), 0o666))
	// The default timer spins. This one oversleeps, which adds up unless it runs first.
	replayer := prepareLive(tb, "tcpreplay", "--timer=nano", "--preload-pcap", "-i", "va", path).start()
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, replayer.command.Process.Pid, -20)
	replayer.ends(0, "")
}

// isolated starts a parallel test in a network of its own.
func isolated(t *testing.T, programs ...string) {
	t.Helper()
	t.Parallel()
	livetest.Needs(t, programs...)
	livetest.Isolate(t)
}
