package capture

import (
	"io"
	"math"
)

// Writer writes pcapng with nanosecond times. gopacket's writer cannot write
// packet comments, drop counts or link types above 255.
//
// Each packet is one Write, so wrap a file in a bufio.Writer.
type Writer struct {
	out        io.Writer
	interfaces map[writerInterface]uint32
	last       writerInterface
	dropped    []uint64 // so far, by interface
	block      []byte
	notes      *Notes

	// Only for a merge.
	vantages []Vantage
	seal     seal
	journey  []byte
}

type writerInterface struct {
	index   uint32
	link    LinkType
	untimed bool
}

// NewWriter writes the section header.
func NewWriter(out io.Writer) (*Writer, error) {
	return new(Notes).NewWriter(out, nil)
}

func newWriter(out io.Writer) *Writer {
	return &Writer{out: out, notes: new(Notes), interfaces: map[writerInterface]uint32{}, last: writerInterface{link: LinkEthernet}}
}

func (w *Writer) section() []byte {
	body := le.AppendUint32(w.begin(blockSection), byteOrderMagic)
	body = le.AppendUint32(body, 1)              // version 1.0
	body = le.AppendUint64(body, math.MaxUint64) // length unknown
	return w.notes.section.appendTo(body)
}

// WritePacket writes p with comments that Wireshark shows beside it.
func (w *Writer) WritePacket(p *Packet, comments ...string) error {
	if w.vantages != nil && !p.Journey.fits(w.vantages, int(p.Interface)) {
		return errJourney
	}
	index, err := w.Describe(p)
	if err != nil {
		return err
	}
	ticks := uint64(max(p.Time, 0))
	body := le.AppendUint32(w.begin(blockPacket), index)
	body = le.AppendUint32(body, uint32(ticks>>32))
	body = le.AppendUint32(body, uint32(ticks))
	body = le.AppendUint32(body, uint32(len(p.Data)))
	body = le.AppendUint32(body, max(p.Length, uint32(len(p.Data))))
	body = pad(append(body, p.Data...))
	bare := len(body)
	if w.vantages != nil {
		body = w.appendSealed(body, p)
	}
	if w.notes.selected.options != nil {
		body = w.notes.appendSelected(body)
	}
	for _, comment := range comments {
		body = appendOption(body, optionComment, []byte(comment[:min(len(comment), math.MaxUint16)]))
	}
	if p.Dropped > 0 {
		w.dropped[index] += uint64(p.Dropped)
		body = appendOption(body, optionDropCount, le.AppendUint64(nil, uint64(p.Dropped)))
	}
	if len(body) > bare {
		body = appendOption(body, 0, nil)
	}
	return w.end(body)
}

// Describe writes the description of p's interface if it is new, and returns
// its index. WritePacket does this itself; calling it first for every interface
// lets a reader know from the first packet on that there are several.
func (w *Writer) Describe(p *Packet) (uint32, error) {
	key := writerInterface{p.Interface, p.Link, p.Time == NoTime}
	index, known := w.interfaces[key]
	if w.last = key; known {
		return index, nil
	}
	index = uint32(len(w.interfaces))
	w.interfaces[key], w.dropped = index, append(w.dropped, 0)
	body := le.AppendUint32(w.begin(blockInterface), uint32(p.Link))
	body = le.AppendUint32(body, 0) // no snap length
	body = w.appendPart(body, p.Interface)
	if w.vantages == nil {
		body = w.notes.interfaces[p.Interface].appendTo(body)
	}
	body = appendOption(body, optionResolution, []byte{9})
	if key.untimed {
		// Only simple packet blocks lack a time, and they cannot carry comments.
		// A second before 1970 reads back as no time.
		body = appendOption(body, optionTimeOffset, le.AppendUint64(nil, math.MaxUint64))
	}
	return index, w.end(appendOption(body, 0, nil))
}

func (w *Writer) begin(kind uint32) []byte {
	return le.AppendUint32(le.AppendUint32(w.block[:0], kind), 0)
}

func (w *Writer) end(block []byte) error {
	size := uint32(len(block) + 4)
	le.PutUint32(block[4:], size)
	w.block = le.AppendUint32(block, size)
	_, err := w.out.Write(w.block)
	return err
}

func appendOption(body []byte, code uint16, value []byte) []byte {
	body = le.AppendUint16(le.AppendUint16(body, code), uint16(len(value)))
	return pad(append(body, value...))
}

func pad(body []byte) []byte { return append(body, make([]byte, padded(len(body))-len(body))...) }
