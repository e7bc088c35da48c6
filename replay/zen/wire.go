package zen

import (
	"errors"
	"fmt"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
)

// cooperatingByte follows the version in the CNT of a client that is no visitor.
const cooperatingByte = 1

// maxWord is the size of a header's command field.
const maxWord = 16

// reader cuts what arrives on one path into frames. It keeps at most one frame's
// bytes, which opencity.MaxOversize bounds.
type reader struct {
	splitter opencity.Splitter
	rest     []byte
}

// stream calls visit with each frame that data completes, until it returns false.
func (r *reader) stream(data []byte, visit func(*opencity.Frame) bool) error {
	var frame opencity.Frame
	for data = r.after(data); ; {
		advance, whole, err := r.splitter.Split(data)
		if err != nil || advance == 0 {
			r.rest = append(r.rest[:0], data...)
			return err
		}
		if data = data[advance:]; whole != nil {
			if err := frame.Decode(whole); err != nil || !visit(&frame) {
				return err
			}
		}
	}
}

// legacy is stream for the legacy format.
func (r *reader) legacy(data []byte, visit func(opencity.Command) bool) {
	var frame opencity.LegacyFrame
	for data = r.after(data); frame.Decode(data) == nil; data = data[opencity.LegacySize:] {
		if !visit(frame.Command()) {
			return
		}
	}
	r.rest = append(r.rest[:0], data...)
}

// after puts data behind the bytes that were left over.
func (r *reader) after(data []byte) []byte {
	if len(r.rest) == 0 {
		return data
	}
	r.rest = append(r.rest, data...)
	return r.rest
}

// checkFrame refuses only what cannot be encoded, or read back as a frame.
func checkFrame(legacy bool, frame *opencity.Frame) error {
	switch {
	case legacy && (frame.Command > opencity.MSG || len(frame.Data) > 0):
		return fmt.Errorf("the legacy protocol has no data, and no command beyond MSG: %w", errors.ErrUnsupported)
	case len(frame.Data) > opencity.MaxOversize:
		return fmt.Errorf("a frame holds at most %d bytes, not %d", opencity.MaxOversize, len(frame.Data))
	}
	prefix, err := opencity.ParsePrefix(frame.Append(nil))
	if err != nil || len(frame.Word) > maxWord {
		return fmt.Errorf("a command is 1 to %d capital letters, not %q", maxWord, frame.Word)
	}
	frame.Command = prefix.Command // Word has the last word
	return nil
}

// startsDocumented reports whether data starts with a header of the documented format.
func startsDocumented(data []byte) bool {
	prefix, err := opencity.ParsePrefix(data)
	return err == nil && prefix.Command != opencity.Unknown
}

func legacyFrame(command opencity.Command) []byte {
	frame := opencity.NewLegacyFrame(command)
	return frame.Append(nil)
}

// textOf reads a reason or a description, which a C program may end with NUL.
func textOf(frame *opencity.Frame) string { return string(field.BeforeNUL(frame.Data)) }

// fit is as much of text as a frame holds.
func fit(text string) []byte { return []byte(text[:min(len(text), opencity.MaxData)]) }
