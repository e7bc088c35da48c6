// Package safe makes captured text harmless where it is shown.
package safe

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Text replaces control characters, direction overrides and invalid bytes with
// visible escapes, so that text cannot steer a terminal.
func Text(text string) string {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return string(AppendText(nil, []byte(text)))
		}
	}
	return text
}

// AppendText is Text for a buffer.
func AppendText(out, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case size == 1 && (r < ' ' || r > '~'):
			out = fmt.Appendf(out, `\x%02x`, text[0])
		case size > 1 && steers(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

func steers(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff
}

// steeringLeads holds the first UTF-8 byte of everything above '~' that steers.
var steeringLeads = []byte{0x7f, 0xc2, 0xd8, 0xe2, 0xef}

// JSON escapes what encoding/json lets through but a terminal obeys: DEL, the
// C1 controls and direction overrides. The document keeps its meaning.
func JSON(document []byte) []byte {
	if !slices.ContainsFunc(steeringLeads, func(lead byte) bool { return bytes.IndexByte(document, lead) >= 0 }) {
		return document
	}
	out := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r > '~' && steers(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
