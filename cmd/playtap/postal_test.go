package main

import (
	"io"
	"testing"
)

func servePostal(t *testing.T, args ...string) (host process, address string) {
	host = startPlaytap(t, append([]string{"serve", "postal", "--listen=:0", "--fps=500"}, args...)...)
	return host, host.await(`listening .*address=(127\.0\.0\.1:\d+)`)
}

func TestPostalBotsEndInSyncWithTheHost(t *testing.T) {
	t.Parallel()
	host, address := servePostal(t, "--players=4", "--frames=40", "--levels=2")
	bots := startPlaytap(t, "join", "postal", "--browse", address, "--bots=3", "--fps=500")
	const result = `ran (\d{2,} frames, hash [0-9a-f]{16})`
	want := host.await(result)
	for range 2 {
		if got := bots.await(result); got != want {
			t.Errorf("a bot ran %s, and the host %s", got, want)
		}
	}
	bots.ends(0, want)
}

func TestPostalConsoleRunsTheMatch(t *testing.T) {
	t.Parallel()
	host, address := servePostal(t, "--players=0", "--console")
	bot := startPlaytap(t, "join", "postal", address, "--fps=500")
	bot.await(" joined ")
	io.WriteString(host.in, "dance\nsay hello\nstart\n")
	host.await("the commands are start, next")
	bot.await(`\[Host\] hello`)
	host.await("match starts")
	startPlaytap(t, "join", "postal", address).ends(2, "refused the player: the game has started")
	io.WriteString(host.in, "kick 1\n")
	bot.ends(2, "the host dropped the player")

	host.await("listening") // the next lobby
	startPlaytap(t, "serve", "postal", "--listen", address).ends(2, "cannot listen on TCP .* in use")
	host.interrupt().ends(0, "lobby closes")
	startPlaytap(t, "join", "postal", address).ends(2, "cannot connect .* refused")
}

func TestPostalHostPassesItsCheck(t *testing.T) {
	t.Parallel()
	_, address := servePostal(t, "--players=3", "--frames=60")
	startPlaytap(t, "check", "postal", address, "--bad-realm").ends(0, " 0 failed")
	startPlaytap(t, "check", "postal", address, "--players=16").ends(2, "--players must be between 1 and 15")
}
