package games

import (
	"slices"

	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

func (postalGame) Vocabulary() Vocabulary {
	const missingRounds = "postal.missing_rounds"
	return Vocabulary{
		Computed: []ComputedField{
			{Name: "postal.type", Description: "The name, or a control message's number",
				Bits: 8, Values: postalTypeNames(), NeedsData: true, Read: postalType},
			// RAND has a field of this name, which counts the same frames.
			{Name: "postal.frame", Description: "Each frame in a peer datagram, unwrapped; also in RAND",
				Bits: 64, Signed: true, NeedsData: true, KeepsDecoded: true, Read: postalEntryFrame},
			{Name: "postal.unwrapped_frame", Description: "A peer datagram's first_frame, counted on past 65535",
				Bits: 64, Signed: true, Read: postalFirstFrame},
			{Name: "postal.from", Description: "The player who sent it, by id or name", Bits: 8, IsPlayer: true, Read: postalFrom},
			{Name: "postal.to", Description: "The player it went to, by id or name", Bits: 8, IsPlayer: true, Read: postalTo},
			{Name: "postal.player", Description: "The player at either end, by id or name", Bits: 8, IsPlayer: true, Read: postalEitherEnd},
			{Name: missingRounds, Description: "Rounds missing on the link just before it, if any", Bits: 32, Read: postalMissingRounds},
		},
		SkippedField: missingRounds,
		Example:      `finding || postal.text contains "lag"`,
	}
}

func postalTypeNames() []ValueName {
	numbers := map[string]uint64{}
	for t := postal.Login; t.Valid(); t++ {
		numbers[t.String()] = uint64(t)
	}
	names := LayoutNames(postal.Layouts())
	for i := range names {
		names[i].Number, names[i].HasNumber = numbers[names[i].Name]
	}
	return append(names, ValueName{Name: postalUnknown})
}

// postalType widens a control message's first byte to the datagrams, which have none.
func postalType(m *dissector.Message, index int) (Computed, bool) {
	if !m.TCP || len(m.Data) == 0 {
		return Computed{Form: AsName, Name: m.Layout.Name}, index == 0
	}
	value := Computed{Form: AsNamedNumber, Name: m.Layout.Name, Number: int64(m.Data[0])}
	if value.Name == postalUnknown {
		value.Form = AsNumber // which says more
	}
	return value, index == 0
}

func postalEntryFrame(m *dissector.Message, index int) (Computed, bool) {
	if len(m.Layout.Entry) == 0 {
		return Computed{}, false
	}
	end := postalSize(m.Layout.Fields) + (index+1)*postalSize(m.Layout.Entry)
	return Computed{Number: m.Frame + int64(index)}, end <= len(m.Data)
}

func postalSize(specs []field.Spec) (size int) {
	for i := range specs {
		size += specs[i].Size
	}
	return size
}

func postalFirstFrame(m *dissector.Message, index int) (Computed, bool) {
	return Computed{Number: m.Frame}, index == 0 && len(m.Layout.Entry) > 0
}

func postalFrom(m *dissector.Message, index int) (Computed, bool) {
	return Computed{Number: int64(m.From)}, index == 0 && m.From != dissector.NoPlayer
}

func postalTo(m *dissector.Message, index int) (Computed, bool) {
	return Computed{Number: int64(m.To)}, index == 0 && m.To != dissector.NoPlayer
}

func postalEitherEnd(m *dissector.Message, index int) (Computed, bool) {
	switch {
	case m.From == dissector.NoPlayer:
		return postalTo(m, index)
	case index == 0:
		return postalFrom(m, 0)
	}
	return postalTo(m, index-1)
}

func postalMissingRounds(m *dissector.Message, index int) (Computed, bool) {
	return Computed{Number: int64(m.Skipped)}, index == 0 && m.Skipped > 0
}

// NamesAt gives what the owner of an id at a packet is called. Some of the names, or
// for a nil session all, are "".
func NamesAt(s *report.Session, id int, packet int64) [3]string {
	if s == nil || s.Postal == nil {
		return [3]string{}
	}
	return postalNames(s.Owner(id, packet))
}

func postalNames(p *report.Player) [3]string { return [3]string{p.Name, p.RenamedTo, p.Alias} }

// PlayerNames lists, in order, each name that [NamesAt] can give for the sessions.
func PlayerNames(sessions []*report.Session) []string {
	var all []string
	for _, s := range sessions {
		for _, player := range s.AsPostal().Players {
			names := postalNames(&player)
			all = append(all, names[:]...)
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(name string) bool { return name == "" })
}
