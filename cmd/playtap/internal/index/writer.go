package index

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"playtap/cmd/playtap/internal/input"
	"playtap/dissector"
)

// writer adds messages to the index.
type writer struct {
	file    io.ReaderAt // nil if the input cannot be read again
	history int64       // if not 0, bytes stay in memory, and old chunks go
	spool   spooler

	sealed  []chunk
	size    int64 // of sealed
	tail    chunk
	routes  map[route]uint16 // of tail
	signals []ID
}

func (w *writer) add(m *dissector.Message) {
	// Sixteenths keep the history nearly full when its oldest chunk goes.
	if len(w.tail.records) == chunkMessages || w.history > 0 && w.tail.size() > w.history/16 {
		w.seal()
	}
	key := routeOf(m)
	route, known := w.routes[key]
	if !known {
		route = uint16(len(w.tail.routes))
		w.routes[key], w.tail.routes = route, append(w.tail.routes, key)
	}
	if key.signal {
		w.signals = append(w.signals, w.tail.end())
	}
	w.tail.add(m, route, w.store(m))
}

func (w *writer) store(m *dissector.Message) (position int64) {
	switch {
	case len(m.Data) == 0:
		return 0
	case w.history > 0:
		position, w.tail.data = int64(len(w.tail.data)), append(w.tail.data, m.Data...)
		return ^position
	case w.file != nil && len(m.Spans) == 1 && m.Spans[0].Position >= 0 && int(m.Spans[0].Length) == len(m.Data):
		return m.Spans[0].Position
	}
	return ^w.spool.add(m.Data)
}

func (w *writer) seal() {
	w.sealed, w.size = append(w.sealed, w.tail), w.size+w.tail.size()
	w.tail = chunk{first: w.tail.end(), records: make([]record, 0, len(w.tail.records)), deltas: make([]int32, 0, len(w.tail.records))}
	clear(w.routes)
	for w.history > 0 && w.size > w.history*15/16 && len(w.sealed) > 1 {
		// Readers may hold the old slice, and it must not keep the chunk alive for us.
		w.size, w.sealed = w.size-w.sealed[0].size(), slices.Clone(w.sealed[1:])
	}
	forgotten, _ := slices.BinarySearch(w.signals, w.sealed[0].first)
	w.signals = w.signals[forgotten:]
}

func (w *writer) messages() (*Messages, error) {
	all := &Messages{chunks: append(slices.Clip(w.sealed), w.tail), file: w.file, signals: w.signals}
	err := w.spool.flush()
	if w.spool.file != nil {
		all.spool = w.spool.file
	}
	return all, err
}

// spoolBuffer gathers small messages into few writes.
const spoolBuffer = 256 << 10

// spooler appends messages to a spool, which it makes when the first one comes.
type spooler struct {
	file *input.Spool
	out  *bufio.Writer
	size int64
	err  error
}

func (s *spooler) add(data []byte) (position int64) {
	if s.file == nil && s.err == nil {
		s.open()
	}
	if s.err == nil {
		_, s.err = s.out.Write(data)
	}
	position = s.size
	s.size += int64(len(data))
	return position
}

func (s *spooler) open() {
	s.file, s.err = input.NewSpool()
	if s.err == nil {
		s.out = bufio.NewWriterSize(s.file, spoolBuffer)
	}
}

func (s *spooler) flush() error {
	if s.err == nil && s.out != nil {
		s.err = s.out.Flush()
	}
	if s.err != nil {
		return fmt.Errorf("cannot keep messages in a temporary file (TMPDIR chooses the folder): %w", s.err)
	}
	return nil
}

func (s *spooler) close() {
	if s.file != nil {
		s.file.Discard()
	}
}
