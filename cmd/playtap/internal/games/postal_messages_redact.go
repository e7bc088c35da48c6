package games

import (
	"fmt"
	"strings"

	"playtap/dissector/field"
	"playtap/dissector/postal"
)

func (postalGame) NoteNames(layout *field.Layout, data []byte, standIns StandIns) {
	name, found := layout.Find(data, "name")
	if found && layout != postal.Changed.Layout() { // whose name is garbled
		standIns.NoteName(string(field.BeforeNUL(name.Raw)))
	}
}

func (postalGame) Redact(layout *field.Layout, value field.Value, standIns StandIns) []byte {
	text := string(field.BeforeNUL(value.Raw))
	switch {
	case value.Role&field.Volatile != 0 && (value.Name == "sender" || value.Name == "team"):
		return nil // the game leaves these unset
	case value.Name == "name" && layout == postal.Changed.Layout():
		return []byte(postalGarbledName(text, standIns))
	case value.Name == "name":
		return []byte(standIns.Name(text))
	case value.Name == "host_name":
		return fmt.Append(nil, "Redacted host ", standIns.Number(text))
	case value.Name == "text":
		return []byte(postalRedactedChat(text, standIns))
	case value.Name == "inputs":
		return value.Raw
	}
	return plainRedaction{}.Redact(layout, value, standIns)
}

// postalGarbledName keeps the game's bug in CHANGED, which drops a name's first letter.
func postalGarbledName(original string, standIns StandIns) string {
	if standIns.KnowsName(original) {
		return standIns.Name(original)
	}
	for first := range 256 {
		whole := string([]byte{byte(first)}) + original
		if standIns.KnowsName(whole) {
			return standIns.Name(whole)[1:]
		}
	}
	return standIns.Name(original)
}

// postalRedactedChat keeps the "[name] " by which a line is known to be a player's.
func postalRedactedChat(original string, standIns StandIns) string {
	line := fmt.Sprint("redacted ", standIns.Number(original))
	rest, bracketed := strings.CutPrefix(original, "[")
	speaker, _, closed := strings.Cut(rest, "] ")
	if !bracketed || !closed {
		return line
	}
	// A name may itself hold "] ", so a known one goes before the shortest.
	for end := range rest {
		if strings.HasPrefix(rest[end:], "] ") && standIns.KnowsName(rest[:end]) {
			speaker = rest[:end]
			break
		}
	}
	return "[" + standIns.Name(speaker) + "] " + line
}
