package opencity

// Splitter finds the frames in one direction of a TCP stream, and learns from
// them whether they are padded. The zero value is ready to use.
type Splitter struct {
	padded, known bool
	// maybePadding is how many bytes follow the last frame if it was padded.
	// It is set only while that is not known.
	maybePadding int
	padding      int // bytes still to skip
}

// Padded reports whether frames are padded, and whether the stream has shown it.
func (s *Splitter) Padded() (padded, known bool) { return s.padded, s.known }

// Resync forgets the position after lost bytes, but not the dialect.
func (s *Splitter) Resync() { s.maybePadding, s.padding = 0, 0 }

// Split returns how many bytes to drop from the start of data, and the frame
// among them, if any. It returns 0 when it needs more bytes, and ErrNotHeader
// when data does not start with a frame.
//
// Until the framing is known, a frame is returned as soon as its data is there,
// since a compact sender will send nothing more before it has an answer.
func (s *Splitter) Split(data []byte) (advance int, frame []byte, err error) {
	if s.maybePadding > 0 {
		_, err := ParsePrefix(data)
		if err == ErrShort {
			// A few bytes of padding can look like the start of a header.
			return 0, nil, nil
		}
		if s.padded, s.known = err != nil && !startsWithCommand(data), true; s.padded {
			s.padding = s.maybePadding
		}
		s.maybePadding = 0
	}
	if s.padding > 0 {
		advance = min(s.padding, len(data))
		s.padding -= advance
		return advance, nil, nil
	}
	prefix, err := ParsePrefix(data)
	if err == ErrShort {
		return 0, nil, nil
	} else if err != nil {
		return 0, nil, err
	}
	size := Dialect{Padded: s.padded}.FrameSize(prefix.DataLength)
	if len(data) < size {
		return 0, nil, nil
	}
	if !s.known && size < PaddedSize {
		if _, err := ParsePrefix(data[size:]); err == ErrNotHeader && len(data) >= PaddedSize && !startsWithCommand(data[size:]) {
			s.padded, s.known, size = true, true, PaddedSize
		} else {
			s.maybePadding = PaddedSize - size
		}
	}
	return size, data[:size], nil
}

// Search returns the offset of the first header with a listed command in data.
// If there is none, it returns the offset from which more bytes could make one.
func Search(data []byte) (offset int, found bool) {
	for ; offset+PrefixSize <= len(data); offset++ {
		// The command length rules out nearly everything with two comparisons.
		if length := data[offset+commandSize] | data[offset+commandSize+3]; length != 3 && length != 4 {
			continue
		}
		if prefix, err := ParsePrefix(data[offset:]); err == nil && prefix.Command != Unknown {
			return offset, true
		}
	}
	return offset, false
}
