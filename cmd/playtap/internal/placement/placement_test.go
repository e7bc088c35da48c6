package placement

import (
	"math/rand/v2"
	"slices"
	"testing"

	"playtap/dissector/report"
)

func TestAFindingIsAtTheLastMessageUpToItOrElseTheFirst(t *testing.T) {
	const session = 7
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		findings := make([]report.Finding, random.IntN(6))
		for i := range findings {
			findings[i].Packet = random.Int64N(30)
		}
		since := random.Int64N(5)
		search := NewSearch(session, findings, since)
		packets := make([]int64, random.IntN(8))
		for i := range packets {
			packets[i] = 1 + random.Int64N(30)
			search.See(packets[i])
		}
		table := Table{}
		table.Add(search, func(int64) bool { return false })

		want := Table{}
		for i, finding := range findings {
			if finding.Packet == 0 || finding.Packet < since || len(packets) == 0 {
				continue
			}
			at := Place{session, slices.Min(packets)}
			for _, packet := range packets {
				if packet <= finding.Packet {
					at.Packet = max(at.Packet, packet)
				}
			}
			want[at] = append(want[at], &findings[i])
		}
		for packet := range int64(32) {
			if !slices.Equal(table.Append(nil, session, packet), want[Place{session, packet}]) {
				t.Fatalf("packet %d among the messages %v, with the findings %v", packet, packets, findings)
			}
		}
	}
}
