package index

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	leastRead = 4 << 10
	mostRead  = 256 << 10
)

var (
	errChanged = errors.New("the capture file has changed since it was read")
	errGone    = errors.New("the history no longer holds it")
)

// Reader reads messages back. It is for one goroutine, and each message is valid
// until the next. A message has no Spans, and of At only the packet and the time.
type Reader struct {
	messages    *Messages
	message     dissector.Message
	journey     capture.Journey
	file, spool window
	zeros       []byte

	chunk  *chunk
	record *record
}

// Reader returns a new Reader.
func (ms *Messages) Reader() *Reader {
	return &Reader{messages: ms, file: window{source: ms.file}, spool: window{source: ms.spool}}
}

// Scan yields the messages in scope from an ID on. Their Data has the right length,
// but holds zeros until [Reader.LoadData] is called.
func (r *Reader) Scan(scope Scope, from ID) iter.Seq2[ID, *dissector.Message] {
	return func(yield func(ID, *dissector.Message) bool) {
		for c, i := range r.messages.records(scope, from, nil) {
			if r.visit(c, i); !yield(c.first+ID(i), &r.message) {
				return
			}
		}
	}
}

func (r *Reader) visit(c *chunk, i int) {
	r.chunk, r.record = c, &c.records[i]
	length := c.fill(i, &r.message)
	r.message.Journey = c.journeys.read(i, &r.journey)
	if length > len(r.zeros) {
		r.zeros = make([]byte, 2*length)
	}
	r.message.Data = r.zeros[:length]
}

// LoadData reads the bytes of the latest message. If that fails, it has none.
func (r *Reader) LoadData() (err error) {
	m, position := &r.message, r.record.position
	switch {
	case len(m.Data) == 0:
	case position >= 0:
		m.Data, err = r.file.read(position, len(m.Data))
	case r.chunk.data != nil:
		m.Data = r.chunk.data[^position:][:len(m.Data)]
	default:
		m.Data, err = r.spool.read(^position, len(m.Data))
	}
	return err
}

// Read returns one message, which must lie between First and End. With an error,
// only its Data is missing.
func (r *Reader) Read(id ID) (*dissector.Message, error) {
	c := &r.messages.chunks[r.messages.chunkOf(id)]
	r.visit(c, int(id-c.first))
	return &r.message, r.LoadData()
}

// CopyMap writes the bytes that a transfer delivered, and fails unless they are
// the ones that the analysis saw.
func (r *Reader) CopyMap(out io.Writer, session int, transfer report.Transfer) error {
	hash := sha256.New()
	left := transfer.Received
	asked := false
	for _, m := range r.Scan(Session(session), r.messages.AtPacket(Session(session), transfer.Packet)) {
		class := games.ClassOf(m)
		if !asked {
			asked = m.At.Packet == transfer.Packet && class.Is(games.MapRequest)
		} else if left <= 0 {
			break
		} else if class.Is(games.MapPiece) && m.FromServer != transfer.Upload {
			if err := r.LoadData(); err != nil {
				return err
			}
			data, _ := m.Layout.Find(m.Data, "data")
			if _, err := out.Write(data.Raw); err != nil {
				return err
			}
			hash.Write(data.Raw)
			left -= int64(len(data.Raw))
		}
	}
	switch {
	case !asked:
		return errGone
	case left != 0, transfer.SHA256 != "" && transfer.SHA256 != hex.EncodeToString(hash.Sum(nil)):
		return errChanged
	}
	return nil
}

// window reads ahead, and further while the reads keep to their order.
type window struct {
	source io.ReaderAt
	start  int64
	data   []byte
}

func (w *window) read(position int64, length int) ([]byte, error) {
	end := w.start + int64(len(w.data))
	if position >= w.start && position+int64(length) <= end {
		return w.data[position-w.start:][:length], nil
	}
	if w.source == nil {
		return nil, errors.New("the message could not be kept")
	}
	size := leastRead
	if position >= w.start && position < end+leastRead {
		size = min(2*len(w.data), mostRead)
	}
	if size = max(size, length, leastRead); size > cap(w.data) {
		w.data = make([]byte, size)
	}
	n, err := w.source.ReadAt(w.data[:size], position)
	switch w.start, w.data = position, w.data[:n]; {
	case n >= length:
		return w.data[:length], nil
	case err == io.EOF:
		return nil, errChanged
	}
	return nil, fmt.Errorf("cannot read the message again: %w", err)
}
