package viewer

import (
	"testing"
	"time"

	"playtap/internal/postalsim"
)

// crowd is a match of 16 in which one player's uplink fails.
func crowd(t *testing.T, culprit int) *driver {
	match := postalsim.Match{
		Seed: 1, Lag: 4, Players: make([]postalsim.Player, 16), Length: 5 * time.Second,
		Fault: postalsim.Fault{Kind: postalsim.Uplink, Player: culprit, Start: 2 * time.Second, Length: 1500 * time.Millisecond},
	}
	for i := range match.Players {
		match.Players[i].Delay = time.Duration(2+i) * time.Millisecond
	}
	outcome, err := match.Play()
	if err != nil {
		t.Fatal(err)
	}
	return loaded(t, optionsFor(outcome.Captures[0]))
}

func TestBlameLeadsToItsEvidence(t *testing.T) {
	d := view(t, stall3).shows(`\A.*\n─ Blame ─+\n▸ +1.5 s +Hob's uplink was dead`, `Hob: look at your Wi-Fi`, `Evidence: .*packet 569`, `Enter evidence`)
	d.keys("Enter").highlights(`569 .*PEER_REQUEST`)
	d.keys("Esc t").highlights(`▸Hob`).shows(`Play stood still`)
	view(t, faultsUDP).lacks(`Blame`)
}

func TestSixteenPlayersFitASmallWindow(t *testing.T) {
	name := postalsim.Name(13)
	d := crowd(t, 13).shows(name+`'s uplink was dead`, name+`: look at`, `Findings`, `Sessions`)
	d.keys("t").highlights(`▸`+name).shows(` pace +▇+.?▁+`, `waited for .*`+name)
	d.keys("4").shows(`Findings\s+warning +` + name)
}

func TestAFilterKeepsTheCursorOnAMessageThatItTakes(t *testing.T) {
	d := view(t, stall3).keys("Enter j")
	d.filter("message == PEER_REQUEST").highlights(`570 `)
	d.filter("").highlights(`570 `)
	d.filter("message == PEER_INPUT").shows(` 1 of `)
	d.keys("c G").filter("udp || tcp").shows(`1,\d+ of`)
}

func TestTheSmallestWindowStillShowsFindingsAndLanes(t *testing.T) {
	d := view(t, stall3).resize(leastWidth, leastHeight).shows(`Hob: look at`)
	d.keys("j").highlights(`warning +Hob's uplink`).keys("t").highlights(`▸Hob`).shows(`waited for`)
}
