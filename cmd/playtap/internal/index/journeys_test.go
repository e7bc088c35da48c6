package index

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"playtap/capture"
)

func TestJourneysReadBackAsTheyWereAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var kept journeys
	added := make([]*capture.Journey, 500)
	for record := range len(added) - 3 {
		if random.IntN(3) == 0 {
			kept.add(record, nil)
			continue
		}
		journey := new(capture.Journey)
		for range 1 + random.IntN(4) {
			journey.Sightings = append(journey.Sightings, capture.Sighting{
				Vantage: random.IntN(capture.MaxVantages), End: capture.End(random.IntN(3)),
				After: time.Duration(random.IntN(5e6)) * time.Microsecond,
			})
		}
		if random.IntN(4) == 0 {
			journey.Lost, journey.LostAt = true, random.IntN(capture.MaxVantages)
		}
		added[record] = journey
		kept.add(record, journey)
	}
	var scratch capture.Journey
	for record, want := range added {
		if got := kept.read(record, &scratch); !reflect.DeepEqual(got, want) {
			t.Fatalf("record %d: got %+v, want %+v", record, got, want)
		}
	}
}
