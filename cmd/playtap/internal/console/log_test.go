package console

import (
	"bufio"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestAnUnreadLogHoldsNobodyUpAndCountsWhatItLeavesOut(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	handler := NewLog(writer)
	const events = 3 * maxWaiting
	for range events {
		slog.New(handler).Warn("dropped", "client", "10.0.0.2:7", "text", "a\nb", "halt_frame", 3, "error", false, "reason", "\x1b[2J")
	}
	if handler.Flush() {
		t.Error("Flush claims that the lines were written")
	}
	line := regexp.MustCompile(`^\d\d:\d\d:\d\d\.\d{3}  warning: 10.0.0.2:7 dropped \(text "a\\nb", halt frame 3\): \\x1b\[2J$`)
	lines, written := bufio.NewScanner(reader), 0
	for lines.Scan() && line.MatchString(lines.Text()) {
		written++
	}
	if want := "playtap: " + strconv.Itoa(events-written) + " events left out"; !strings.HasPrefix(strings.ReplaceAll(lines.Text(), ",", ""), want) {
		t.Errorf("after %d lines: %q, want %q", written, lines.Text(), want)
	}
	if !handler.Flush() {
		t.Error("Flush fails though all is read")
	}
}
