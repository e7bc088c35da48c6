package replay

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/postal"
)

// garbageLayout shows bytes that are no message.
var garbageLayout = field.Layout{Name: "garbage", Fields: []field.Spec{{Name: "data", Size: field.Rest, Kind: field.Bytes}}}

// derivedFields are compared although no message has them.
var derivedFields = []string{"time", "opencity.map", "opencity.byte_order", "opencity.framing"}

// Fields lists the names that [Options.Ignore] takes. The protocol's prefix may
// be left out.
func Fields() []string {
	names := slices.Clone(derivedFields)
	for _, layout := range slices.Concat(opencity.Layouts(), postal.Layouts()) {
		for spec := range layout.Specs() {
			if spec.Size != 0 && spec.Kind != field.Leftover {
				names = append(names, layout.Prefix+"."+spec.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkIgnored(ignore []string) error {
	for _, name := range ignore {
		if !slices.ContainsFunc(Fields(), func(known string) bool { return ignores([]string{name}, known) }) {
			return fmt.Errorf("there is no field %q to ignore; use the name that a difference shows", name)
		}
	}
	return nil
}

func ignores(ignore []string, name string) bool {
	_, bare, _ := strings.Cut(name, ".")
	if name == "opencity.size" && ignores(ignore, "opencity.map") {
		return true
	}
	return slices.Contains(ignore, name) || bare != "" && slices.Contains(ignore, bare)
}

// adjuster may change what is wanted of a field, or excuse it by returning false.
type adjuster func(want *field.Value, got field.Value) (compare bool)

// compareFields goes by the recorded message's layout. Garbage, clock readings and
// free text are marked in it, and passed over.
func compareFields(want, got message, adjust adjuster) (found []Difference) {
	for value := range want.layout.Values(want.data) {
		if value.Part || value.Kind == field.Leftover || value.Role&field.Volatile != 0 {
			continue
		}
		other, present := got.layout.Find(got.data, value.Name)
		if !present {
			other = field.Value{Spec: &field.Spec{Kind: field.UTF8}}
		}
		if adjust(&value, other) && !sameValue(value, other) {
			found = append(found, Difference{Field: want.layout.Prefix + "." + value.Name, Want: show(value), Got: show(other)})
		}
	}
	return found
}

func sameValue(a, b field.Value) bool {
	switch {
	case a.Kind.Numeric():
		return b.Kind.Numeric() && a.Number == b.Number
	case a.Kind == field.Latin1:
		return bytes.Equal(field.BeforeNUL(a.Raw), field.BeforeNUL(b.Raw))
	}
	return bytes.Equal(a.Raw, b.Raw)
}

func show(value field.Value) string {
	switch {
	case value.Kind == field.UTF8:
		return strconv.Quote(string(value.Raw))
	case value.Kind == field.Latin1:
		return strconv.Quote(value.String())
	case value.Kind == field.Bytes && len(value.Raw) > 16:
		return fmt.Sprintf("%x… (%d bytes)", value.Raw[:16], len(value.Raw))
	case value.Label() != "":
		return value.String() + " (" + value.Label() + ")"
	}
	return value.String()
}

// describe is a message's name with its main fields.
func describe(m message) string {
	if m.layout == nil {
		return "the connection's close"
	}
	text := m.name()
	for value := range m.layout.Values(m.data) {
		if value.Entry < 0 && !value.Part && value.Kind != field.Leftover && value.Role&field.Quiet == 0 {
			text += " " + value.Name + "=" + show(value)
		}
	}
	return text
}
