package filter

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Field is something that a message can have, once, several times or not at all.
type Field struct {
	Name        string
	Description string

	kinds       kind
	least, most Value // of an integer
	isFlag      bool  // it takes true and false
	isPlayer    bool  // it holds ids, and takes names
	labels      []label
	needs       needs
	valueNeeds  needs // the part of needs that presence and labels can do without

	// A field has its values from either of these, or both.
	computed func(s Subject, index int) (Value, bool)
	decoded  *decoder
}

// label is a name that stands for a value.
type label struct {
	name  string
	alias string // another spelling
	value Value  // its number, if it has one
}

// fieldsByName is built on first use, which spares other commands a twentieth of their start.
var fieldsByName = sync.OnceValue(gatherFields)

func fieldNames() []string { return slices.Sorted(maps.Keys(fieldsByName())) }

// Fields lists every field by name.
func Fields() []*Field {
	return slices.SortedFunc(maps.Values(fieldsByName()), func(a, b *Field) int { return cmp.Compare(a.Name, b.Name) })
}

// Lookup finds a field. The error is an [*Error].
func Lookup(name string) (*Field, error) {
	if f := fieldsByName()[name]; f != nil {
		return f, nil
	}
	return nil, unknownField(token{word, 0, name})
}

func unknownField(t token) *Error {
	return t.errorf("%s is not a field", t).suggest(nearest(t.source, fieldNames()))
}

// NeedsReport reports whether the field is the session's number or a finding's.
func (f *Field) NeedsReport() bool { return f.needs&(needsNumber|needsFindings) != 0 }

// NeedsFindings reports whether the field is a finding's.
func (f *Field) NeedsFindings() bool { return f.needs&needsFindings != 0 }

// Values yields the field's occurrences in order.
func (f *Field) Values(s *Subject) iter.Seq[Value] {
	return func(yield func(Value) bool) { f.each(s, yield) }
}

func (f *Field) each(s *Subject, yield func(Value) bool) {
	for i := 0; f.computed != nil; i++ {
		v, ok := f.computed(*s, i)
		if !ok {
			break
		}
		if !yield(v) {
			return
		}
	}
	if f.decoded != nil {
		f.decoded.each(s.Message, yield)
	}
}

// Labels lists the names that can stand for the field's values.
func (f *Field) Labels() (names []string) {
	for _, l := range f.labels {
		names = append(names, l.name)
	}
	return names
}

func (f *Field) label(name string) *label {
	for i, l := range f.labels {
		if strings.EqualFold(l.name, name) || l.alias != "" && strings.EqualFold(l.alias, name) {
			return &f.labels[i]
		}
	}
	return nil
}

func (f *Field) has(k kind) bool { return f.kinds&k != 0 }

var kindNames = []struct {
	kind         kind
	name, phrase string
}{
	{integer, "number", "a whole number"}, {seconds, "seconds", "seconds"}, {version, "version", "a version such as 0.0.4"},
	{instant, "time", `a time such as 21:04:05, "2026-12-26 21:04:05" or "21:04 +01:00"`},
	{ipv4, "IPv4", "an IPv4 address"}, {ipv6, "IPv6", "an IPv6 address"},
	{text, "text", "text"}, {octets, "bytes", "bytes such as aa:bb"}, {named, "name", "a name"},
}

// Type names the kinds of value that the field has.
func (f *Field) Type() string {
	if f.has(octets) && f.decoded == nil {
		return "protocol"
	}
	if f.isPlayer {
		return "number/name"
	}
	var names []string
	for _, k := range kindNames {
		if f.has(k.kind) {
			names = append(names, k.name)
		}
	}
	return strings.Join(names, "/")
}

// holds is Type for a sentence.
func (f *Field) holds() string {
	var phrases []string
	for _, k := range kindNames {
		if f.has(k.kind) {
			phrases = append(phrases, k.phrase)
		}
	}
	return strings.Join(phrases, " or ")
}

// admit widens an integer field to the values of that many bits.
func (f *Field) admit(width int, isSigned bool) {
	least, most := unsigned(integer, 0), unsigned(integer, ones(width))
	if isSigned {
		least, most = signed(integer, -1<<(width-1)), unsigned(integer, ones(width-1))
	}
	if !f.has(integer) || least.compare(&f.least) < 0 {
		f.least = least
	}
	if !f.has(integer) || most.compare(&f.most) > 0 {
		f.most = most
	}
	f.kinds |= integer
}
