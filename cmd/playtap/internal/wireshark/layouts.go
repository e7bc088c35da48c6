package wireshark

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/field"
)

var kindNames = map[field.Kind]string{
	field.Uint: "uint", field.Int: "int", field.Hex: "hex", field.Version: "version", field.IPv4: "ipv4",
	field.Latin1: "latin1", field.UTF8: "utf8", field.Bytes: "bytes", field.Leftover: "bytes",
}

// declaration is a Wireshark field, which serves every spec of its name.
type declaration struct {
	prefix, name string
	kind         field.Kind
	size         int    // the largest
	mask         uint64 // of a part, within its bytes
	isFlag       bool
	labels       map[uint64]string
}

func declarations(dissector games.Dissector) map[string]*declaration {
	all := map[string]*declaration{}
	for _, key := range slices.Sorted(maps.Keys(dissector.Layouts)) {
		layout := dissector.Layouts[key]
		declare := func(spec field.Spec) *declaration {
			d := all[spec.Name]
			if d == nil {
				d = &declaration{prefix: layout.Prefix, name: spec.Name, kind: spec.Kind, labels: map[uint64]string{}}
				all[spec.Name] = d
			}
			d.size = max(d.size, spec.Size)
			for n, label := range spec.Enum {
				// One name can have two meanings, and only the message tells which.
				if known := d.labels[n]; known == "" {
					d.labels[n] = label
				} else if !slices.Contains(strings.Split(known, ", or "), label) {
					d.labels[n] = known + ", or " + label
				}
			}
			return d
		}
		for _, spec := range slices.Concat(layout.Fields, layout.Entry) {
			declare(spec)
			for _, part := range spec.Bits {
				d := declare(part.Spec)
				d.size = partSize(part)
				d.mask = (1<<part.Width - 1) << (part.Shift % 8)
				d.isFlag = part.Width == 1
			}
		}
	}
	all[dissector.NameField].kind = field.Latin1
	return all
}

// partSize is how many bytes hold some of the part.
func partSize(part field.Bits) int { return int(part.Shift%8+part.Width+7) / 8 }

func (d *declaration) lua() string {
	names := quote(d.prefix+"."+d.name) + ", " + quote(d.name)
	switch {
	case d.isFlag:
		return fmt.Sprintf("ProtoField.bool(%s, 8, nil, %#x)", names, d.mask)
	case d.kind == field.IPv4:
		return "ProtoField.ipv4(" + names + ")"
	case d.kind == field.Bytes, d.kind == field.Leftover:
		return "ProtoField.bytes(" + names + ")"
	case d.kind == field.Version, !d.kind.Numeric():
		return "ProtoField.string(" + names + ")"
	}
	family, base, labels, mask := "uint", "base.DEC", "nil", ""
	if d.kind == field.Int {
		family = "int"
	}
	if d.kind == field.Hex {
		base = "base.HEX"
	}
	if len(d.labels) > 0 {
		labels = list(slices.Sorted(maps.Keys(d.labels)), func(n uint64) string { return fmt.Sprintf("[%d] = %s", int64(n), quote(d.labels[n])) })
	}
	if d.mask != 0 {
		mask = fmt.Sprintf(", %#x", d.mask)
	}
	return fmt.Sprintf("ProtoField.%s%d(%s, %s, %s%s)", family, 8*d.size, names, base, labels, mask)
}

func layoutTable(layout *field.Layout) string {
	specs := func(specs []field.Spec) string {
		var lines strings.Builder
		for _, spec := range specs {
			lines.WriteString("\t\t\t" + specTable(spec) + ",\n")
		}
		if len(specs) == 0 {
			return "{}"
		}
		return "{\n" + lines.String() + "\t\t}"
	}
	return fmt.Sprintf("{ name = %s, malformed = %t, fields = %s, entry = %s }", quote(layout.Name), layout.Malformed, specs(layout.Fields), specs(layout.Entry))
}

func specTable(spec field.Spec) string {
	size := fmt.Sprint(spec.Size)
	switch spec.Size {
	case field.Rest:
		size = "REST"
	case field.Counted:
		size = "COUNTED"
	}
	items := []string{"name = " + quote(spec.Name), "size = " + size, "kind = " + quote(kindNames[spec.Kind])}
	if spec.Role&field.ReversedOrder != 0 {
		items = append(items, `order = "little"`)
	} else if spec.Role&field.NetworkOrder != 0 || spec.Kind == field.IPv4 {
		items = append(items, `order = "big"`)
	}
	if spec.Role&field.Length != 0 {
		items = append(items, "is_length = true")
	}
	if spec.Role&field.Quiet != 0 || spec.Kind == field.Leftover {
		items = append(items, "quiet = true")
	}
	if len(spec.Bits) > 0 {
		items = append(items, "parts = "+list(spec.Bits, func(part field.Bits) string {
			return fmt.Sprintf("{ name = %s, low_byte = %d, size = %d }", quote(part.Name), part.Shift/8, partSize(part))
		}))
	}
	return "{ " + strings.Join(items, ", ") + " }"
}
