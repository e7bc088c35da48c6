package index

import (
	"math"
	"time"

	"playtap/capture"
)

// journeys holds where merged captures saw a chunk's messages. It stays empty for
// any other capture.
type journeys struct {
	ends  []uint32 // of each record's stops, up to the last record that has any
	stops []stop
}

// stop is a capture that saw a message, or the one that it never reached.
type stop struct {
	microseconds int32 // after the first sighting
	vantage      uint8
	end          capture.End
	missed       bool
}

func (js *journeys) add(record int, journey *capture.Journey) {
	if journey == nil {
		return
	}
	for len(js.ends) < record {
		js.ends = append(js.ends, uint32(len(js.stops)))
	}
	for _, s := range journey.Sightings {
		after := int32(min(s.After.Microseconds(), math.MaxInt32))
		js.stops = append(js.stops, stop{microseconds: after, vantage: uint8(s.Vantage), end: s.End})
	}
	if journey.Lost {
		js.stops = append(js.stops, stop{vantage: uint8(journey.LostAt), missed: true})
	}
	js.ends = append(js.ends, uint32(len(js.stops)))
}

// read overwrites into and returns it, or nil if the record has no journey.
func (js *journeys) read(record int, into *capture.Journey) *capture.Journey {
	if record >= len(js.ends) {
		return nil
	}
	stops := js.stops[:js.ends[record]]
	if record > 0 {
		stops = stops[js.ends[record-1]:]
	}
	if len(stops) == 0 {
		return nil
	}
	*into = capture.Journey{Sightings: into.Sightings[:0]}
	for _, s := range stops {
		if s.missed {
			into.Lost, into.LostAt = true, int(s.vantage)
			continue
		}
		after := time.Duration(s.microseconds) * time.Microsecond
		into.Sightings = append(into.Sightings, capture.Sighting{Vantage: int(s.vantage), End: s.end, After: after})
	}
	return into
}
