package text

import (
	"encoding/hex"
	"encoding/json"
	"strconv"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/internal/safe"
)

// AppendJSON appends a message as one line of JSON. session is its number, or 0.
func (w *Messages) AppendJSON(out []byte, m *dissector.Message, session int) []byte {
	out = strconv.AppendInt(append(out, `{"packet":`...), m.At.Packet, 10)
	out = appendJSONTime(out, m.At)
	if session != 0 {
		out = appendNumber(out, "session", int64(session))
	}
	out = append(append(out, `,"protocol":"`...), m.Protocol...)
	out = append(append(out, `","transport":"`...), Transport(m)...)
	out = append(append(out, `","source":"`...), w.endpoint(&m.Flow.Src)...)
	out = append(append(out, `","destination":"`...), w.endpoint(&m.Flow.Dst)...)
	out = append(append(append(out, `","message":"`...), m.Layout.Name...), '"')
	out = appendNumber(out, "length", int64(len(m.Data)))
	if m.Layout.Malformed {
		out = append(out, `,"malformed":true`...)
	}
	if m.From != dissector.NoPlayer {
		out = appendNumber(out, "from", int64(m.From))
	}
	if m.To != dissector.NoPlayer {
		out = appendNumber(out, "to", int64(m.To))
	}
	if m.Request != 0 {
		out = appendNumber(out, "request", m.Request)
		out = strconv.AppendFloat(append(out, `,"reply_ms":`...), float64(m.Elapsed.Microseconds())/1e3, 'f', -1, 64)
	}
	out = w.appendJSONJourney(out, m)
	out = appendJSONFields(out, m, w.Fields)
	if w.Bytes {
		out = append(hex.AppendEncode(append(out, `,"bytes":"`...), m.Data), '"')
	}
	return append(out, "}\n"...)
}

// Transport is "tcp" or "udp".
func Transport(m *dissector.Message) string {
	if m.TCP {
		return "tcp"
	}
	return "udp"
}

func appendJSONTime(out []byte, at capture.Moment) []byte {
	out = append(out, `,"time":`...)
	if at.Untimed {
		return append(out, "null"...)
	}
	return AppendTime(out, at, 1)
}

func appendKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(append(append(out, '"'), key...), `":`...)
}

func appendNumber(out []byte, key string, n int64) []byte {
	return strconv.AppendInt(appendKey(out, key), n, 10)
}

func appendJSONFields(out []byte, m *dissector.Message, bits bool) []byte {
	out = append(out, `,"fields":{`...)
	entry := -1
	for value := range m.Layout.Values(m.Data) {
		if value.Kind == field.Leftover || value.Part && (!bits || value.Number == 0) {
			continue
		}
		if value.Entry > entry {
			if entry = value.Entry; entry == 0 {
				out = append(out, `},"entries":[{`...)
			} else {
				out = append(out, `},{`...)
			}
			out = appendNumber(out, "frame", m.Frame+int64(entry))
		}
		switch out = appendKey(out, value.Name); value.Kind {
		case field.Uint, field.Hex:
			out = strconv.AppendUint(out, value.Number, 10)
		case field.Int:
			out = value.Append(out)
		case field.Latin1, field.UTF8:
			quoted, _ := json.Marshal(value.String()) // a string cannot fail
			out = append(out, safe.JSON(quoted)...)
		default:
			out = append(value.Append(append(out, '"')), '"')
		}
	}
	if entry >= 0 {
		return append(out, "}]"...)
	}
	return append(out, '}')
}
