package text

import (
	"encoding/json"

	"playtap/capture"
	"playtap/dissector"
	"playtap/internal/safe"
)

// captureText is a merged capture's name, escaped for each format.
type captureText struct {
	name string
	file []byte // a JSON string
}

// NameCaptures must precede the messages of a merge. Text shows the short names,
// and JSON the files.
func (w *Messages) NameCaptures(files, shortNames []string) {
	w.captures = nil
	for i, file := range files {
		quoted, _ := json.Marshal(file) // a string cannot fail
		w.captures = append(w.captures, captureText{name: safe.Text(shortNames[i]), file: safe.JSON(quoted)})
	}
}

func sighted(m *dissector.Message) bool { return m.Journey != nil && len(m.Journey.Sightings) > 0 }

// appendJourney marks the time from one capture to the next as an estimate, since
// it rests on how their clocks were set.
func (w *Messages) appendJourney(out []byte, m *dissector.Message) []byte {
	if !sighted(m) {
		return out
	}
	out = append(out, " [seen: "...)
	for i, sighting := range m.Journey.Sightings {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(out, w.captures[sighting.Vantage].name...)
		if i > 0 {
			out = append(appendMilliseconds(append(out, " ~"...), sighting.After), " ms later"...)
		}
	}
	if m.Journey.Lost {
		out = append(append(out, "; lost on the way to "...), w.captures[m.Journey.LostAt].name...)
	}
	return append(out, ']')
}

// EndName is "sender", "receiver", or empty for a capture at neither.
func EndName(end capture.End) string {
	return [...]string{capture.Sender: "sender", capture.Receiver: "receiver"}[end]
}

// SightingTime is when a capture saw a message, on the merge's clock.
func SightingTime(m *dissector.Message, sighting capture.Sighting) capture.Moment {
	at := m.At
	at.Time += sighting.After
	return at
}

func (w *Messages) appendJSONJourney(out []byte, m *dissector.Message) []byte {
	if !sighted(m) {
		return out
	}
	out = append(out, `,"seen":[`...)
	for i, sighting := range m.Journey.Sightings {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(out, `{"file":`...), w.captures[sighting.Vantage].file...)
		out = appendJSONTime(out, SightingTime(m, sighting))
		if end := EndName(sighting.End); end != "" {
			out = append(append(append(out, `,"end":"`...), end...), '"')
		}
		out = append(out, '}')
	}
	out = append(out, ']')
	if m.Journey.Lost {
		out = append(append(out, `,"lost":true,"missing_from":`...), w.captures[m.Journey.LostAt].file...)
	}
	return out
}
