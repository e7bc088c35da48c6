package filter

import "playtap/capture"

// sightings is empty unless captures were merged.
func (s Subject) sightings() []capture.Sighting {
	if s.Journey == nil {
		return nil
	}
	return s.Journey.Sightings
}

func (s Subject) captureName(vantage int) Value {
	return Value{kind: text, label: s.Captures[vantage]}
}

// mergeFields say where merged captures saw the packet that completed a message.
func mergeFields() []*Field {
	sighting := func(name, description string, k kind, read func(Subject, capture.Sighting) Value) *Field {
		return &Field{Name: name, Description: description, kinds: k, computed: func(s Subject, i int) (Value, bool) {
			if i >= len(s.sightings()) {
				return Value{}, false
			}
			return read(s, s.sightings()[i]), true
		}}
	}
	lost := func(s Subject, i int) (Value, bool) {
		if i > 0 || s.Journey == nil || !s.Journey.Lost {
			return Value{}, false
		}
		return s.captureName(s.Journey.LostAt), true
	}
	return []*Field{
		sighting("merge.seen", "Each merged capture that holds it", text, func(s Subject, at capture.Sighting) Value {
			return s.captureName(at.Vantage)
		}),
		sighting("merge.time", "When each saw it, if delay is equal both ways", seconds, func(s Subject, at capture.Sighting) Value {
			return signed(seconds, int64(s.At.Time+at.After))
		}),
		numeric("merge.count", "How many merged captures hold it", 8, func(s Subject, i int) (Value, bool) {
			return signed(integer, int64(len(s.sightings()))), i == 0 && len(s.sightings()) > 0
		}),
		{Name: "merge.lost", Description: "The receiver's capture, if it never arrived", kinds: text, computed: lost},
	}
}
