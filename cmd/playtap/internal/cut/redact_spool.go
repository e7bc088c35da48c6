package cut

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
)

// spool is a temporary file of redacted bytes. It keeps its first error.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	err    error
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "playtap-redact-*")
	if err != nil {
		return nil, (&spool{err: err}).failure()
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	_ = os.Remove(file.Name())
	return &spool{file: file, writer: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (s *spool) add(data []byte) (at int64) {
	_, _ = s.writer.Write(data) // flush reports the error
	at, s.size = s.size, s.size+int64(len(data))
	return at
}

func (s *spool) flush() { s.err = cmp.Or(s.err, s.writer.Flush()) }

func (s *spool) read(into []byte, at int64) {
	_, err := s.file.ReadAt(into, at)
	s.err = cmp.Or(s.err, err)
}

func (s *spool) failure() error {
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("redaction needs a temporary file: %v", s.err)
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
