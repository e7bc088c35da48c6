package cut

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"playtap/dissector/field"
	"playtap/dissector/postal"
)

// aliases replaces each address, name and text by the same stand-in everywhere.
type aliases struct {
	addresses    map[netip.Addr]netip.Addr // zero until it is first replaced
	last4, last6 netip.Addr
	names        map[string]string // "" until it is first replaced
	lastName     int
	texts        map[string]int
}

func newAliases() aliases {
	return aliases{
		addresses: map[netip.Addr]netip.Addr{}, names: map[string]string{}, texts: map[string]int{},
		// These ranges are set aside for benchmarks and for documentation.
		last4: netip.MustParseAddr("198.18.0.0"), last6: netip.MustParseAddr("2001:db8::"),
	}
}

// noteAddress and noteFields gather the originals first, so that no stand-in is one.
func (a *aliases) noteAddress(address netip.Addr) { a.addresses[address] = netip.Addr{} }

func (a *aliases) noteFields(layout *field.Layout, data []byte) {
	for value := range layout.Values(data) {
		if value.Kind == field.IPv4 {
			a.noteAddress(netip.AddrFrom4([4]byte(value.Raw)))
		} else if value.Name == "name" && layout != postal.Changed.Layout() {
			a.names[string(field.BeforeNUL(value.Raw))] = ""
		}
	}
}

func (a *aliases) address(original netip.Addr) netip.Addr {
	if original.IsUnspecified() || original == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
		return original // these mean everyone
	}
	last := &a.last6
	if original.Is4() {
		last = &a.last4
	}
	for !a.addresses[original].IsValid() {
		*last = last.Next()
		if _, taken := a.addresses[*last]; !taken {
			a.addresses[original] = *last
		}
	}
	return a.addresses[original]
}

func (a *aliases) name(original string) string {
	for original != "" && a.names[original] == "" {
		a.lastName++
		alias := fmt.Sprint("Player", a.lastName)
		if _, taken := a.names[alias]; !taken {
			a.names[original] = alias
		}
	}
	return a.names[original]
}

// garbledName keeps the game's bug in CHANGED, which drops a name's first letter.
func (a *aliases) garbledName(original string) string {
	if _, whole := a.names[original]; !whole {
		for first := range 256 {
			if _, known := a.names[string([]byte{byte(first)})+original]; known {
				return a.name(string([]byte{byte(first)}) + original)[1:]
			}
		}
	}
	return a.name(original)
}

func (a *aliases) number(text string) int {
	if a.texts[text] == 0 {
		a.texts[text] = len(a.texts) + 1
	}
	return a.texts[text]
}

// chat keeps the "[name] " by which a POSTAL line is known to be a player's.
func (a *aliases) chat(original string) string {
	line := fmt.Sprint("redacted ", a.number(original))
	for end := range original {
		if _, known := a.names[original[min(1, end):end]]; known && original[0] == '[' && strings.HasPrefix(original[end:], "] ") {
			return "[" + a.name(original[1:end]) + "] " + line
		}
	}
	if name, _, found := strings.Cut(original, "] "); found && strings.HasPrefix(name, "[") {
		return "[" + a.name(name[1:]) + "] " + line
	}
	return line
}

// sized is a stand-in of the same length, since OpenCity's rules are about lengths.
func (a *aliases) sized(original []byte) []byte {
	text := fmt.Sprint("redacted-", a.number(string(original)))
	if len(original) < len(text) {
		text = fmt.Sprint("x", a.number(string(original)))
	}
	return append([]byte(text), bytes.Repeat([]byte{'.'}, len(original))...)[:len(original)]
}

// rewrite returns a message with only the bytes that have a meaning, and stand-ins
// for the personal ones.
func (a *aliases) rewrite(layout *field.Layout, data []byte) []byte {
	out := make([]byte, len(data))
	for value := range layout.Values(data) {
		copy(out[value.Offset:value.Offset+len(value.Raw)], a.replacement(layout, value))
	}
	return out
}

func (a *aliases) replacement(layout *field.Layout, value field.Value) []byte {
	text := field.BeforeNUL(value.Raw)
	switch {
	case value.Kind == field.Leftover, value.Role&field.Volatile != 0 && slices.Contains([]string{"sender", "team", "length"}, value.Name):
		return nil // the games leave all these unset
	case value.Kind == field.IPv4:
		return a.address(netip.AddrFrom4([4]byte(value.Raw))).AsSlice()
	case value.Kind == field.UTF8 && value.Role&field.Personal != 0:
		return a.sized(value.Raw)
	case value.Name == "name" && layout == postal.Changed.Layout():
		return []byte(a.garbledName(string(text)))
	case value.Name == "name":
		return []byte(a.name(string(text)))
	case value.Name == "host_name":
		return fmt.Append(nil, "Redacted host ", a.number(string(text)))
	case value.Kind == field.Latin1 && value.Role&field.Personal != 0:
		return []byte(a.chat(string(text)))
	case value.Kind == field.Latin1:
		return text
	case value.Name == "data" && layout.Name == "CNT":
		return value.Raw[:min(len(value.Raw), 5)] // the version and the mode
	case value.Name == "data" && layout.Name != "DAT":
		return nil // unspecified, so it may be anything
	}
	return value.Raw
}
