package opencityrules

import (
	"bytes"
	"fmt"
	"regexp"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
)

// message is a frame with the bytes that it came in.
type message struct {
	opencity.Frame
	raw []byte
}

func (m *message) exhibit() check.Exhibit {
	const shown = 40
	text := m.Spelling()
	if len(m.Data) > shown {
		text += fmt.Sprintf(" with %d bytes of data", len(m.Data))
	} else if len(m.Data) > 0 {
		text += fmt.Sprintf(" %q", m.Data)
	}
	return check.Exhibit{Text: text, Bytes: m.raw}
}

// flaw is why some bytes are no frame.
type flaw struct {
	rule *check.Rule
	got  check.Exhibit
}

func flawOf(rule *check.Rule, data []byte, format string, args ...any) *flaw {
	return &flaw{rule, check.Exhibit{Text: fmt.Sprintf(format, args...), Bytes: bytes.Clone(data)}}
}

func decode(data []byte) (*message, *flaw) {
	m := &message{raw: bytes.Clone(data)}
	prefix, err := opencity.ParsePrefix(data)
	switch {
	case err == opencity.ErrNotHeader:
		return nil, badHeader(data)
	case len(data) < opencity.HeaderSize:
		return nil, flawOf(frameLength, data, "%d bytes, which is less than a header", len(data))
	case m.Decode(m.raw) != nil:
		return nil, flawOf(frameLength, data, "%d bytes whose header declares %d of data", len(data), prefix.DataLength)
	}
	return m, nil
}

func badHeader(data []byte) *flaw {
	const dataLengthAt = opencity.PrefixSize - 4
	if len(data) >= opencity.PrefixSize {
		if _, err := opencity.ParsePrefix(append(bytes.Clone(data[:dataLengthAt]), 0, 0, 0, 0)); err == nil {
			return flawOf(frameLength, data, "a data length above %d, in the byte order of the command length", opencity.MaxOversize)
		}
	}
	return flawOf(frameHeader, data, "bytes that are no header")
}

// reader cuts a TCP stream into frames. It keeps the bytes of at most two.
type reader struct {
	dialect  dialect
	splitter opencity.Splitter
	rest     []byte
	last     []byte // the latest frame, and its padding so far
}

// headerLike tells a wrong header from bytes that a wrong length has left over.
var headerLike = regexp.MustCompile(`^[A-Za-z]{3,4}[\x00 ]{12}`)

func (r *reader) read(data []byte, visit func(*message)) *flaw {
	for r.rest = append(r.rest, data...); ; {
		advance, frame, err := r.split()
		switch {
		case err != nil && (r.last == nil || headerLike.Match(r.rest)):
			return badHeader(r.rest)
		case err != nil:
			return flawOf(frameLength, append(r.last, r.rest...), "a frame of %d bytes by its header, and then no header", len(r.last))
		case advance == 0:
			return nil
		case frame == nil:
			r.last = append(r.last, r.rest[:advance]...)
		default:
			m, flaw := r.dialect.decode(frame)
			if flaw != nil {
				return flaw
			}
			r.last = append(r.last[:0], frame...)
			visit(m)
		}
		r.rest = r.rest[advance:]
	}
}

func (r *reader) split() (advance int, frame []byte, err error) {
	if !r.dialect.wide {
		return r.splitter.Split(r.rest)
	} else if len(r.rest) < wideSize {
		return 0, nil, nil
	}
	return wideSize, r.rest[:wideSize], nil
}

func (r *reader) padded() bool {
	padded, _ := r.splitter.Padded()
	return padded
}

// unfinished is the flaw of a stream that ends here, if it has one.
func (r *reader) unfinished() *flaw {
	if r.padded() && len(r.last) < opencity.PaddedSize {
		return flawOf(frameLength, r.last, "%d bytes: more than the header declares, and fewer than a padded frame", len(r.last))
	} else if len(r.rest) > 0 {
		return flawOf(frameLength, r.rest, "the first %d bytes of a frame, and no more", len(r.rest))
	}
	return nil
}
