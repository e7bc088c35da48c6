package opencityrules

import (
	"slices"

	"playtap/dissector/opencity"
)

// dialect is a reading of the document.
type dialect struct {
	opencity.Dialect
	// wide addresses have 8 bytes, as a C compiler lays them out. Such a frame is a
	// memory image, so it is always padded.
	wide bool
}

// Compact goes first: on TCP a compact server would answer a padded CNT, and then
// choke on the padding.
var (
	usualDialects = []dialect{
		{},
		{Dialect: opencity.Dialect{LittleEndian: true}},
		{Dialect: opencity.Dialect{Padded: true}},
		{Dialect: opencity.Dialect{LittleEndian: true, Padded: true}},
	}
	allDialects = append(slices.Clip(usualDialects), dialect{usualDialects[3].Dialect, true}, dialect{usualDialects[2].Dialect, true})
)

// Where the two addresses end in a usual header, and what alignment adds to each.
const (
	sourceEnd      = 30
	destinationEnd = 36
	alignment      = 2
	wideSize       = opencity.PaddedSize + 2*alignment
)

// onWire turns a usual frame into this dialect's.
func (d dialect) onWire(frame []byte) []byte {
	if !d.wide {
		return frame
	}
	gap := make([]byte, alignment)
	return slices.Concat(frame[:sourceEnd], gap, frame[sourceEnd:destinationEnd], gap, frame[destinationEnd:])
}

// decode reads one whole frame.
func (d dialect) decode(data []byte) (*message, *flaw) {
	if !d.wide {
		return decode(data)
	} else if len(data) != wideSize {
		return nil, flawOf(frameLength, data, "%d bytes, where a frame with 8-byte addresses has %d", len(data), wideSize)
	}
	m, flaw := decode(slices.Concat(data[:sourceEnd], data[sourceEnd+alignment:destinationEnd+alignment], data[destinationEnd+2*alignment:]))
	if flaw == nil {
		m.raw = slices.Clone(data)
	}
	return m, flaw
}

func (d dialect) String() string {
	order, size := "big-endian", "compact frames"
	if d.LittleEndian {
		order = "little-endian"
	}
	if d.wide {
		size = "padded frames with 8-byte addresses"
	} else if d.Padded {
		size = "padded frames"
	}
	return order + ", " + size
}
