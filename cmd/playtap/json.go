package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"

	"playtap/cmd/playtap/internal/console"
	"playtap/dissector/report"
	"playtap/internal/safe"
)

// writeJSON writes one line, or an indented form for a person at a terminal.
func writeJSON[T any](out *os.File, value T) error {
	encoder := newEncoder(out)
	if console.IsTerminal(out) {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(safeJSON{out})
	encoder.SetEscapeHTML(false)
	return encoder
}

// safeJSON relies on the encoder writing whole documents.
type safeJSON struct{ out io.Writer }

func (s safeJSON) Write(document []byte) (int, error) {
	_, err := s.out.Write(safe.JSON(document))
	return len(document), err
}

const (
	// encodedGCPercent keeps the encoded sessions, which are never garbage, from doubling
	// the heap. It costs a hundredth of the CPU time, and saves a tenth of the memory.
	encodedGCPercent = 60
	// manyEncoded is when that begins. A small capture is done before any collection.
	manyEncoded = 256
)

// earlyEncoder gives the same bytes as writeJSON does for a report, but encodes
// each session on another core as soon as it is over, so that the analyzer can
// forget it.
type earlyEncoder struct {
	queue    chan *report.Session
	worker   sync.WaitGroup
	sessions []encodedSession
	worst    report.Severity
}

type encodedSession struct {
	place *report.Session // only what orders it
	json  []byte          // from the comma after the number on
}

func newEarlyEncoder() *earlyEncoder {
	e := &earlyEncoder{queue: make(chan *report.Session, 1024)}
	e.worker.Go(func() {
		var buffer bytes.Buffer
		encoder := newEncoder(&buffer)
		for session := range e.queue {
			buffer.Reset()
			_ = encoder.Encode(session) // plain data cannot fail
			line := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
			place := &report.Session{ID: session.ID, FirstPacket: session.FirstPacket}
			e.sessions = append(e.sessions, encodedSession{place, bytes.Clone(line[bytes.IndexByte(line, ','):])})
			e.worst = max(e.worst, session.Worst())
			if len(e.sessions) == manyEncoded {
				debug.SetGCPercent(encodedGCPercent)
			}
		}
	})
	return e
}

func (e *earlyEncoder) add(session *report.Session) { e.queue <- session }

func (e *earlyEncoder) stop() {
	close(e.queue)
	e.worker.Wait()
}

// write relies on "sessions" being the report's last key, and "number" a session's
// first. The number is final only now.
func (e *earlyEncoder) write(out io.Writer, r *report.Report) error {
	outline := *r
	outline.Sessions = []*report.Session{}
	var head bytes.Buffer
	if err := newEncoder(&head).Encode(outline); err != nil {
		return err
	}
	const tail = "]}\n"
	w := bufio.NewWriterSize(out, 64<<10)
	w.Write(bytes.TrimSuffix(head.Bytes(), []byte(tail)))
	slices.SortFunc(e.sessions, func(a, b encodedSession) int { return report.CompareSessions(a.place, b.place) })
	for i, session := range e.sessions {
		if i > 0 {
			w.WriteByte(',')
		}
		w.WriteString(`{"number":` + strconv.Itoa(i+1))
		w.Write(session.json)
	}
	w.WriteString(tail)
	return w.Flush()
}
