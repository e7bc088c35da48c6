// Package field describes the fields of a message in static tables.
//
// Nothing is decoded until someone walks a message with its [Layout]. The same
// names and offsets then serve printing, filtering, comparing and redacting.
package field

import "iter"

// Kind is how a field's bytes are read.
type Kind uint8

// The kinds of field.
const (
	Uint     Kind = iota
	Int           // two's complement
	Hex           // a Uint that reads better in hexadecimal
	Version       // a Uint holding a<<16 | b<<8 | c
	IPv4          // always in network order
	Latin1        // text that ends at the first NUL
	UTF8          // text that ends at the first NUL
	Bytes         // opaque data
	Leftover      // padding, which may hold scraps of the sender's memory
)

// Numeric reports whether Value.Number is meaningful for the kind.
func (k Kind) Numeric() bool { return k <= IPv4 }

// Role says how a field is treated beyond its kind.
type Role uint8

// Roles combine with |.
const (
	// Volatile marks clock readings, garbage and free text, which differ
	// between two correct runs.
	Volatile Role = 1 << iota
	// Personal marks names, chat and descriptions.
	Personal
	// Length marks the field that gives the size of a later Counted field.
	Length
	// Quiet leaves the field out of one-line summaries.
	Quiet
	// NetworkOrder marks a field that is big-endian whatever the layout says.
	NetworkOrder
	// ReversedOrder marks a field that is little-endian whatever the layout says.
	ReversedOrder
)

// Sizes that the message itself determines.
const (
	Rest    = -1 // up to the end of the message
	Counted = -2 // as the last Length field says
)

// Spec describes one field. Fields follow each other without gaps.
type Spec struct {
	Name string // without the protocol's prefix
	Size int    // in bytes, or Rest or Counted
	Kind Kind
	Role Role
	Enum map[uint64]string // names for values, if any
	Bits []Bits            // parts of a number, if any
}

// Bits is a named part of a number.
type Bits struct {
	Spec
	Shift, Width uint8
}

// Layout describes one kind of message in one dialect.
type Layout struct {
	Prefix       string // of its field names in filters: the name of its game
	Name         string
	LittleEndian bool
	Fields       []Spec
	// Entry holds the fields that repeat after Fields to the end of the message.
	Entry []Spec
	// Malformed marks a message that breaks its format, and bytes that are none.
	Malformed bool
}

// Values yields the fields of data in order, each followed by its bits. It stops
// at the first field that data does not hold whole.
func (l *Layout) Values(data []byte) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		w := walker{layout: l, data: data}
		more := w.walk(l.Fields, -1, yield)
		for entry := 0; more && len(l.Entry) > 0 && w.at < len(data); entry++ {
			start := w.at
			more = w.walk(l.Entry, entry, yield) && w.at > start
		}
	}
}

// Find returns the first field of data that has the name.
func (l *Layout) Find(data []byte, name string) (Value, bool) {
	for value := range l.Values(data) {
		if value.Name == name {
			return value, true
		}
	}
	return Value{}, false
}

// Specs yields every field and bit that the layout can produce.
func (l *Layout) Specs() iter.Seq[*Spec] {
	return func(yield func(*Spec) bool) {
		for _, specs := range [][]Spec{l.Fields, l.Entry} {
			for i := range specs {
				if !yield(&specs[i]) {
					return
				}
				for j := range specs[i].Bits {
					if !yield(&specs[i].Bits[j].Spec) {
						return
					}
				}
			}
		}
	}
}

type walker struct {
	layout *Layout
	data   []byte
	at     int
	length uint64
}

func (w *walker) walk(specs []Spec, entry int, yield func(Value) bool) bool {
	for i := range specs {
		spec, left := &specs[i], len(w.data)-w.at
		size := spec.Size
		switch size {
		case Rest:
			size = left
		case Counted:
			size = int(min(w.length, uint64(left)+1))
		}
		if size > left {
			return false
		}
		if size == 0 {
			continue
		}
		value := Value{Spec: spec, Raw: w.data[w.at : w.at+size], Offset: w.at, Entry: entry}
		w.at += size
		if spec.Kind.Numeric() {
			value.Number = w.layout.number(spec, value.Raw)
		}
		if spec.Role&Length != 0 {
			w.length = value.Number
		}
		if !yield(value) || !yieldBits(value, yield) {
			return false
		}
	}
	return true
}

func yieldBits(whole Value, yield func(Value) bool) bool {
	for i := range whole.Bits {
		bits := &whole.Bits[i]
		part := Value{Spec: &bits.Spec, Raw: whole.Raw, Offset: whole.Offset, Entry: whole.Entry, Part: true}
		part.Number = whole.Number >> bits.Shift & (1<<bits.Width - 1)
		if !yield(part) {
			return false
		}
	}
	return true
}

func (l *Layout) number(spec *Spec, raw []byte) (n uint64) {
	if spec.Role&ReversedOrder != 0 || l.LittleEndian && spec.Role&NetworkOrder == 0 && spec.Kind != IPv4 {
		for i, b := range raw {
			n |= uint64(b) << (8 * i)
		}
	} else {
		for _, b := range raw {
			n = n<<8 | uint64(b)
		}
	}
	if unused := 64 - 8*len(raw); spec.Kind == Int {
		n = uint64(int64(n<<unused) >> unused)
	}
	return n
}
