package opencityscript

import (
	"testing"

	"playtap/dissector/report"
	"playtap/replay/internal/script"
)

func TestWhatTheLineSpoiledIsNotHeldAgainstAServer(t *testing.T) {
	for name, c := range map[string]struct {
		findings []report.Finding
		delivery report.Delivery
		skipped  bool
	}{
		"intact":    {},
		"loss":      {findings: []report.Finding{{Code: report.SequenceLoss}}, skipped: true},
		"reordered": {delivery: report.Delivery{Reordered: true}, skipped: true},
		"cut off":   {delivery: report.Delivery{InTransit: 512}, skipped: true},
	} {
		session := &report.Session{Findings: c.findings, OpenCity: &report.OpenCity{Transfers: []report.Transfer{{Delivery: &c.delivery}}}}
		if obstacle := (Game{}).Obstacle(&script.Member{Session: session}, nil); (obstacle != "") != c.skipped {
			t.Errorf("%s: obstacle %q", name, obstacle)
		}
	}
}
