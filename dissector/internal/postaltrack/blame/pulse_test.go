package blame_test

import (
	"math"
	"testing"
	"time"

	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/postalsim"
)

// pulsesOf plays a match, and returns the pulses of the host's capture.
func pulsesOf(t *testing.T, m postalsim.Match) (pulses []report.Pulse) {
	t.Helper()
	analyze(t, play(t, m).Captures[0], dissector.Options{OnPulse: func(_ int, lent *report.Pulse) {
		pulses = append(pulses, *lent.Clone())
	}})
	return pulses
}

func TestPulsesFollowAStall(t *testing.T) {
	freeze := postalsim.Fault{Kind: postalsim.Freeze, Player: 2, Start: 2500 * time.Millisecond, Length: 3 * time.Second}
	pulses := pulsesOf(t, threePlayers(freeze, 8500*time.Millisecond))
	if len(pulses) != 8 {
		t.Fatalf("got %d pulses", len(pulses))
	}
	for _, healthy := range []report.Pulse{pulses[1], pulses[7]} {
		if math.Abs(healthy.FrameRate-30) > 2 || healthy.Players[2].Awaited > 0.05 {
			t.Errorf("healthy play gives %+v", healthy)
		}
	}
	stalled := pulses[4]
	if stalled.FrameRate != 0 || stalled.Players[2].Awaited < 0.99 || stalled.Players[1].Awaited != 0 {
		t.Errorf("the stall gives %+v", stalled)
	}
	if stalled.Players[2].Cause == "" || stalled.Players[1].Cause != "" {
		t.Errorf("the suspects of the stall are %+v", stalled.Players)
	}
	if after := pulses[7].Players[2]; after.Cause != "" || after.Costliest != report.CausePaused || math.Abs(float64(after.LostMS-3000)) > 200 {
		t.Errorf("afterwards the player has %+v", after)
	}
	if trip := pulses[1].Players[1].RTTMS; trip == nil || *trip < 60 || *trip > 95 {
		t.Errorf("a round trip of 60 ms gives %+v", pulses[1].Players[1])
	}
}

func TestPulsesMeasureLoss(t *testing.T) {
	m := threePlayers(postalsim.Fault{}, 20*time.Second)
	m.Players[1].Loss = 0.1
	pulses := pulsesOf(t, m)
	var mean [3]float64
	for _, pulse := range pulses {
		if pulse.Players[0].Loss != nil {
			t.Fatal("the host's capture cannot show what became of its own datagrams")
		}
		for _, player := range pulse.Players[1:] {
			mean[player.ID] += *player.Loss / float64(len(pulses))
		}
	}
	if math.Abs(mean[1]-0.1) > 0.04 || mean[2] != 0 {
		t.Errorf("got losses of %v", mean)
	}
}
