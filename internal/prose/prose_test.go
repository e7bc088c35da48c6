package prose

import (
	"testing"
	"time"
)

func TestPhrases(t *testing.T) {
	for _, test := range [][2]string{
		{Number(999), "999"},
		{Number(1234567), "1,234,567"},
		{Number(-123456), "-123,456"},
		{Count(0, "byte"), "0 bytes"},
		{Count(1, "match"), "1 match"},
		{Count(2000, "match"), "2,000 matches"},
		{Pick(1, "was", "were") + Pick(0, "was", "were"), "waswere"},
		{List(nil), ""},
		{List([]string{"a"}), "a"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Duration(300 * time.Microsecond), "0.3 ms"},
		{Duration(41400 * time.Microsecond), "41 ms"},
		{Seconds(1.549), "1.5 s"},
		{Duration(-200 * time.Second), "-3 min 20 s"},
		{Duration(150 * time.Minute), "2 h 30 min"},
		{Duration(100 * time.Hour), "4 days"},
		{Bytes(512), "512 B"},
		{Bytes(28200), "28.2 kB"},
		{Bytes(999_990), "1.0 MB"},
		{Bytes(5e15), "5000.0 TB"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
