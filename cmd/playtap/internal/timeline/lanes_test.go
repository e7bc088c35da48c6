package timeline

import (
	"slices"
	"testing"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

func TestEachOwnerOfAnIDHasALane(t *testing.T) {
	lines, _ := build(t, recordings+"postal/rare.pcap", whole)
	kicked, successor := lines[0].Lanes[2], lines[0].Lanes[3]
	if kicked.Label != "Kicked" || successor.Label != "Successor" || kicked.Turn != 1 || successor.Turn != 0 {
		t.Fatalf("lanes %q (turn %d) and %q (turn %d)", kicked.Label, kicked.Turn, successor.Label, successor.Turn)
	}
	drops := marksOf(kicked, describe.Drop)
	if len(drops) != 1 || len(marksOf(successor, describe.Drop)) != 0 || total(kicked).Messages == 0 || total(successor).Messages == 0 {
		t.Fatalf("departures %+v, and traffic %+v and %+v", drops, total(kicked), total(successor))
	}
	before := int((drops[0].Start - lines[0].Start) / lines[0].Width)
	if early := total(Lane{Buckets: successor.Buckets[:before]}); early.Messages != 0 {
		t.Errorf("the successor has %d messages before the kick", early.Messages)
	}
}

func TestAFindingIsOnItsPlayersLaneUnlessTheVerdictIsOpen(t *testing.T) {
	lines, sessions := build(t, recordings+"postal/stall3.pcap", whole)
	lanesOf := func(line *Timeline, code report.Code) (labels []string) {
		for _, lane := range line.AllLanes() {
			if slices.ContainsFunc(marksOf(lane, describe.Finding), func(m describe.Mark) bool { return m.Finding.Code == code }) {
				labels = append(labels, lane.Label)
			}
		}
		return labels
	}
	for _, code := range []report.Code{report.LockstepStall, report.SequenceLoss, report.BandwidthExceeded} {
		if got := lanesOf(lines[0], code); !slices.Equal(got, []string{"Hob"}) {
			t.Errorf("%s is on the lanes of %q", code, got)
		}
	}
	sessions[0].Blame[0].Certain = false
	if got := lanesOf(whole().Timeline(sessions[0]), report.LockstepStall); !slices.Equal(got, []string{"match"}) {
		t.Errorf("an open verdict is on the lanes of %q", got)
	}
}
