package cut

import (
	"fmt"
	"net/netip"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
)

// These ranges are set aside for benchmarks and for documentation.
var standIns4, standIns6 = netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("2001:db8::/32")

// aliases replaces each address, name and text by the same stand-in everywhere.
type aliases struct {
	addresses    map[netip.Addr]netip.Addr // zero until it is first replaced
	headers      map[[16]byte][16]byte     // the same, in the form that every packet needs
	last4, last6 netip.Addr
	names        map[string]string // "" until it is first replaced
	lastName     int
	texts        map[string]int
	formats      formats
}

func newAliases() *aliases {
	return &aliases{
		addresses: map[netip.Addr]netip.Addr{}, names: map[string]string{}, texts: map[string]int{},
		headers: map[[16]byte][16]byte{},
		last4:   standIns4.Addr(), last6: standIns6.Addr(),
	}
}

// noteAddress, noteFlow and noteMessage gather the originals first, so that no stand-in is one.
func (a *aliases) noteAddress(address netip.Addr) {
	if standIns4.Contains(address) || standIns6.Contains(address) {
		a.addresses[address] = netip.Addr{}
	}
}

func (a *aliases) noteFlow(flow *capture.Flow) {
	a.noteAddress(flow.Src.AddrPort().Addr())
	a.noteAddress(flow.Dst.AddrPort().Addr())
}

func (a *aliases) noteMessage(m *dissector.Message) {
	f := a.formats.of(m)
	if f.anonymous || !f.layout.Decoded() {
		return
	}
	for value := range f.layout.Values(m.Data) {
		if value.Kind == field.IPv4 {
			a.noteAddress(netip.AddrFrom4([4]byte(value.Raw)))
		}
	}
	f.game.NoteNames(f.layout, m.Data, a)
}

// NoteName implements [games.StandIns], as do KnowsName, Name and Number.
func (a *aliases) NoteName(name string) { a.names[name] = "" }

func (a *aliases) KnowsName(name string) bool {
	_, known := a.names[name]
	return known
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

func (a *aliases) flow(flow capture.Flow) capture.Flow {
	for _, end := range []*capture.Endpoint{&flow.Src, &flow.Dst} {
		standIn, known := a.headers[end.IP]
		if !known {
			standIn = a.address(end.AddrPort().Addr()).As16()
			a.headers[end.IP] = standIn
		}
		end.IP = standIn
	}
	return flow
}

func (a *aliases) Name(original string) string {
	for original != "" && a.names[original] == "" {
		a.lastName++
		alias := fmt.Sprint("Player", a.lastName)
		if !a.KnowsName(alias) {
			a.names[original] = alias
		}
	}
	return a.names[original]
}

func (a *aliases) Number(text string) int {
	if a.texts[text] == 0 {
		a.texts[text] = len(a.texts) + 1
	}
	return a.texts[text]
}

// rewrite returns a message with only the bytes that have a meaning, and stand-ins
// for the personal ones.
func (a *aliases) rewrite(f *format, data []byte) []byte {
	out := make([]byte, len(data))
	for value := range f.layout.Values(data) {
		copy(out[value.Offset:value.Offset+len(value.Raw)], a.replacement(f, value))
	}
	return out
}

func (a *aliases) replacement(f *format, value field.Value) []byte {
	switch value.Kind {
	case field.Leftover:
		return nil
	case field.IPv4:
		return a.address(netip.AddrFrom4([4]byte(value.Raw))).AsSlice()
	}
	return f.game.Redact(f.layout, value, a)
}
