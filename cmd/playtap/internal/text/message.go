package text

import (
	"fmt"
	"strconv"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/internal/safe"
)

// Detail says what to show of a message beyond its summary.
type Detail struct{ Fields, Bytes bool }

// AppendMessage appends a message's line, and the details under it.
func AppendMessage(out []byte, m *dissector.Message, detail Detail) []byte {
	out = appendPadded(out, m.At.Packet, 6)
	out = append(AppendTime(append(out, ' '), m.At, 3), ' ')
	out = append(AppendEndpoint(out, m.Flow.Src), " > "...)
	out = append(AppendEndpoint(out, m.Flow.Dst), ' ')
	out = append(AppendSummary(append(out, m.Layout.Name...), m), '\n')
	if detail.Fields {
		for value := range m.Layout.Values(m.Data) {
			if !value.Part || value.Number != 0 {
				out = append(AppendField(append(out, "    "...), m, value), '\n')
			}
		}
	}
	if detail.Bytes {
		out = appendHexDump(out, m)
	}
	if detail.Fields || detail.Bytes {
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
	for value := range m.Layout.Values(m.Data) {
		if value.Entry >= 0 {
			entries := (len(m.Data) - value.Offset) / entrySize(m.Layout)
			out = strconv.AppendInt(append(out, " entries="...), int64(entries), 10)
			break
		}
		if value.Kind == field.Leftover || value.Role&field.Quiet != 0 && (value.Offset > 0 || m.Layout.Name != "UNKNOWN") {
			continue
		}
		out = append(append(append(out, ' '), value.Name...), '=')
		if value.Kind == field.Bytes {
			out = append(strconv.AppendInt(out, int64(len(value.Raw)), 10), 'B')
		} else {
			out = appendValue(out, value)
		}
	}
	if m.Skipped > 0 {
		out = append(strconv.AppendInt(append(out, " [missing rounds: "...), int64(m.Skipped), 10), ']')
	}
	if m.Request != 0 {
		out = strconv.AppendInt(append(out, " [answers "...), m.Request, 10)
		out = append(strconv.AppendFloat(append(out, " after "...), m.Elapsed.Seconds()*1e3, 'f', 1, 64), " ms]"...)
	}
	return out
}

func entrySize(layout *field.Layout) (size int) {
	for i := range layout.Entry {
		size += layout.Entry[i].Size
	}
	return size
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
	case value.Kind == field.Bytes && len(value.Raw) > 24:
		return fmt.Appendf(out, "%x… (%d bytes)", value.Raw[:20], len(value.Raw))
	case value.Entry >= 0 && value.Spec == &m.Layout.Entry[0]:
		return fmt.Appendf(appendValue(out, value), " (frame %d)", m.Frame+int64(value.Entry))
	}
	return appendValue(out, value)
}

func appendValue(out []byte, value field.Value) []byte {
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
