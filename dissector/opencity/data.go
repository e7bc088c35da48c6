package opencity

import (
	"fmt"
	"strconv"
	"strings"

	"playtap/dissector/field"
)

// Version is a.b.c as CNT carries it: a<<16 | b<<8 | c.
type Version uint32

// ProtocolVersion is the version of the document.
const ProtocolVersion Version = 4

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v>>16, v>>8&0xff, v&0xff) }

// ParseVersion reads "a.b.c".
func ParseVersion(text string) (Version, error) {
	var version Version
	parts := strings.Split(text, ".")
	for _, part := range parts {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || len(parts) != 3 {
			return 0, fmt.Errorf("%q is not a version such as 0.0.4", text)
		}
		version = version<<8 | Version(n)
	}
	return version, nil
}

// Version is the version that a CNT announces.
func (f *Frame) Version() (Version, bool) {
	if f.Command != CNT || len(f.Data) < 4 {
		return 0, false
	}
	return Version(f.Dialect.order().Uint32(f.Data)), true
}

// Sizes returns the map sizes that an ACK's data can mean. The document allows
// an integer or decimal text, and four digits are both; the text comes first.
func (f *Frame) Sizes() []int64 {
	var sizes []int64
	if text := field.BeforeNUL(f.Data); len(text) > 0 && len(text) <= 10 && (len(f.Data) != 4 || len(text) == 4) {
		if n, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			sizes = append(sizes, int64(n))
		}
	}
	if len(f.Data) == 4 {
		sizes = append(sizes, int64(f.Dialect.order().Uint32(f.Data)))
	}
	return sizes
}

// Uint32 encodes a version or a map size as data.
func (d Dialect) Uint32(n uint32) []byte { return d.order().AppendUint32(nil, n) }
