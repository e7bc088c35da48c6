package filter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"playtap/dissector/field"
)

// kind says which values can be compared. As a Field's kinds, several combine with |.
type kind uint16

const (
	integer kind = 1 << iota
	seconds
	instant
	timeOfDay // only as a literal, to compare an instant with
	version
	ipv4
	ipv6
	text
	octets
	named // nothing but a label
)

// textRoom holds any label, and any Latin-1 field as UTF-8.
const textRoom = 160

// Value is one occurrence of a field in a message.
type Value struct {
	kind        kind
	latin1      bool  // raw needs converting
	showLabel   bool  // it prints as its label
	hexDigits   uint8 // to print an integer with, or 0 for decimal
	zoneMinutes int16 // east of UTC, for a time of day
	// Numbers and addresses order as this pair does. For a number, high is 0 if
	// it is negative and 1 if not, so that signed and unsigned ones compare.
	high, low uint64
	raw       []byte
	label     string
}

func unsigned(k kind, n uint64) Value { return Value{kind: k, high: 1, low: n} }
func signed(k kind, n int64) Value    { return Value{kind: k, high: uint64(n>>63 + 1), low: uint64(n)} }
func labelled(label string) Value     { return Value{kind: named, label: label, showLabel: true} }

// address takes IPv4 in its IPv6-mapped form.
func address(ip [16]byte) Value {
	v := Value{kind: ipv6, high: binary.BigEndian.Uint64(ip[:]), low: binary.BigEndian.Uint64(ip[8:])}
	if v.high == 0 && v.low>>32 == 0xffff {
		v.kind = ipv4
	}
	return v
}

var kindOf = [...]kind{
	field.Uint: integer, field.Int: integer, field.Hex: integer, field.Version: version, field.IPv4: ipv4,
	field.Latin1: text, field.UTF8: text, field.Bytes: octets, field.Leftover: octets,
}

func decodedValue(from *field.Value) Value {
	v := Value{kind: kindOf[from.Kind], high: 1, low: from.Number, label: from.Label()}
	switch from.Kind {
	case field.Int:
		v.high = signed(integer, int64(from.Number)).high
	case field.Hex:
		v.hexDigits = uint8(2 * len(from.Raw))
	case field.IPv4:
		v.high, v.low = 0, 0xffff<<32|from.Number
	case field.Latin1, field.UTF8:
		v.raw = field.BeforeNUL(from.Raw)
		v.latin1 = from.Kind == field.Latin1 && slices.ContainsFunc(v.raw, func(b byte) bool { return b >= utf8.RuneSelf })
	case field.Bytes, field.Leftover:
		v.raw = from.Raw
	}
	return v
}

// content is the value's text or bytes, or else its label. It may use buffer.
func (v *Value) content(buffer []byte) []byte {
	switch {
	case v.latin1:
		return field.AppendLatin1(buffer, v.raw)
	case v.raw == nil && v.kind != octets:
		return append(buffer, v.label...)
	}
	return v.raw
}

// compare orders two values of one kind.
func (v *Value) compare(other *Value) int {
	if v.kind < text {
		return cmp.Or(cmp.Compare(v.high, other.high), cmp.Compare(v.low, other.low))
	}
	var mine, theirs [textRoom]byte
	return bytes.Compare(v.content(mine[:0]), other.content(theirs[:0]))
}

// IsText reports whether the value is text, which may come from the capture and
// hold anything.
func (v *Value) IsText() bool { return v.kind == text }

// Append appends the value as tshark's -T fields shows one. Text is not escaped.
func (v *Value) Append(out []byte) []byte {
	if v.showLabel {
		return append(out, v.label...)
	}
	switch v.kind {
	case text:
		var buffer [textRoom]byte
		return append(out, v.content(buffer[:0])...)
	case octets:
		return hex.AppendEncode(out, v.raw)
	case instant:
		return time.Unix(0, int64(v.low)).UTC().AppendFormat(out, instantLayout)
	case version:
		return field.Value{Spec: &versionSpec, Number: v.low}.Append(out)
	case ipv4, ipv6:
		var ip [16]byte
		binary.BigEndian.PutUint64(ip[:], v.high)
		binary.BigEndian.PutUint64(ip[8:], v.low)
		return netip.AddrFrom16(ip).Unmap().AppendTo(out)
	}
	return v.appendNumber(out)
}

var versionSpec = field.Spec{Kind: field.Version}

func (v *Value) appendNumber(out []byte) []byte {
	size := v.low
	if v.high == 0 {
		out, size = append(out, '-'), -size
	}
	switch {
	case v.kind == seconds:
		const second = uint64(time.Second)
		out = strconv.AppendUint(out, size/second, 10)
		point := len(out)
		out = strconv.AppendUint(out, second+size%second, 10)
		out[point] = '.'
		return out
	case v.hexDigits > 0:
		out = append(out, "0x"...)
		for range int(v.hexDigits) - (bits.Len64(size|1)+3)/4 {
			out = append(out, '0')
		}
		return strconv.AppendUint(out, size, 16)
	}
	return strconv.AppendUint(out, size, 10)
}
