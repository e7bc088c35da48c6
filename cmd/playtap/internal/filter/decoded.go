package filter

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/internal/prose"
)

// addDecoded adds one Field for each name in a game's layouts.
func addDecoded(fields map[string]*Field, layouts []*field.Layout, descriptions map[string]string) {
	messages := map[*Field][]string{}
	add := func(layout *field.Layout, spec *field.Spec, width int) {
		name := layout.Prefix + "." + spec.Name
		f := fields[name]
		if f == nil {
			f = &Field{Name: name, needs: needsData, decoded: &decoder{prefix: layout.Prefix, name: spec.Name}}
			fields[name] = f
		}
		f.include(spec, width)
		if !slices.Contains(messages[f], layout.Name) {
			messages[f] = append(messages[f], layout.Name)
		}
	}
	for _, layout := range layouts {
		for _, spec := range slices.Concat(layout.Fields, layout.Entry) {
			add(layout, &spec, 8*spec.Size)
			for _, part := range spec.Bits {
				add(layout, &part.Spec, int(part.Width))
			}
		}
	}
	for f, names := range messages {
		f.Description = cmp.Or(descriptions[f.decoded.name], "In "+prose.List(names))
	}
}

// include adds one of the forms that a name has.
func (f *Field) include(spec *field.Spec, width int) {
	if k := kindOf[spec.Kind]; k == integer {
		f.admit(width, spec.Kind == field.Int)
	} else {
		f.kinds |= k
	}
	f.addLabels(spec)
	f.isFlag = width == 1
}

func (f *Field) addLabels(spec *field.Spec) {
	for _, n := range slices.Sorted(maps.Keys(spec.Enum)) {
		value := unsigned(integer, n)
		if spec.Kind == field.Int {
			value = signed(integer, int64(n))
		}
		if f.label(spec.Enum[n]) == nil {
			f.labels = append(f.labels, label{name: spec.Enum[n], value: value})
		}
	}
}

// decoder reads one name from messages. Walking all of a message's bits for
// it would be slow, so it keeps a pruned copy of each layout that it has met.
type decoder struct {
	prefix, name string
	pruned       atomic.Pointer[map[*field.Layout]*field.Layout] // replaced, never changed
}

func (d *decoder) each(m *dissector.Message, yield func(Value) bool) {
	if m.Layout.Prefix != d.prefix {
		return
	}
	if layout := d.layoutFor(m.Layout); layout != nil {
		for v := range layout.Values(m.Data) {
			if v.Name == d.name && !yield(decodedValue(&v)) {
				return
			}
		}
	}
}

// layoutFor is nil if the layout does not have the name.
func (d *decoder) layoutFor(whole *field.Layout) *field.Layout {
	known := d.pruned.Load()
	if known != nil {
		if layout, ok := (*known)[whole]; ok {
			return layout
		}
	}
	layout := d.prune(whole)
	grown := map[*field.Layout]*field.Layout{whole: layout}
	if known != nil {
		maps.Copy(grown, *known)
	}
	d.pruned.CompareAndSwap(known, &grown) // the loser of a race tries again next time
	return layout
}

func (d *decoder) prune(whole *field.Layout) *field.Layout {
	layout := *whole
	var last, lastInEntry int
	layout.Fields, last = d.keep(whole.Fields)
	if layout.Entry, lastInEntry = d.keep(whole.Entry); lastInEntry >= 0 {
		return &layout
	}
	if last < 0 {
		return nil
	}
	layout.Fields, layout.Entry = layout.Fields[:last+1], nil
	return &layout
}

// keep merges the specs that do not matter into runs of bytes to skip. last is the
// index of the last one that has the name, or -1.
func (d *decoder) keep(specs []field.Spec) (kept []field.Spec, last int) {
	last = -1
	for _, spec := range specs {
		spec.Bits = slices.DeleteFunc(slices.Clone(spec.Bits), func(part field.Bits) bool { return part.Name != d.name })
		switch n := len(kept); {
		case spec.Name == d.name || len(spec.Bits) > 0:
			kept, last = append(kept, spec), n
		case spec.Size < 0 || spec.Role&field.Length != 0:
			kept = append(kept, spec)
		case n > 0 && kept[n-1].Name == "":
			kept[n-1].Size += spec.Size
		default:
			kept = append(kept, field.Spec{Size: spec.Size, Kind: field.Leftover})
		}
	}
	return kept, last
}
