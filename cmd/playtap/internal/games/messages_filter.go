package games

import (
	"slices"

	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// Vocabulary is a game's words in filters. Any part may be left out.
type Vocabulary struct {
	// Messages are the values of the field "message", if not the layouts' names.
	Messages []ValueName
	// Protocols describes the field that each protocol has, if the game's name does
	// not. The field of the game's first protocol takes all of its messages.
	Protocols map[report.Protocol]string
	// Descriptions are for the layouts' fields, by their name without the prefix. By
	// default a field is described by the messages that have it.
	Descriptions map[string]string
	Computed     []ComputedField
	// SkippedField is present where a message's Skipped is above 0.
	SkippedField string
	// Example is a filter for the viewer's empty prompt.
	Example string
}

// ValueName is a word that stands for a field's value.
type ValueName struct {
	Name      string
	Alias     string // another spelling
	Number    uint64
	HasNumber bool
}

// LayoutNames lists each of the layouts' names once.
func LayoutNames(layouts []*field.Layout) []ValueName {
	var names []ValueName
	for _, layout := range layouts {
		name := ValueName{Name: layout.Name}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ComputedField is a field that no layout describes. It replaces a layout's field of
// the same name.
type ComputedField struct {
	Name, Description string
	// Bits is the width of a number. Without it the field holds text.
	Bits   int
	Signed bool
	Values []ValueName
	// IsPlayer marks a player's id, which signals have too, and a name can stand for.
	IsPlayer bool
	// NeedsData is set if Read looks at the message's bytes, or their length.
	NeedsData bool
	// KeepsDecoded puts its values before those of the layouts' field, instead.
	KeepsDecoded bool
	// Read gives an occurrence, from 0, or false past the last. It sees only the
	// game's own messages, and each of them, so it should not allocate.
	Read func(m *dissector.Message, index int) (Computed, bool)
}

// Computed is one value of a ComputedField.
type Computed struct {
	Form   ValueForm
	Number int64
	Name   string // one of the field's Values, which it also equals
	Text   []byte // Latin-1 up to a NUL; nil if the Name is all the text
}

// ValueForm says what a Computed holds, and how it prints.
type ValueForm uint8

// The forms.
const (
	AsNumber      ValueForm = iota
	AsNamedNumber           // a number that prints as its name
	AsName                  // a name that has no number
	AsText
)

// NewestFirst is the games in the order in which filters list their words.
func NewestFirst() []Game {
	list := slices.Clone(All())
	slices.Reverse(list)
	return list
}
