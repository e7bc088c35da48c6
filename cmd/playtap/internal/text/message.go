package text

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/internal/safe"
)

// Detail says what to show of a message beyond its summary.
type Detail struct{ Fields, Bytes bool }

// Messages writes messages as text or JSON. It remembers the text of recent
// endpoints, so it is not safe for concurrent use.
type Messages struct {
	Detail
	endpoints [1 << 10]endpointText
	captures  []captureText
}

type endpointText struct {
	capture.Endpoint
	text []byte
}

func (w *Messages) endpoint(e *capture.Endpoint) []byte {
	hash := (binary.LittleEndian.Uint64(e.IP[8:]) ^ uint64(e.Port)) * 0x9e3779b97f4a7c15 // Fibonacci hashing
	slot := &w.endpoints[hash>>(64-10)]
	if slot.text == nil || slot.Endpoint != *e {
		slot.Endpoint, slot.text = *e, AppendEndpoint(slot.text[:0], *e)
	}
	return slot.text
}

// AppendText appends a message's line, and the details under it.
func (w *Messages) AppendText(out []byte, m *dissector.Message) []byte {
	out = appendPadded(out, m.At.Packet, 6)
	out = append(AppendTime(append(out, ' '), m.At, 3), ' ')
	out = append(append(out, w.endpoint(&m.Flow.Src)...), " > "...)
	out = append(append(out, w.endpoint(&m.Flow.Dst)...), ' ')
	out = AppendSummary(append(out, m.Layout.Name...), m)
	out = append(w.appendJourney(out, m), '\n')
	if w.Fields {
		for value := range m.Layout.Values(m.Data) {
			if !value.Part || value.Number != 0 {
				out = append(AppendField(append(out, "    "...), m, value), '\n')
			}
		}
	}
	if w.Bytes {
		out = appendHexDump(out, m)
	}
	if w.Fields || w.Bytes {
		out = append(out, '\n')
	}
	return out
}

func appendPadded(out []byte, n int64, width int) []byte {
	for limit := int64(10); width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			out = append(out, ' ')
		}
	}
	return strconv.AppendInt(out, n, 10)
}

// AppendTime appends seconds since the first packet, to the microsecond, with the
// whole seconds padded to width.
func AppendTime(out []byte, at capture.Moment, width int) []byte {
	if at.Untimed {
		return fmt.Appendf(out, "%*s", width+7, "-")
	}
	if at.Time < 0 {
		return fmt.Appendf(out, "%*.6f", width+7, at.Time.Seconds())
	}
	out = appendPadded(out, int64(at.Time/time.Second), width)
	point := len(out)
	out = strconv.AppendInt(out, 1e6+(at.Time%time.Second).Microseconds(), 10)
	out[point] = '.'
	return out
}

// AppendEndpoint appends an address and port.
func AppendEndpoint(out []byte, e capture.Endpoint) []byte { return e.AddrPort().AppendTo(out) }

// AppendSummary appends a message's main fields, each after a space.
func AppendSummary(out []byte, m *dissector.Message) []byte {
	if m.Peer() {
		out = strconv.AppendInt(append(out, ' '), int64(m.From), 10)
		out = strconv.AppendInt(append(out, '>'), int64(m.To), 10)
	}
	brief := briefOf(m)
	for value := range brief.Values(m.Data) {
		switch {
		case value.Name == "":
		case value.Kind == field.Bytes && m.Layout.Malformed:
			out = appendBytes(append(out, value.Name...), value.Raw)
		case value.Kind == field.Bytes:
			out = append(strconv.AppendInt(append(out, value.Name...), int64(len(value.Raw)), 10), 'B')
		default:
			out = appendValue(append(out, value.Name...), &value)
		}
	}
	if rest := len(m.Data) - brief.headerSize; brief.entrySize > 0 && rest >= m.Layout.Entry[0].Size {
		out = strconv.AppendInt(append(out, " entries="...), int64(rest/brief.entrySize), 10)
	}
	if m.Layout.Malformed && m.Layout.Decoded() {
		out = append(out, " [malformed]"...)
	}
	if m.Skipped > 0 {
		out = append(strconv.AppendInt(append(out, " [missing rounds: "...), int64(m.Skipped), 10), ']')
	}
	if m.Request != 0 {
		out = strconv.AppendInt(append(out, " [answers "...), m.Request, 10)
		out = append(appendMilliseconds(append(out, " after "...), m.Elapsed), " ms]"...)
	}
	return out
}

