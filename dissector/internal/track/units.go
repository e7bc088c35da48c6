package track

import (
	"math"
	"time"

	"playtap/capture"
	"playtap/dissector/report"
)

// Seconds converts to the report's unit, to the microsecond.
func Seconds(d time.Duration) report.Seconds { return float64(d.Microseconds()) / 1e6 }

// TimeOf is a moment's time in the report, or nil if its packet has none.
func TimeOf(at capture.Moment) *report.Seconds {
	if at.Untimed {
		return nil
	}
	return new(Seconds(at.Time))
}

// Milliseconds converts to the report's unit, to the microsecond.
func Milliseconds(d time.Duration) *float64 { return new(float64(d.Microseconds()) / 1e3) }

// Rate is an amount per second to one decimal, or nil if no time passed.
func Rate(amount int64, over time.Duration) *float64 {
	if over <= 0 {
		return nil
	}
	return new(math.Round(float64(amount)/over.Seconds()*10) / 10)
}
