package field

import "slices"

// UndecodedName is the name of bytes that are no message of their protocol.
const UndecodedName = "MALFORMED"

// Undecoded returns a layout for bytes that are no message: what header holds of a
// message's usual start, and then the rest as the field "bytes". Layouts are told apart
// by their address, so a game makes each once.
func Undecoded(prefix string, header ...Spec) *Layout {
	fields := append(slices.Clone(header), Spec{Name: "bytes", Size: Rest, Kind: Bytes, Role: Personal})
	return &Layout{Prefix: prefix, Name: UndecodedName, Fields: fields, Malformed: true}
}

// Decoded reports whether the layout is that of a message, sound or not. If not, its
// fields are guesses, and nothing may be kept or sent on their word.
func (l *Layout) Decoded() bool { return l.Name != UndecodedName }
