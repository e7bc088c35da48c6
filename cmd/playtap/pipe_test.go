package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/internal/capturetest"
)

// startPiped runs playtap between two pipes. It is killed if it hangs, which ends its output.
func startPiped(t *testing.T, args ...string) (*exec.Cmd, io.WriteCloser, *bufio.Scanner) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "playtap", args...)
	in, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	return command, in, bufio.NewScanner(out)
}

// feed writes packets that each hold one message, and awaits the line for each
// before it writes the next.
func feed(t *testing.T, in io.Writer, lines *bufio.Scanner, count int) {
	packets, sent := capturetest.Load(t, recordings+"/opencity/clean-udp.pcap"), 0
	for n := 1; n <= count; n++ {
		file := capturetest.PcapFile(packets[0].Link, packets[:n])
		if _, err := in.Write(file[sent:]); err != nil {
			t.Fatal(err)
		}
		if sent = len(file); !lines.Scan() || !strings.HasPrefix(lines.Text(), fmt.Sprintf("%6d ", n)) {
			t.Fatalf("after packet %d, got %q", n, lines.Text())
		}
	}
}

func TestDumpPrintsWhileThePipeIsOpen(t *testing.T) {
	command, in, lines := startPiped(t, "dump", "-")
	feed(t, in, lines, 30)
	in.Close()
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestDumpCountEndsAnOpenPipe(t *testing.T) {
	command, in, lines := startPiped(t, "dump", "-c", "3", "-")
	feed(t, in, lines, 3)
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestInterruptIsTheNormalEndOfAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	command, in, lines := startPiped(t, "dump", "-")
	feed(t, in, lines, 3)
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestInterruptEndsThePipesOfAMergeAndNotTheJob(t *testing.T) {
	const match = recordings + "/matches/downlink3/"
	packets := capturetest.Load(t, match+"hana.pcap.gz")
	// More than a pipe holds is written, so playtap has begun to read when Write returns.
	padding := packets[len(packets)-1]
	padding.Data = make([]byte, 1500)
	packets = append(packets, slices.Repeat([]capture.Packet{padding}, 2000)...)
	p := startPlaytap(t, "analyze", "--merge", match+"gus.pcap.gz", "-")
	if _, err := p.in.Write(capturetest.PcapFile(packets[0].Link, packets)); err != nil {
		t.Fatal(err)
	}
	p.interrupt().ends(0, `standard input +Hana`)
}
