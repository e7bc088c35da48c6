package games

import (
	"bytes"
	"encoding/binary"

	"playtap/dissector/field"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// POSTAL's control messages have no framing, and a space is RAND's type. So a stream
// that is picked up inside a chat line decodes, and the line comes out as numbers.

const (
	// postalMaxFrame is six days of play. A RAND beyond it starts with a letter.
	postalMaxFrame = 1 << 24
	// postalSizedHeader is INPUT_DATA's type and size.
	postalSizedHeader = 1 + 4
	// postalSelectorBits say which weapon or cheat an input selects.
	postalSelectorBits postal.Input = 31 << 20
	// postalBlankInput has a bit that the game never sets, like the input that it replaces.
	postalBlankInput postal.Input = 1 << 28
)

var (
	postalWidths         = [...]postal.Width{postal.Wide, postal.Narrow}
	postalMagic          = binary.BigEndian.AppendUint32(nil, postal.Magic)
	postalDiscoveryMagic = new(postal.Discovery).Append(nil)
)

func (postalGame) Vet(layout *field.Layout, data []byte, aligned bool) ([]byte, int) {
	switch {
	case len(layout.Entry) > 0:
		return postalVetPeer(data, len(data))
	case layout.Fields[0].Name != "type" || postalBelievable(layout, data, aligned):
		return data, 0
	}
	// What is no more than a type is no text. The rest becomes -1, so that a field that
	// was out of range still is.
	vetted := make([]byte, len(data))
	for value := range layout.Values(data) {
		switch into := vetted[value.Offset:]; {
		case value.Role&field.Personal != 0, value.Kind == field.IPv4:
			copy(into, value.Raw) // these get their stand-ins
		case !value.Kind.Numeric():
		case value.Number <= uint64(postal.Rand), value.Name == "size":
			copy(into, value.Raw)
		default:
			copy(into, bytes.Repeat([]byte{0xff}, len(value.Raw)))
		}
	}
	return vetted, len(data)
}

// postalBelievable reports whether the fields that redaction keeps hold what they should.
func postalBelievable(layout *field.Layout, data []byte, aligned bool) bool {
	var message postal.Control
	if _, err := message.Decode(data); err != nil {
		return aligned
	}
	switch {
	case message.Type == postal.Rand:
		return uint32(message.RandFrame) < postalMaxFrame
	case message.Type == postal.InputData:
		return postalAllInputs(message.Inputs, postal.Wide) || postalAllInputs(message.Inputs, postal.Narrow)
	case aligned:
		return true
	case message.LevelName != "" && message.Level != -1:
		return false
	}
	numbers := make([]byte, len(data))
	for value := range layout.Values(data) {
		if value.Kind.Numeric() && value.Kind != field.IPv4 && (value.Name != "magic" || value.Number != postal.Magic) {
			copy(numbers[value.Offset:], value.Raw)
		}
	}
	return !holdsText(numbers)
}

func postalAllInputs(words []byte, width postal.Width) bool {
	size := int(width) / 8
	for ; len(words) >= size; words = words[size:] {
		if !postalIsInput(width.Read(words)) {
			return false
		}
	}
	return len(words) == 0
}

func postalIsInput(input postal.Input) bool { return input.Plausible() || input == postal.Missing }

// postalVetPeer keeps a peer datagram's header, and the entries that are inputs.
func postalVetPeer(data []byte, size int) (vetted []byte, blanked int) {
	if len(data) == size && (postal.Wide.Plausible(data) || postal.Narrow.Plausible(data)) {
		return data, 0
	}
	// If the length fits no width, nothing says where an entry starts.
	vetted, blanked = make([]byte, len(data)), len(data)-postal.PeerHeaderSize
	copy(vetted, data[:postal.PeerHeaderSize])
	for _, width := range postalWidths {
		if !width.Fits(size) {
			continue
		}
		if entries, lost := postalVetEntries(data, width); lost <= blanked {
			vetted, blanked = entries, lost
		}
	}
	return vetted, blanked
}

func postalVetEntries(data []byte, width postal.Width) (vetted []byte, blanked int) {
	vetted = append(make([]byte, 0, len(data)), data[:postal.PeerHeaderSize]...)
	rest, size := data[postal.PeerHeaderSize:], width.EntrySize()
	for ; len(rest) >= size; rest = rest[size:] {
		if input := width.Read(rest); postalIsInput(input) && !holdsText(rest[:size-1]) {
			vetted = append(vetted, rest[:size]...)
		} else {
			vetted, blanked = append(width.Append(vetted, postalBlankInput|input&postalSelectorBits), 0), blanked+size
		}
	}
	return vetted[:len(data)], blanked + len(rest)
}

// OutlineStream keeps what gives the size of a message whose rest the capture lacks.
func (postalGame) OutlineStream(_ report.Protocol, data []byte, atBoundary bool) ([]byte, int) {
	size, err := postal.ControlSize(data)
	switch {
	case !atBoundary, err == postal.ErrInvalid:
		return nil, 0
	case err == nil && postal.Type(data[0]) == postal.InputData:
		return data[:postalSizedHeader], size
	}
	return data[:postalGreetingSize(data, size)], size
}

// postalGreetingSize is how much of a message that is cut off holds no more than its type
// and, in a login, the magic number and the version. A connection is known by those.
func postalGreetingSize(data []byte, size int) int {
	kind := postal.Type(data[0])
	if kind != postal.Login && kind != postal.LoginAccept {
		return 1
	}
	whole := make([]byte, size)
	known := copy(whole, data)
	magic, _ := kind.Layout().Find(whole, "magic")
	if known <= magic.Offset || !bytes.HasPrefix(postalMagic, data[magic.Offset:min(known, magic.Offset+len(magic.Raw))]) {
		return 1
	}
	return known
}

func (postalGame) OutlineDatagram(data []byte, size int) []byte {
	var header postal.PeerHeader
	switch {
	case bytes.HasPrefix(data, postalDiscoveryMagic):
		return postalDiscoveryMagic
	case header.Decode(data) == nil:
		vetted, _ := postalVetPeer(data, size)
		return vetted
	case len(data) > 0 && data[0] < postal.MaxPlayers:
		return data[:1] // the sender
	}
	return nil
}
