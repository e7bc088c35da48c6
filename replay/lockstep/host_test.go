package lockstep_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func TestHaltFrameGivesNotice(t *testing.T) {
	for notice, lead := range map[time.Duration]int64{0: 4, time.Second: 30, time.Minute: 50} {
		table := newTable(t, lockstep.HostConfig{HaltNotice: notice}, 2)
		table.start(2)
		table.playTo(20)
		table.finish(3)
		if got := table.host.Player().Frame() - 1; got != 20+lead {
			t.Errorf("with %v of notice at frame 20, the last frame is %d, want %d", notice, got, 20+lead)
		}
	}
}

func TestLoadingPlayerOutlastsAnotherOnesDrop(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 1)
	loading := table.dial()
	loading.say(string((&postal.Control{Type: postal.JoinReq}).Append((&postal.Control{Type: postal.Login, Magic: postal.Magic}).Append(nil))))
	table.start(2)
	table.players[1].Leave()
	table.pass(3 * lockstep.DefaultTimeout)
	if got := names(loading.say("\x18\x0f\xff\xff\xff\xff")); loading.closed || !strings.Contains(got, "DROPPED:1 INPUT_MARK START_REALM") {
		t.Errorf("after 30 s of loading it got %s, and closed is %t", got, loading.closed)
	}
}

func TestBlockedGuestIsNamedAndDropped(t *testing.T) {
	port := base.Port() + postal.PeerPortOffset + 2
	for want, blocked := range map[string]func(machine.Event) bool{
		`do not reach a player; a firewall or NAT may block its UDP port" id=2 name="Bot 2" port=61668`: func(e machine.Event) bool { return e.To.Port() == port },
		`may block the host's UDP port" id=2 name="Bot 2" port=61666`:                                   func(e machine.Event) bool { return e.From.Port() == port },
	} {
		var log strings.Builder
		table := newTable(t, lockstep.HostConfig{Log: slog.New(slog.NewTextHandler(&log, nil))}, 2)
		table.Impair = func(event machine.Event) (time.Duration, bool) { return 0, blocked(event) }
		table.start(2)
		if table.pass(3 * time.Second); !strings.Contains(log.String(), want) || strings.Count(log.String(), "WARN") != 1 {
			t.Errorf("want one warning, with %s, in:\n%s", want, &log)
		}
		if table.playTo(30); !errors.Is(table.players[2].Err(), lockstep.ErrDropped) {
			t.Errorf("the blocked player has the error %v", table.players[2].Err())
		}
		table.finish(2)
	}
}

func TestLeaverIsSeenOffAndRunsAsSuicideAlone(t *testing.T) {
	var last postal.Input
	onFrame := func(_ int64, inputs *[postal.MaxPlayers]postal.Input) { last = inputs[2] }
	table := newTable(t, lockstep.HostConfig{Player: lockstep.PlayerConfig{OnFrame: onFrame}}, 2)
	table.start(2)
	table.playTo(10)
	table.players[2].Leave()
	if table.until("the drop begins", table.host.Dropping); table.players[1].SawLeave(2) {
		t.Error("the drop counts as over when it begins")
	}
	if table.until("the drop is seen", func() bool { return table.players[1].SawLeave(2) }); table.host.Dropping() {
		t.Error("the drop counts as over while the host is at it")
	}
	if table.playTo(30); last != 0x800 {
		t.Errorf("the leaver's input is %#x, want 0x800", last)
	}
}
