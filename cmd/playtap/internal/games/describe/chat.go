package describe

import (
	"cmp"
	"slices"

	"playtap/dissector/report"
)

// Chat lists each line once, however many of the sessions saw it. If sessions know
// one speaker by different names, resolve gives the one to show; else it is nil.
func Chat(sessions []*report.Session, resolve func(s *report.Session, name string) string) Table {
	type saying struct{ server, speaker, text string }
	type sighting struct {
		report.ChatLine
		session *report.Session
	}
	var lines []sighting
	for _, s := range sessions {
		for _, line := range s.ChatLines {
			if resolve != nil {
				line.Speaker = resolve(s, line.Speaker)
				line.To = resolve(s, line.To)
			}
			lines = append(lines, sighting{line, s})
		}
	}
	slices.SortStableFunc(lines, func(a, b sighting) int { return cmp.Compare(a.Packet, b.Packet) })

	t := NewTable("Chat", Numbers("Time"), Names("Speaker"), Prose("Text"))
	first := map[saying]*report.Session{}
	for _, line := range lines {
		// The same words in another session are a copy, and in the same one a repeat.
		key := saying{line.session.Server, line.Speaker, line.Text}
		if first[key] != nil && first[key] != line.session {
			continue
		}
		first[key] = line.session
		if line.To != "" {
			line.Text += " (to " + line.To + ")"
		}
		t.Add(Time(line.Time), line.Speaker, line.Text)
	}
	return t
}
