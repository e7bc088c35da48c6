package capture

import "bytes"

const (
	// maxNoted ends a batch that has no packet yet, so that a file of nothing but
	// notes does not fill the memory.
	maxNoted = 4 << 20
	noteSize = 48 // beyond its options, roughly
)

// note is a pcapng block that says more than a [Packet] holds.
type note struct {
	block   uint32
	index   uint32 // of the interface that it describes
	place   int    // in the batch, of the packet that it is on or comes before
	order   byteOrder
	options []byte
}

// noteBlock copies the options, since the buffer is reused until a packet comes.
func (f *pcapngFile) noteBlock(b *Batch, block uint32, index int, options []byte) {
	b.notes = append(b.notes, note{block, uint32(index), len(b.Packets), f.order, bytes.Clone(options)})
	b.noted += noteSize + len(options)
}

type optionKind uint8

const (
	unknownOption optionKind = iota // may depend on the byte order, or on other blocks
	derivedOption                   // a Writer gives its own, or it is untrue of a part of the file
	bytesOption
	numberOption // one integer, in the section's byte order
)

// dumpcapComment is on the statistics that close each of Wireshark's captures.
const dumpcapComment = "Counters provided by dumpcap"

var optionKinds = map[uint32]map[uint16]optionKind{
	blockSection: {
		2: bytesOption, 3: bytesOption, 4: bytesOption, // hardware, system, application
		optionMerge: derivedOption, optionVantage: derivedOption,
	},
	blockInterface: {
		optionName: bytesOption, optionDescription: bytesOption,
		4: bytesOption, 5: bytesOption, 6: bytesOption, 7: bytesOption, // addresses
		8: numberOption, 16: numberOption, 17: numberOption, // speeds
		10: numberOption, 18: bytesOption, // time zone
		11: bytesOption, 12: bytesOption, 13: bytesOption, 15: bytesOption, // filter, system, FCS length, hardware
		optionResolution: derivedOption, optionTimeOffset: derivedOption,
	},
	blockPacket: {
		2: numberOption, 3: bytesOption, 5: numberOption, 6: numberOption, // flags, hash, ID, queue
		optionDropCount: derivedOption, optionJourney: derivedOption,
	},
}

func kindOfOption(block uint32, code uint16, value []byte) optionKind {
	if block == blockStatistics && (code != optionComment || isStockComment(value)) {
		return derivedOption
	}
	if code == optionComment {
		return bytesOption
	}
	return optionKinds[block][code]
}

func isStockComment(text []byte) bool {
	return string(text) == endComment || string(text) == latelyComment || string(text) == dumpcapComment
}
