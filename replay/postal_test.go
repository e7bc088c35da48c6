package replay

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector"
	"playtap/dissector/postal"
)

var seeds = flag.Uint64("seeds", 30, "how many improvised recordings to replay")

func wantMatchFromEverySide(t *testing.T, packets tape) {
	t.Helper()
	wantVerdicts(t, packets.replay(t, Options{}), nil)
	for place, view := range packets.views(t) {
		t.Run(place, func(t *testing.T) { wantVerdicts(t, view.replay(t, Options{}), nil) })
	}
}

func TestImprovisedMatches(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			wantMatchFromEverySide(t, improvisedPostal(t, seed))
		})
	}
}

func TestSixteenPlayers(t *testing.T) {
	m := newMatch(t, 1, 10*time.Millisecond)
	m.join(postal.MaxPlayers - 1)
	m.lose(0.05)
	m.start(2)
	m.must(m.host.NextLevel())
	m.play(5)
	m.players[3].Leave()
	m.must(m.host.Kick(m.players[9].ID()))
	m.play(5)
	wantMatchFromEverySide(t, m.end())
}

func TestInputRecovery(t *testing.T) {
	for victim := range 2 {
		m := newMatch(t, 1, 0)
		m.join(3)
		m.start(2)
		m.leaveUnheard(m.players[2], victim)
		m.play(10)
		packets := m.end()
		if packets.analyze(t, dissector.Options{}).Sessions[0].Messages["INPUT_DATA"] != 2 {
			t.Fatal("no inputs were recovered")
		}
		wantMatchFromEverySide(t, packets)
		if frames := packets.replay(t, Options{}).Sessions[0].Frames; frames < m.host.Player().Frame()-3 {
			t.Errorf("ran %d frames of %d", frames, m.host.Player().Frame())
		}
	}
}

// The game's server overlooks a close, so the match stalls until the host steps in.
func TestVanishedPlayer(t *testing.T) {
	for _, kicked := range []bool{true, false} {
		m := newMatch(t, 1, 0)
		m.loop.overlooksClose = true
		m.join(2)
		m.start(2)
		m.loops[1].vanish()
		if m.pass(3 * time.Second); kicked {
			m.must(m.host.Kick(2))
			m.play(10)
		}
		packets := m.end()
		wantMatchFromEverySide(t, packets)
		if bugs := packets.replay(t, Options{}).Sessions[0].KnownBugs; len(bugs) != 1 || !strings.Contains(bugs[0], "Bot3's close") {
			t.Errorf("the known bugs are %q", bugs)
		}
	}
}

func TestStandInsAndWhatIsTaken(t *testing.T) {
	s := recorded(t, "postal/clean4-oneside").replay(t, Options{}).Sessions[0]
	taken := []string{"the chat and inputs of the host's player, Marlow", "the host's name", "the operator's setup, start, level change and abort"}
	if !slices.Equal(s.StandIns, []string{"Vesper", "Odile"}) || !slices.Equal(s.Taken, taken) {
		t.Errorf("stand-ins %q, taken %q", s.StandIns, s.Taken)
	}
}
