// Package prose puts numbers and lists into English.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Number groups the digits of n in threes.
func Number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count is n with a noun in the right number: "1 byte", "2 matches".
func Count[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return Number(n) + " " + noun + "es"
	}
	return Number(n) + " " + noun + "s"
}

// Pick chooses between the singular and the plural form of a phrase.
func Pick[N int | int64](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// List joins items as "a, b and c".
func List(items []string) string { return Join(items, "and") }

// Join is List with another word, such as "or", before the last item.
func Join(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

// Duration rounds d to what a reader cares about: "41 ms", "1.5 s", "3 min 20 s".
func Duration(d time.Duration) string {
	switch size := d.Abs(); {
	case size < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	case size < time.Second:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	case size < 2*time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case size < 2*time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, size%time.Minute/time.Second)
	case size < 72*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, size%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// Seconds is Duration for a number of seconds.
func Seconds(seconds float64) string { return Duration(time.Duration(seconds * float64(time.Second))) }

// Bytes is a size in decimal units: "512 B", "28.2 kB".
func Bytes(n float64) string {
	if n < 1000 {
		return fmt.Sprintf("%.0f B", n)
	}
	unit := 0
	for n /= 1000; n >= 999.95 && unit < 3; n /= 1000 {
		unit++
	}
	return fmt.Sprintf("%.1f %cB", n, "kMGT"[unit])
}
