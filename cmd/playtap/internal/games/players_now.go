package games

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

const (
	// RecentPulses is how many pulses PlayersNow goes by. One alone holds too few
	// datagrams for a steady figure of loss.
	RecentPulses = 3
	// waitBar is the length of the bar of a player who is always waited for.
	waitBar = 5
)

// Suspicion ranks how closely a player is tied to trouble.
type Suspicion uint8

// The suspicions, mildest first.
const (
	Clear   Suspicion = iota
	Earlier           // certainly cost play time, but not now
	Suspect           // of trouble that goes on
	AtFault
)

// SuspicionOf is a player's in one pulse.
func SuspicionOf(p *report.PlayerPulse) Suspicion {
	switch {
	case p.Certain:
		return AtFault
	case p.Cause != "":
		return Suspect
	case p.LostMS > 0:
		return Earlier
	}
	return Clear
}

// PlayersNow is the table of a match's players, with the one to talk to first, and the
// suspicion of each row. pulses are one capture's, oldest first.
func PlayersNow(pulses []*report.Pulse) (describe.Table, []Suspicion) {
	t := describe.NewTable("Players now", describe.Names("Player"), describe.Numbers("Frames/s", "RTT", "Loss", "Waited for", "Cost"), describe.Words("Now"))
	if len(pulses) == 0 {
		return t, nil
	}
	players := smoothed(pulses[max(len(pulses)-RecentPulses, 0):])
	slices.SortStableFunc(players, func(a, b report.PlayerPulse) int {
		return cmp.Or(cmp.Compare(SuspicionOf(&b), SuspicionOf(&a)), b.LostMS-a.LostMS, barLength(b.Awaited)-barLength(a.Awaited))
	})
	var suspicions []Suspicion
	for _, p := range players {
		cost := ""
		if p.LostMS > 0 {
			cost = describe.WholeMilliseconds(p.LostMS)
		}
		t.Add(p.Name,
			describe.Optional(p.FrameRate, func(rate float64) string { return fmt.Sprintf("%.0f", rate) }),
			describe.Optional(p.RTTMS, func(ms float64) string { return fmt.Sprintf("%.0f ms", ms) }),
			describe.Optional(p.Loss, percent),
			fmt.Sprintf("%*s %4s", waitBar, strings.Repeat("#", barLength(p.Awaited)), percent(p.Awaited)),
			cost, chargeOf(&p))
		suspicions = append(suspicions, SuspicionOf(&p))
	}
	return t, suspicions
}

// smoothed is the players of the last pulse, with their mean loss and waiting.
func smoothed(pulses []*report.Pulse) []report.PlayerPulse {
	players := slices.Clone(pulses[len(pulses)-1].Players)
	for i := range players {
		var awaited, present, loss, measured float64
		for _, pulse := range pulses {
			index := slices.IndexFunc(pulse.Players, func(p report.PlayerPulse) bool { return p.ID == players[i].ID })
			if index < 0 {
				continue
			}
			then := &pulse.Players[index]
			awaited += then.Awaited
			present++
			if then.Loss != nil {
				loss += *then.Loss
				measured++
			}
		}
		players[i].Awaited = awaited / present
		if players[i].Loss != nil {
			players[i].Loss = new(loss / measured)
		}
	}
	return players
}

func barLength(share float64) int { return int(math.Round(share * waitBar)) }

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func chargeOf(p *report.PlayerPulse) string {
	switch {
	case p.Certain && p.Cause == report.CausePath:
		return "one end of a bad path"
	case p.Certain:
		return "AT FAULT: " + string(p.Cause)
	case p.Cause == report.CauseUnknown:
		return "suspect"
	case p.Cause != "":
		return "suspect: " + string(p.Cause)
	case p.Costliest != "":
		return "earlier: " + string(p.Costliest)
	}
	return ""
}
