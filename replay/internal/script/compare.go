package script

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"playtap/dissector/field"
)

// shownBytes holds the longest header of a game, where a fault in framing lies.
const shownBytes = 64

// GarbageLayout shows bytes that are no message.
var GarbageLayout = field.Layout{Name: "garbage", Fields: []field.Spec{{Name: "data", Size: field.Rest, Kind: field.Bytes}}}

// Names reports whether a name that the user gave stands for a field. The
// protocol's prefix may be left out.
func Names(given, fieldName string) bool {
	_, bare, prefixed := strings.Cut(fieldName, ".")
	return given == fieldName || prefixed && given == bare
}

// Ignores reports whether differences in a field are to be passed over.
func (o *Options) Ignores(fieldName string) bool {
	return slices.ContainsFunc(o.Ignore, func(given string) bool { return Names(given, fieldName) })
}

// Adjuster may change what is wanted of a field, or excuse it by returning false.
type Adjuster func(want *field.Value, got field.Value) (compare bool)

// CompareFields goes by the recorded message's layout. Garbage, clock readings and
// free text are marked in it, and passed over. adjust may be nil.
func CompareFields(want, got Message, adjust Adjuster) (found []Difference) {
	for value := range want.Layout.Values(want.Data) {
		if value.Part || value.Kind == field.Leftover || value.Role&field.Volatile != 0 {
			continue
		}
		other, present := got.Layout.Find(got.Data, value.Name)
		if !present {
			other = field.Value{Spec: &field.Spec{Kind: field.UTF8}}
		}
		if adjust != nil && !adjust(&value, other) {
			continue
		}
		if !sameValue(value, other) {
			wanted, came := contrast(value, other)
			found = append(found, Difference{Field: want.Layout.Prefix + "." + value.Name, Want: wanted, Got: came})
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

// contrast shows long runs of bytes from where they differ.
func contrast(want, got field.Value) (string, string) {
	same := CommonPrefix(want.Raw, got.Raw)
	if want.Kind != field.Bytes || got.Kind != field.Bytes || same < shownBytes {
		return show(want), show(got)
	}
	want.Raw, got.Raw = want.Raw[same:], got.Raw[same:]
	from := fmt.Sprintf("from offset %d: ", same)
	return from + show(want), from + show(got)
}

// CommonPrefix is the offset of the first byte that differs.
func CommonPrefix(a, b []byte) (same int) {
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return same
}

func show(value field.Value) string {
	switch {
	case value.Kind == field.UTF8:
		return strconv.Quote(string(value.Raw))
	case value.Kind == field.Latin1:
		return strconv.Quote(value.String())
	case value.Kind == field.Bytes && len(value.Raw) > shownBytes:
		return fmt.Sprintf("%x… (%d bytes)", value.Raw[:shownBytes], len(value.Raw))
	case value.Label() != "":
		return value.String() + " (" + value.Label() + ")"
	}
	return value.String()
}

// Describe is a message's name with its main fields.
func Describe(m Message) string {
	if m.Layout == nil {
		return "the connection's close"
	}
	text := m.Name()
	for value := range m.Layout.Values(m.Data) {
		if value.Entry < 0 && !value.Part && value.Kind != field.Leftover && value.Role&field.Quiet == 0 {
			text += " " + value.Name + "=" + show(value)
		}
	}
	if m.Fault != nil {
		text += " (" + m.Fault.Error() + ")"
	}
	return text
}

// UsualAddress is the address that most messages give for an endpoint. A NAT is
// rare on loopback, so there one message is not enough to outweigh the true address.
func UsualAddress(counts map[netip.AddrPort]int, truth netip.AddrPort) netip.AddrPort {
	best := truth
	most := counts[truth]
	if truth.Addr().IsLoopback() {
		most++
	}
	for address, count := range counts {
		if count > most || count == most && best != truth && address.Compare(best) < 0 {
			best = address
			most = count
		}
	}
	return best
}
