package input

import "os"

// Spool is a temporary file for bytes that cannot be read again from the input.
type Spool struct {
	*os.File
	linked bool // Windows cannot remove a file that is open
}

// NewSpool makes an empty one. It has no name, so it cannot outlive the process.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "playtap-*")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	return &Spool{File: file, linked: err != nil}, nil
}

// Discard frees the file.
func (s *Spool) Discard() {
	s.Close()
	if s.linked {
		os.Remove(s.Name())
	}
}
