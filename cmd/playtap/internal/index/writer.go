package index

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"

	"playtap/dissector"
)

// writer adds messages to the index.
type writer struct {
	file    io.ReaderAt // nil if the input cannot be read again
	history int64       // if not 0, bytes stay in memory, and old chunks go
	spool   spool

	sealed []chunk
	size   int64 // of sealed
	tail   chunk
	routes map[route]uint16 // of tail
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
	w.tail.add(m, route, w.store(m))
}

func (w *writer) store(m *dissector.Message) (position int64) {
	switch {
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
	w.tail = chunk{first: w.tail.end(), records: make([]record, 0, len(w.tail.records))}
	clear(w.routes)
	for w.history > 0 && w.size > w.history*15/16 && len(w.sealed) > 1 {
		// Readers may hold the old slice, and it must not keep the chunk alive for us.
		w.size, w.sealed = w.size-w.sealed[0].size(), slices.Clone(w.sealed[1:])
	}
}

func (w *writer) messages() (*Messages, error) {
	all := &Messages{chunks: append(slices.Clip(w.sealed), w.tail), file: w.file}
	err := w.spool.flush()
	if w.spool.file != nil {
		all.spool = w.spool.file
	}
	return all, err
}

// spool is a temporary file for bytes that cannot be read again from the input.
type spool struct {
	file   *os.File
	out    *bufio.Writer
	size   int64
	err    error
	linked bool // Windows cannot remove a file that is open
}

func (s *spool) add(data []byte) (position int64) {
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "playtap-*"); s.err == nil {
			s.linked, s.out = os.Remove(s.file.Name()) != nil, bufio.NewWriterSize(s.file, 256<<10)
		}
	}
	if s.err == nil {
		_, s.err = s.out.Write(data)
	}
	s.size += int64(len(data))
	return s.size - int64(len(data))
}

func (s *spool) flush() error {
	if s.err == nil && s.out != nil {
		s.err = s.out.Flush()
	}
	if s.err != nil {
		return fmt.Errorf("cannot keep messages in a temporary file (TMPDIR chooses the folder): %w", s.err)
	}
	return nil
}

func (s *spool) close() {
	if s.file == nil {
		return
	}
	if s.file.Close(); s.linked {
		os.Remove(s.file.Name())
	}
}
