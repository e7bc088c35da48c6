package opencitytrack

import (
	"playtap/dissector/internal/engine"
	"playtap/dissector/opencity"
)

// legacyHeaderSize is how many bytes it takes to tell a legacy frame.
const legacyHeaderSize = 8

// framesVerdict wants a whole frame, and after it nothing but more frames.
func framesVerdict(h engine.Head) engine.Verdict {
	data := h.Data
	if !h.Exact {
		offset, found := opencity.Search(data[:min(len(data), 2*opencity.PaddedSize)])
		if !found && len(data) >= 2*opencity.PaddedSize {
			return engine.No
		} else if !found {
			return engine.Maybe
		}
		data = data[offset:]
	}
	prefix, err := opencity.ParsePrefix(data)
	switch {
	case err == opencity.ErrShort:
		return engine.Maybe
	case err != nil:
		return engine.No
	case h.Sliced > 0 && prefix.Command != opencity.Unknown:
		return engine.Yes
	}
	var splitter opencity.Splitter
	for frames := 0; frames < 2; {
		advance, frame, err := splitter.Split(data)
		switch {
		case err != nil && !(h.Exact && prefix.Command == opencity.CNT):
			return engine.No
		case advance == 0 && frames == 0:
			return engine.Maybe
		case advance == 0:
			return engine.Yes
		case frame != nil:
			frames++
		}
		data = data[advance:]
	}
	return engine.Yes
}

// legacyVerdict wants a whole frame. An NCK's header says little, but a close follows it.
func legacyVerdict(h engine.Head) engine.Verdict {
	command, plausible := opencity.SniffLegacy(h.Data)
	size := len(h.Data) + h.Sliced
	switch {
	case len(h.Data) < legacyHeaderSize && h.Data[0] <= byte(opencity.NCK):
		return engine.Maybe
	case !plausible || command != opencity.ACK && command != opencity.DNT && command != opencity.NCK:
		return engine.No
	case size < opencity.LegacySize, command == opencity.NCK && size == opencity.LegacySize && !h.Closed:
		return engine.Maybe
	case command == opencity.NCK && (size > opencity.LegacySize || !h.Exact), size%opencity.LegacySize != 0 && !followsLegacy(h):
		return engine.No
	}
	return engine.Yes
}

func followsLegacy(h engine.Head) bool {
	rest := h.Data[min(len(h.Data), opencity.LegacySize):]
	_, plausible := opencity.SniffLegacy(rest)
	return plausible || len(rest) < legacyHeaderSize
}
