package lockstep_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func TestSixteenBotsStayInSyncOnABadNetwork(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			table, rng := newTable(t, lockstep.HostConfig{RecoverInputs: true}, 15), rand.New(rand.NewPCG(seed, 4))
			table.Tap = nil
			table.Impair = func(machine.Event) (time.Duration, bool) {
				return time.Duration(rng.Int64N(int64(80 * time.Millisecond))), rng.IntN(10) == 0
			}
			table.start(2)
			table.playTo(40)
			table.players[1+rng.IntN(15)].Leave()
			table.playTo(80)
			table.must(table.host.NextLevel())
			table.playTo(130)
			table.finish(15)
		})
	}
}

func TestTwoBotsPassTheWrap(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 2)
	table.Tap = nil
	table.start(2)
	table.playTo(65535)
	table.players[2].Leave()
	table.playTo(65600)
	table.finish(2)
}

func TestOwnTrafficGivesNoWarning(t *testing.T) {
	for _, width := range []postal.Width{postal.Narrow, postal.Wide} {
		for _, lag := range []int{0, 2, postal.MaxLag} {
			t.Run(fmt.Sprint(width, " bits, lag ", lag), func(t *testing.T) {
				table := newTable(t, lockstep.HostConfig{Player: lockstep.PlayerConfig{Width: width}}, 4)
				table.must(table.host.Setup(lockstep.Level{Number: -1, Name: "Yard"}))
				table.players[1].Say(0xffff, "hello")
				table.start(lag)
				table.playTo(70)
				table.players[2].Leave()
				table.playTo(90)
				table.must(table.host.Kick(3))
				table.playTo(110)
				table.must(table.host.NextLevel())
				table.playTo(200)
				table.finish(3)
				if err := table.players[3].Err(); !errors.Is(err, lockstep.ErrDropped) {
					t.Errorf("the kicked player has the error %v", err)
				}
				got := table.analysis()
				if got.Worst() > report.Note || got.InputBits != int(width) || len(got.Levels) != 2 || len(got.Drops) != 2 || *got.LastFrame+1 != table.host.Player().Frame() {
					t.Errorf("findings %v, %d bits, %d levels, %d drops, last frame %d", got.Findings, got.InputBits, len(got.Levels), len(got.Drops), *got.LastFrame)
				}
			})
		}
	}
}

func TestTheAnalyzerCountsExactlyWhatWasLost(t *testing.T) {
	table, rng := newTable(t, lockstep.HostConfig{}, 3), rand.New(rand.NewPCG(1, 2))
	var lost [4]int
	table.Impair = func(event machine.Event) (_ time.Duration, drop bool) {
		if drop = table.host.Player().Frame() < 280 && rng.IntN(20) == 0; drop {
			lost[sender(event)]++
		}
		return 0, drop
	}
	table.start(2)
	table.playTo(300)
	table.finish(4)
	for _, got := range table.analysis().Senders {
		if *got.Lost != lost[got.ID] || *got.Lost == 0 {
			t.Errorf("player %d: the analyzer counts %d lost, and %d were", got.ID, *got.Lost, lost[got.ID])
		}
	}
}

func TestHashShowsADesync(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 2)
	table.Impair = func(event machine.Event) (time.Duration, bool) {
		if sender(event) == 1 && event.To.Port() == base.Port()+postal.PeerPortOffset && len(event.Data) > 16 {
			event.Data[len(event.Data)-2] ^= 1
		}
		return 0, false
	}
	table.start(2)
	table.playTo(30)
	host, _ := table.players[0].Hash(20)
	if bot, known := table.players[2].Hash(20); !known || bot == host {
		t.Errorf("players who ran different inputs both have the hash %x", host)
	}
}

func TestInputRecovery(t *testing.T) {
	for _, recovery := range []bool{true, false} {
		table := newTable(t, lockstep.HostConfig{RecoverInputs: recovery}, 2)
		table.start(2)
		table.playTo(20)
		table.Impair = func(event machine.Event) (time.Duration, bool) {
			return 0, sender(event) == 2 && event.To.Port() == base.Port()+postal.PeerPortOffset
		}
		table.pass(300 * time.Millisecond)
		table.players[2].Leave()
		if recovery {
			table.playTo(60)
			table.finish(2)
		} else if table.until("the abort", table.players[1].Done); !errors.Is(table.players[1].Err(), lockstep.ErrAborted) {
			t.Errorf("without recovery the match ends with %v", table.players[1].Err())
		}
		if got := table.analysis().Messages; (got["INPUT_REQ"] == 1 && got["INPUT_DATA"] == 2) != recovery || !recovery && got["INPUT_REQ"] > 0 {
			t.Errorf("with recovery %t, the messages are %v", recovery, got)
		}
	}
}

// Leavers go at every moment from the start of a level change to well after it, and
// one after another by as little as nothing.
func TestDropsAtAwkwardMoments(t *testing.T) {
	for delay := time.Duration(0); delay < 300*time.Millisecond; delay += 13 * time.Millisecond {
		for _, gap := range []time.Duration{0, machine.Latency, 2 * machine.Latency, 3 * machine.Latency} {
			table := newTable(t, lockstep.HostConfig{RecoverInputs: true}, 5)
			table.Tap = nil
			table.start(2)
			table.players[5].Leave() // while the first level loads
			table.playTo(10)
			table.must(table.host.NextLevel())
			table.pass(delay)
			table.players[1].Leave()
			table.pass(gap)
			table.players[3].Leave()
			table.playTo(40)
			table.finish(3)
		}
	}
}

func TestSilentPlayerIsDropped(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{RecoverInputs: true}, 2)
	table.start(2)
	table.playTo(20)
	table.Impair = func(event machine.Event) (time.Duration, bool) { return 0, sender(event) == 2 }
	if table.pass(lockstep.DefaultTimeout - time.Second); table.players[2].Done() {
		t.Fatal("it was dropped before the timeout")
	}
	if table.pass(2 * time.Second); !errors.Is(table.players[2].Err(), lockstep.ErrDropped) {
		t.Fatalf("after the timeout its error is %v", table.players[2].Err())
	}
	table.playTo(60)
	table.finish(2)
}

func TestOtherWidthIsNotRunAsGarbage(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 0)
	narrow := table.addBot(lockstep.PlayerConfig{Width: postal.Narrow})
	table.until("it joins", narrow.Joined)
	table.start(2)
	if table.until("it is dropped", narrow.Done); narrow.Frame() != 0 {
		t.Errorf("it ran %d frames on the other build's inputs", narrow.Frame())
	}
}
