package field

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"strconv"
	"unicode/utf8"
)

// Value is one field of one message.
type Value struct {
	*Spec
	Raw    []byte // the field's bytes, within the message
	Number uint64 // for numeric kinds; an Int is sign-extended
	Offset int    // of Raw in the message
	Entry  int    // which repetition it belongs to, or -1
	Part   bool   // it is some bits of the field before it
}

// Label is the name of the value, or "" if it has none.
func (v Value) Label() string {
	if v.Enum == nil {
		return ""
	}
	return v.Enum[v.Number]
}

// String is the value as text. Captured text is not escaped.
func (v Value) String() string { return string(v.Append(nil)) }

// Append appends what String returns.
func (v Value) Append(out []byte) []byte {
	switch v.Kind {
	case Uint:
		return strconv.AppendUint(out, v.Number, 10)
	case Int:
		return strconv.AppendInt(out, int64(v.Number), 10)
	case Hex:
		return strconv.AppendUint(append(out, "0x"...), v.Number, 16)
	case Version:
		out = append(strconv.AppendUint(out, v.Number>>16, 10), '.')
		out = append(strconv.AppendUint(out, v.Number>>8&0xff, 10), '.')
		return strconv.AppendUint(out, v.Number&0xff, 10)
	case IPv4:
		return netip.AddrFrom4([4]byte(v.Raw)).AppendTo(out)
	case Latin1:
		return AppendLatin1(out, v.Raw)
	case UTF8:
		return append(out, BeforeNUL(v.Raw)...)
	}
	return hex.AppendEncode(out, v.Raw)
}

// BeforeNUL is the text of a field that ends at its first NUL.
func BeforeNUL(raw []byte) []byte {
	text, _, _ := bytes.Cut(raw, []byte{0})
	return text
}

// AppendLatin1 appends a NUL-terminated Latin-1 field as UTF-8.
func AppendLatin1(out, raw []byte) []byte {
	for _, b := range BeforeNUL(raw) {
		out = utf8.AppendRune(out, rune(b))
	}
	return out
}
