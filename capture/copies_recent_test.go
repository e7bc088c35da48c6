package capture

import (
	"testing"
)

func TestRecentPacketsGrowOnlyAsFarAsTheWindowNeeds(t *testing.T) {
	const perWindow = 3 * minRecent
	var recent recentPackets
	for i := range int64(10 * perWindow) {
		recent.add(&sighting{kind: UDP, time: i * int64(copyWindow) / perWindow})
	}
	if len(recent.ring) != 4*minRecent {
		t.Errorf("%d places for %d packets, want %d", len(recent.ring), perWindow, 4*minRecent)
	}
}
