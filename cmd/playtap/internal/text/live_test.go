package text

import (
	"strings"
	"testing"

	"playtap/capture"
)

func TestStatusLineFitsAndLeavesNoTrace(t *testing.T) {
	const counts = "2 packets, 1 session, 7 dropped by the kernel"
	for width, want := range map[int]string{80: "\reth0: " + counts, 50: "\r" + counts, 20: "\r2 packets"} {
		var out strings.Builder
		status := NewStatus(&out, func() (int, int) { return width, 24 }, "eth0")
		status.Count(&capture.Batch{Packets: []capture.Packet{{}, {Dropped: 3}}, Dropped: 4})
		status.Show(1)
		shown := out.String()
		status.Clear()
		wiped := strings.Count(out.String()[len(shown):], " ")
		if columns := len([]rune(strings.TrimPrefix(shown, "\r"))); !strings.HasPrefix(shown, want) || wiped < columns || wiped > max(width-1, 0) {
			t.Errorf("width %d: got %q", width, out.String())
		}
	}
}
