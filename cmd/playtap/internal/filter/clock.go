package filter

import (
	"strings"
	"time"

	"playtap/dissector"
)

const (
	day = 24 * time.Hour
	// instantLayout is the reports' own, with tshark's nanoseconds.
	instantLayout = "2006-01-02 15:04:05.000000000 UTC"
)

var (
	// The last of the dates is Wireshark's. A fraction may follow any seconds.
	instantLayouts = []string{"2006-01-02 15:04:05", "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02", "Jan 2, 2006 15:04:05"}
	clockLayouts   = []string{"15:04:05", "15:04"}
	zoneLayouts    = []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07", " MST"}
)

func clockFields() []*Field {
	epoch := func(k kind) reader {
		return func(s Subject, i int) (Value, bool) {
			return signed(k, s.Start+int64(s.At.Time)), i == 0 && !s.At.Untimed
		}
	}
	delta := func(s Subject, i int) (Value, bool) {
		return signed(seconds, int64(s.Delta)), i == 0 && s.Delta != dissector.NoDelta
	}
	return []*Field{
		{Name: "frame.time", Description: "The date and time, in UTC unless a zone is given", kinds: instant, computed: epoch(instant)},
		{Name: "frame.time_epoch", Description: "Since 1970 began, in UTC", kinds: seconds, computed: epoch(seconds)},
		{Name: "frame.time_delta", Description: "Since the capture's previous packet, of any kind", kinds: seconds, computed: delta},
	}
}

// parseInstant reads a date with or without a time, or else a time of day.
func parseInstant(literal string) (Value, bool) {
	if t, ok := parseTime(literal, instantLayouts); ok {
		return signed(instant, t.UnixNano()), time.Unix(0, t.UnixNano()).Equal(t) // not before 1678 or after 2262
	}
	t, ok := parseTime(literal, clockLayouts)
	hour, minute, second := t.Clock()
	_, offset := t.Zone()
	wall := time.Date(1970, time.January, 1, hour, minute, second, t.Nanosecond(), time.UTC)
	v := signed(timeOfDay, wall.UnixNano())
	v.zoneMinutes = int16(offset / 60)
	return v, ok
}

// parseTime gives a time in a fixed zone, which is UTC unless the literal has one.
func parseTime(literal string, layouts []string) (time.Time, bool) {
	for _, layout := range layouts {
		for _, zone := range zoneLayouts {
			t, err := time.Parse(layout+zone, literal)
			if err != nil {
				continue
			}
			if zone != " MST" || t.Location() == time.UTC {
				return t, true
			}
			// Of other abbreviations only this machine's own, which sniff prints, have a known
			// offset. It is how far the same reading in UTC lies from the instant.
			wall, err := time.Parse(layout, literal[:strings.LastIndexByte(literal, ' ')])
			return t.In(time.FixedZone("", int(wall.Sub(t).Seconds()))), err == nil && t.Location() == time.Local
		}
	}
	return time.Time{}, false
}

// onClockOf is an instant's time of day, in the zone of another time of day.
func (v *Value) onClockOf(other *Value) Value {
	sinceMidnight := (time.Duration(v.low)%day + time.Duration(other.zoneMinutes)*time.Minute) % day
	return signed(timeOfDay, int64((sinceMidnight+day)%day))
}
