package capture

import (
	"math/rand/v2"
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

func TestRecentPacketsFindEachOneWhileTheyGrow(t *testing.T) {
	const count = 9 * minRecent
	rng := rand.New(rand.NewPCG(1, 2))
	var recent recentPackets
	var added []sighting
	for packet := range int64(count) {
		added = append(added, sighting{kind: UDP, packet: packet, keys: [2]uint64{rng.Uint64(), rng.Uint64()}})
		recent.add(&added[packet])
		sought := &added[rng.IntN(len(added))]
		for _, way := range []int{sameFlow, anyFlow} {
			if found := recent.find(sought, way, nil); found == nil || found.packet != sought.packet {
				t.Fatalf("packet %d is not found after packet %d", sought.packet, packet)
			}
		}
	}
}
