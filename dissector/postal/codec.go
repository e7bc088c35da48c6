package postal

import (
	"net/netip"

	"playtap/dissector/field"
)

type codecMode uint8

const (
	decoding codecMode = iota
	encoding
	describing
)

// codec is handed each field of a control message in turn, and reads it, writes
// it or notes its description.
type codec struct {
	mode     codecMode
	data     []byte // what is left to read, or what has been written
	specs    []field.Spec
	lastText string // reused when it comes again, as SETUP_GAME's does
}

func (c *codec) take(size int) []byte {
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~int16 | ~int32](c *codec, value *T, spec field.Spec) {
	switch c.mode {
	case decoding:
		var n uint32
		for _, b := range c.take(spec.Size) {
			n = n<<8 | uint32(b)
		}
		*value = T(n)
	case encoding:
		for shift := 8 * (spec.Size - 1); shift >= 0; shift -= 8 {
			c.data = append(c.data, byte(uint32(*value)>>shift))
		}
	case describing:
		c.specs = append(c.specs, spec)
	}
}

func signed(c *codec, value *int16, name string, role field.Role) {
	number(c, value, field.Spec{Name: name, Size: 2, Kind: field.Int, Role: role})
}

func (c *codec) text(value *string, name string, maxLength int, role field.Role) {
	switch c.mode {
	case decoding:
		var buffer [2 * (MaxChat + 1)]byte
		if text := field.AppendLatin1(buffer[:0], c.take(maxLength+1)); string(text) == c.lastText {
			*value = c.lastText
		} else {
			*value = string(text)
		}
	case encoding:
		c.data = appendText(c.data, *value, maxLength+1)
	case describing:
		c.specs = append(c.specs, field.Spec{Name: name, Size: maxLength + 1, Kind: field.Latin1, Role: role})
	}
}

func (c *codec) rest(value *[]byte, spec field.Spec) {
	switch c.mode {
	case decoding:
		*value = c.take(len(c.data))
	case encoding:
		c.data = append(c.data, *value...)
	case describing:
		c.specs = append(c.specs, spec)
	}
}

// address handles the game's wrapped sockaddr_in.
func (c *codec) address(value *netip.AddrPort) {
	transport, length, family, port := int32(1), int32(16), uint16(2), value.Port()
	var ip, padding uint32
	if address := value.Addr().Unmap(); address.Is4() {
		ip = be.Uint32(address.AsSlice())
	}
	number(c, &transport, field.Spec{Name: "transport", Size: 4, Kind: field.Int, Role: field.Quiet})
	number(c, &length, field.Spec{Name: "addr_len", Size: 4, Kind: field.Int, Role: field.Quiet})
	number(c, &family, field.Spec{Name: "family", Size: 2, Role: field.Quiet})
	number(c, &port, field.Spec{Name: "port", Size: 2})
	number(c, &ip, field.Spec{Name: "ip", Size: 4, Kind: field.IPv4})
	number(c, &padding, field.Spec{Name: "padding", Size: 8, Kind: field.Leftover})
	if c.mode == decoding {
		*value = netip.AddrPortFrom(netip.AddrFrom4([4]byte{byte(ip >> 24), byte(ip >> 16), byte(ip >> 8), byte(ip)}), port)
	}
}

var (
	controlLayouts [Rand + 1]field.Layout
	controlSizes   [Rand + 1]int
	invalidLayout  = field.Layout{Prefix: prefix, Name: "UNKNOWN", Malformed: true, Fields: []field.Spec{
		{Name: "type", Size: 1},
		{Name: "bytes", Size: field.Rest, Kind: field.Bytes, Role: field.Personal},
	}}
)

func init() {
	for kind := Login; kind <= Rand; kind++ {
		c, message := codec{mode: describing}, Control{Type: kind}
		message.fields(&c)
		controlLayouts[kind] = field.Layout{Prefix: prefix, Name: typeNames[kind], Fields: c.specs}
		for _, spec := range c.specs {
			controlSizes[kind] += spec.Size
		}
	}
}
