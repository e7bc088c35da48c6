package describe

import (
	"fmt"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Unknown stands for what the capture cannot show.
const Unknown = "-"

// Optional formats a value that may be Unknown.
func Optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return Unknown
	}
	return format(*value)
}

// Time is a time in the capture, to the millisecond.
func Time(seconds *report.Seconds) string {
	return Optional(seconds, func(s report.Seconds) string { return fmt.Sprintf("%.3f", s) })
}

// Milliseconds is a duration that may be Unknown.
func Milliseconds(ms *float64) string {
	return Optional(ms, func(ms float64) string { return prose.Seconds(ms / 1e3) })
}

// WholeMilliseconds is a duration that is known.
func WholeMilliseconds(ms int) string { return prose.Seconds(float64(ms) / 1e3) }

// Rate is a number of bytes a second that may be Unknown.
func Rate(bytesPerSecond *float64) string {
	return Optional(bytesPerSecond, func(n float64) string { return prose.Bytes(n) + "/s" })
}

// Worst is the severity of a session's worst finding, or "ok".
func Worst(s *report.Session) string {
	if s.Worst() == 0 {
		return "ok"
	}
	return s.Worst().String()
}

// Status says what became of a transfer. One that the capture's end cut off is not
// called short, since the rest may have come.
func Status(t *report.Transfer) string {
	if t.Unfinished && t.Status != report.Complete {
		return "unfinished"
	}
	return string(t.Status)
}
