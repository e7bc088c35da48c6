package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"testing"
	"time"
)

// process is a playtap whose standard output and error are read together.
type process struct {
	t       *testing.T
	command *exec.Cmd
	in      io.WriteCloser
	lines   *bufio.Scanner
}

func startPlaytap(t *testing.T, args ...string) process {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot interrupt a process")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	command := exec.CommandContext(ctx, "playtap", args...)
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		command.Wait()
	})
	return process{t, command, in, bufio.NewScanner(out)}
}

func startServer(t *testing.T, args ...string) (process, string) {
	server := startPlaytap(t, append([]string{"serve", "--listen=:0"}, args...)...)
	return server, server.await(`listening address=(127\.0\.0\.1:\d+)`)
}

// await reads on to a line that matches, and returns the pattern's last group.
func (p process) await(pattern string) string {
	p.t.Helper()
	var skipped []string
	for expression := regexp.MustCompile(pattern); p.lines.Scan(); skipped = append(skipped, p.lines.Text()) {
		if match := expression.FindStringSubmatch(p.lines.Text()); match != nil {
			return match[len(match)-1]
		}
	}
	p.t.Fatalf("%q printed no %q, only %q", p.command.Args, pattern, skipped)
	return ""
}

func (p process) ends(status int, pattern string) {
	p.t.Helper()
	p.await(pattern)
	for p.lines.Scan() {
	}
	if p.command.Wait(); p.command.ProcessState.ExitCode() != status {
		p.t.Errorf("%q ended with %v, want status %d", p.command.Args, p.command.ProcessState, status)
	}
}

func (p process) interrupt() process {
	if err := p.command.Process.Signal(os.Interrupt); err != nil {
		p.t.Fatal(err)
	}
	return p
}
