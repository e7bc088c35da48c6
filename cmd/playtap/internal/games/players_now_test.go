package games

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/dissector/report"
)

func TestBlameOutranksBeingWaitedFor(t *testing.T) {
	pulse := func(loss float64) *report.Pulse {
		return &report.Pulse{Players: []report.PlayerPulse{
			{ID: 0, Name: "Ann"},
			{ID: 1, Name: "Bo", Awaited: 1, Loss: &loss, RTTMS: new(41.6), FrameRate: new(29.9)},
			{ID: 2, Name: "Cy", Cause: report.CauseUplink, Certain: true, LostMS: 2000},
		}}
	}
	table, suspicions := PlayersNow([]*report.Pulse{pulse(1), pulse(0), pulse(0), pulse(0.3)})
	want := [][]string{
		{"Cy", "-", "-", "-", "        0%", "2.0 s", "AT FAULT: uplink"},
		{"Bo", "30", "42 ms", "10%", "##### 100%", "", ""},
		{"Ann", "-", "-", "-", "        0%", "", ""},
	}
	if diff := cmp.Diff(want, table.Rows) + cmp.Diff([]Suspicion{AtFault, Clear, Clear}, suspicions); diff != "" {
		t.Error(diff)
	}
}
