package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
)

const (
	// MaxRecord is the largest packet record that a Reader accepts.
	MaxRecord = 16 << 20

	firstReadSize = 32 << 10  // keeps a small file cheap
	readSize      = 256 << 10 // keeps a batch inside the processor's cache
)

// container cuts one file format into records.
type container interface {
	// parse appends the whole records at the start of data to b. It returns the
	// bytes used, and the reason if the next record is damaged. The bytes used
	// exceed len(data) when data starts with a block that can be skipped unread.
	parse(data []byte, offset int64, b *Batch) (used int, damage string)
}

// Reader reads pcap and pcapng, plain or compressed with gzip, zstd or lz4.
// It goes by content and never seeks, so it works on pipes.
type Reader struct {
	input      io.Reader
	format     container
	compressed bool
	release    func() // stops the decompressor

	partial  []byte // the start of a record that the last read cut off
	offset   int64  // of partial[0]
	size     int    // of the next read
	packets  int64
	inputErr error // reported once the bytes before it are used up
	finished bool
}

// NewReader reads the start of input. Its error names what input is instead of
// a capture.
func NewReader(input io.Reader) (*Reader, error) {
	raw := bufio.NewReader(input)
	plain, release, err := decompress(raw)
	if err != nil {
		return nil, err
	}
	format, err := identify(plain)
	if err != nil {
		if release(); err == errHeaderCut && plain != raw {
			err = errors.New("the compressed data is cut short inside its first block, so none of it can be read")
		}
		return nil, err
	}
	r := &Reader{input: plain, format: format, compressed: plain != raw, release: release, size: firstReadSize}
	// A Reader has no Close, and may be dropped before its end.
	runtime.AddCleanup(r, func(release func()) { release() }, release)
	return r, nil
}

// Compressed reports whether packet offsets differ from positions in the input.
func (r *Reader) Compressed() bool { return r.compressed }

// ReadBatch implements [Source]. Damage ends the input but is not an error: it
// comes in the last batch, after every whole packet.
func (r *Reader) ReadBatch(b *Batch) error {
	b.reset()
	if r.finished {
		return io.EOF
	}
	data := append(b.buffer, r.partial...)
	for len(b.Packets) == 0 && !r.finished && b.noted < maxNoted {
		data = r.fill(data)
		b.buffer = data
		used, damage := r.format.parse(data, r.offset, b)
		if used > len(data) && !r.skip(used-len(data)) {
			used, damage = 0, r.endReason()
		}
		r.offset += int64(used)
		rest := data[min(used, len(data)):]
		if damage == "" && r.inputErr != nil && (len(rest) > 0 || r.inputErr != io.EOF) {
			damage = r.endReason()
		}
		if damage != "" {
			if hasTerminalLineEnds(data) {
				damage += ", and every LF near it follows a CR, as after a terminal or a text-mode copy; " + avoidTerminal
			}
			b.Damage = &Damage{Offset: r.offset, Reason: damage}
		}
		r.finished = damage != "" || r.inputErr != nil
		if len(b.Packets) > 0 {
			r.partial = append(r.partial[:0], rest...)
		} else if used > 0 {
			data = append(data[:0], rest...)
		}
	}
	if len(b.Packets) == 0 {
		r.partial = append(r.partial[:0], data...)
	}
	if r.finished {
		r.release()
	}
	r.packets = b.number(r.packets)
	return nil
}

// fill reads once. The buffer grows with the bytes that really arrive, never
// with a length that the file declares.
func (r *Reader) fill(data []byte) []byte {
	if cap(data)-len(data) < r.size/2 {
		data = slices.Grow(data, r.size)
	}
	n, err := r.input.Read(data[len(data):min(cap(data), len(data)+r.size)])
	r.inputErr = err
	if n >= r.size/2 {
		r.size = readSize
	}
	return data[:len(data)+n]
}

func (r *Reader) skip(n int) bool {
	if r.inputErr == nil {
		_, r.inputErr = io.CopyN(io.Discard, r.input, int64(n))
	}
	return r.inputErr == nil
}

func (r *Reader) endReason() string {
	if r.inputErr == io.EOF || errors.Is(r.inputErr, io.ErrUnexpectedEOF) {
		return "it is cut short"
	}
	return r.inputErr.Error()
}

func oversized(size uint32) string {
	return fmt.Sprintf("a record claims %d bytes, and the limit is %d MiB", size, MaxRecord>>20)
}

// byteOrder reads integers without the interface call of binary.ByteOrder,
// which costs more than the read.
type byteOrder bool

const (
	littleEndian byteOrder = false
	bigEndian    byteOrder = true
)

func (o byteOrder) u16(b []byte) uint16 {
	if o == bigEndian {
		return be.Uint16(b)
	}
	return le.Uint16(b)
}

func (o byteOrder) u32(b []byte) uint32 {
	if o == bigEndian {
		return be.Uint32(b)
	}
	return le.Uint32(b)
}

func (o byteOrder) u64(b []byte) uint64 {
	if o == bigEndian {
		return be.Uint64(b)
	}
	return le.Uint64(b)
}