// appendMilliseconds rounds to one decimal.
func appendMilliseconds(out []byte, d time.Duration) []byte {
	const tenth = time.Millisecond / 10
	if d < 0 {
		out = append(out, '-')
	}
	tenths := int64(d.Abs().Round(tenth) / tenth)
	return append(strconv.AppendInt(out, tenths/10, 10), '.', '0'+byte(tenths%10))
}

// brief is a layout cut down to what a summary shows, which is quicker to walk.
// Its names are as they print, and what it does not show has none.
type brief struct {
	field.Layout
	headerSize, entrySize int // if it has entries
}

var briefs sync.Map // by *field.Layout

func briefOf(m *dissector.Message) *brief {
	whole := m.Layout
	if known, ok := briefs.Load(whole); ok {
		return known.(*brief)
	}
	unrecognised := games.ClassOf(m).Is(games.Unrecognised)
	b, shown := &brief{Layout: field.Layout{LittleEndian: whole.LittleEndian}}, 0
	for i, spec := range whole.Fields {
		b.headerSize += spec.Size
		// An unknown message's first field is all that names it.
		hidden := spec.Kind == field.Leftover || spec.Role&field.Quiet != 0 && (i > 0 || !unrecognised)
		switch last := len(b.Fields) - 1; {
		case !hidden:
			spec.Name = " " + spec.Name + "="
			b.Fields = append(b.Fields, spec)
			shown = len(b.Fields)
		case spec.Role&field.Length != 0:
			spec.Name = ""
			b.Fields = append(b.Fields, spec)
		case last >= 0 && b.Fields[last].Kind == field.Leftover && spec.Size > 0 && b.Fields[last].Size > 0:
			b.Fields[last].Size += spec.Size
		default:
			b.Fields = append(b.Fields, field.Spec{Size: spec.Size, Kind: field.Leftover})
		}
	}
	for _, spec := range whole.Entry {
		b.entrySize += spec.Size
	}
	b.Fields = b.Fields[:shown]
	briefs.Store(whole, b)
	return b
}

// AppendField appends a field's full name and its value.
func AppendField(out []byte, m *dissector.Message, value field.Value) []byte {
	if value.Part {
		out = append(out, "  "...)
	}
	out = append(append(append(append(out, m.Layout.Prefix...), '.'), value.Name...), ": "...)
	switch {
	case value.Kind == field.Leftover:
		// It may hold scraps of the sender's memory, which are nobody's business.
		return fmt.Appendf(out, "%d unused bytes", len(value.Raw))
	case value.Kind == field.Bytes:
		return appendBytes(out, value.Raw)
	case value.Entry >= 0 && value.Spec == &m.Layout.Entry[0]:
		return fmt.Appendf(appendValue(out, &value), " (frame %d)", m.Frame+int64(value.Entry))
	}
	return appendValue(out, &value)
}

// appendBytes shows as much in hexadecimal as fits a line.
func appendBytes(out, raw []byte) []byte {
	if len(raw) > 24 {
		return fmt.Appendf(out, "%x… (%d bytes)", raw[:20], len(raw))
	}
	return fmt.Appendf(out, "%x", raw)
}

func appendValue(out []byte, value *field.Value) []byte {
	if value.Kind == field.Latin1 || value.Kind == field.UTF8 {
		var buffer [128]byte
		return append(safe.AppendText(append(out, '"'), value.Append(buffer[:0])), '"')
	}
	if out = value.Append(out); value.Enum != nil {
		if label := value.Label(); label != "" {
			out = append(append(append(out, " ("...), label...), ')')
		}
	}
	return out
}

// Printable is the text column of a hex dump. Leftover bytes stay blank in it.
func Printable(m *dissector.Message) []byte {
	shown := make([]byte, len(m.Data))
	for i, b := range m.Data {
		if shown[i] = b; b < ' ' || b > '~' {
			shown[i] = '.'
		}
	}
	for value := range m.Layout.Values(m.Data) {
		used := len(value.Raw)
		if value.Kind == field.Leftover {
			used = 0
		} else if value.Kind == field.Latin1 {
			used = len(field.BeforeNUL(value.Raw))
		}
		for i := value.Offset + used; i < value.Offset+len(value.Raw); i++ {
			shown[i] = '.'
		}
	}
	return shown
}

func appendHexDump(out []byte, m *dissector.Message) []byte {
	shown := Printable(m)
	for at := 0; at < len(m.Data); at += 16 {
		end := min(at+16, len(m.Data))
		out = fmt.Appendf(out, "    %04x  %- 47x  %s\n", at, m.Data[at:end], shown[at:end])
	}
	return out
}
