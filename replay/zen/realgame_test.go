//go:build linux

package zen_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"playtap/replay/zen"
)

const gameSettings = "/etc/opencity/config"

func TestRealGame(t *testing.T) {
	if os.Getenv("PLAYTAP_REAL_GAME") != "1" {
		t.Skip("set PLAYTAP_REAL_GAME=1 to run Debian's opencity against the legacy server")
	}
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/games")
	for _, program := range []string{"opencity", "Xvfb", "xdotool"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	if _, err := os.Stat(gameSettings); err != nil {
		t.Skip("the game's settings are not where Debian puts them:", err)
	}
	host, err := zen.Listen(zen.Config{Legacy: true, Listen: home})
	if errors.Is(err, syscall.EADDRINUSE) {
		t.Skip("the game cannot use another port:", err)
	}
	must(t, err)
	defer host.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	first := playUntil(ctx, t, "accepted")
	playUntil(ctx, t, "rejected")
	host.Do(func(server *zen.Server) {
		if clients := server.Clients(); len(clients) != 1 {
			t.Errorf("the clients are %v", clients)
		}
	})
	must(t, first.Signal(syscall.SIGTERM))
	must(t, host.Wait(ctx, func(server *zen.Server) bool { return len(server.Clients()) == 0 }))
}

// playUntil starts a game on a display of its own, and presses z until the game
// gives its verdict on the connection.
func playUntil(ctx context.Context, t *testing.T, verdict string) *os.Process {
	// The game connects more than once, and would otherwise meet a display that is resetting.
	_, lines := startProgram(ctx, t, nil, "Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp")
	if !lines.Scan() {
		t.Fatal("Xvfb did not start")
	}
	folder := gameFolder(t)
	env := []string{"DISPLAY=:" + lines.Text(), "HOME=" + folder, "SDL_AUDIODRIVER=dummy"}
	game, lines := startProgram(ctx, t, env, "opencity", "--no-audio", "--conf-dir", folder+"/")
	said := make(chan string, 1)
	go func() {
		for lines.Scan() && !strings.Contains(strings.ToLower(lines.Text()), "the connection") {
		}
		said <- lines.Text()
	}()
	for {
		select {
		case line := <-said:
			if !strings.Contains(line, verdict) {
				t.Fatalf("the game said %q, want %q", line, verdict)
			}
			t.Log(line)
			return game
		case <-time.After(time.Second):
			press := exec.CommandContext(ctx, "xdotool", "mousemove", "300", "300", "key", "z")
			press.Env = append(os.Environ(), env...)
			if out, err := press.CombinedOutput(); err != nil {
				t.Fatalf("xdotool: %v: %s", err, out)
			}
		}
	}
}

func gameFolder(t *testing.T) string {
	folder := t.TempDir()
	must(t, os.CopyFS(filepath.Join(folder, "config"), os.DirFS(gameSettings)))
	path := filepath.Join(folder, "config", "opencity.xml")
	settings, err := os.ReadFile(path)
	must(t, err)
	server := regexp.MustCompile(`<zenServer>[^<]*`)
	if !server.Match(settings) {
		t.Fatal("the game's settings name no zenServer")
	}
	must(t, os.WriteFile(path, server.ReplaceAll(settings, fmt.Append(nil, "<zenServer>", home.Addr())), 0o666))
	return folder
}

func startProgram(ctx context.Context, t *testing.T, env []string, name string, args ...string) (*os.Process, *bufio.Scanner) {
	command := exec.CommandContext(ctx, name, args...)
	command.Env = append(os.Environ(), env...)
	// SIGTERM lets Xvfb remove its socket.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	command.Stderr = t.Output()
	out, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { command.Wait() })
	return command.Process, bufio.NewScanner(out)
}
