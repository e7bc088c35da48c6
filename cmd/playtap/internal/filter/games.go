package filter

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

// addGame adds the fields of a game's layouts and protocols, and those it computes.
func addGame(fields map[string]*Field, game games.Game) {
	vocabulary := game.Vocabulary()
	protocols := game.Protocols()
	addDecoded(fields, game.Layouts(), vocabulary.Descriptions)
	for i, protocol := range protocols {
		taken := []report.Protocol{protocol}
		if i == 0 {
			taken = protocols
		}
		name := string(protocol)
		description := cmp.Or(vocabulary.Protocols[protocol], game.Traits().Name)
		fields[name] = protocolField(name, description, func(m *dissector.Message) bool { return slices.Contains(taken, m.Protocol) })
	}
	for _, computed := range vocabulary.Computed {
		f := new(Field)
		if computed.KeepsDecoded {
			f = fields[computed.Name]
		}
		f.compute(computed, protocols)
		fields[f.Name] = f
	}
}

// compute makes f a game's computed field, in messages of the game's protocols.
func (f *Field) compute(from games.ComputedField, protocols []report.Protocol) {
	f.Name = from.Name
	f.Description = from.Description
	f.isPlayer = from.IsPlayer
	f.addNames(from.Values)
	if from.Bits > 0 {
		f.admit(from.Bits, from.Signed)
	} else {
		f.kinds |= text
	}
	if from.NeedsData {
		f.needs |= needsData
	}
	if from.NeedsData && len(from.Values) > 0 {
		f.valueNeeds = needsData // the layout alone gives the name
	}
	f.computed = func(s Subject, index int) (Value, bool) {
		if !slices.Contains(protocols, s.Protocol) || s.Signal() && !from.IsPlayer {
			return Value{}, false
		}
		value, ok := from.Read(s.Message, index)
		return computedValue(value), ok
	}
}

var latin1Spec = field.Spec{Kind: field.Latin1}

func computedValue(from games.Computed) Value {
	var v Value
	switch {
	case from.Form == games.AsName:
		v.kind = named
	case from.Form != games.AsText:
		v = signed(integer, from.Number)
	case from.Text != nil:
		v = decodedValue(&field.Value{Spec: &latin1Spec, Raw: from.Text})
	default:
		v.kind = text
	}
	v.label = from.Name
	v.showLabel = from.Form == games.AsName || from.Form == games.AsNamedNumber
	return v
}

// addNames adds the labels that f lacks. Two games may have a message of one name.
func (f *Field) addNames(names []games.ValueName) {
	for _, name := range names {
		l := label{name: name.Name, alias: name.Alias}
		if name.HasNumber {
			l.value = unsigned(integer, name.Number)
		}
		if !slices.ContainsFunc(f.labels, func(known label) bool { return known.name == l.name }) {
			f.labels = append(f.labels, l)
		}
	}
}

// nameFields say which message it is, in any game.
func nameFields() []*Field {
	message := &Field{Name: "message", Description: "The message's name, as dump shows it", kinds: named}
	message.computed = func(s Subject, i int) (Value, bool) { return labelled(s.Layout.Name), i == 0 }
	protocol := &Field{Name: "protocol", Description: "The session's protocol", kinds: named}
	protocol.computed = func(s Subject, i int) (Value, bool) { return labelled(string(s.Protocol)), i == 0 && s.Protocol != "" }
	for _, game := range games.NewestFirst() {
		names := game.Vocabulary().Messages
		if names == nil {
			names = games.LayoutNames(game.Layouts())
		}
		message.addNames(names)
		for _, name := range game.Protocols() {
			protocol.labels = append(protocol.labels, label{name: string(name)})
		}
	}
	message.addNames([]games.ValueName{{Name: field.UndecodedName}})
	signal := signalField()
	message.labels = append(message.labels, signal.labels...)
	malformed := protocolField("malformed", "A message that breaks its format, or bytes that are no message",
		func(m *dissector.Message) bool { return m.Layout.Malformed })
	return []*Field{message, protocol, malformed, signal}
}
