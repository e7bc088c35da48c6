package text

import (
	"fmt"
	"io"
	"strings"
	"time"

	"playtap/capture"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

const (
	statusInterval = 250 * time.Millisecond
	// eventRows of the terminal are left for the latest events. With 24 in all, the
	// board still has room for 16 players.
	eventRows = 4
)

// Status is what a live capture keeps up to date at the foot of a terminal.
type Status struct {
	Packets, Dropped int64
	Sessions         int
	// Board is drawn above the counts, unless it is nil. It needs cursor movement.
	Board *Board

	out     io.Writer
	size    func() (width, height int)
	device  string
	shownAt time.Time
	shown   int // columns of the last line
	above   int // lines before it
}

// NewStatus returns a status for a terminal of that size. With a nil size it only counts.
func NewStatus(out io.Writer, size func() (width, height int), device string) *Status {
	return &Status{out: out, size: size, device: safe.Text(device)}
}

// Count adds a batch.
func (s *Status) Count(batch *capture.Batch) {
	s.Packets, s.Dropped = s.Packets+int64(len(batch.Packets)), s.Dropped+batch.TotalDropped()
}

func (s *Status) String() string { return s.device + ": " + s.counts() }

func (s *Status) counts() string {
	return fmt.Sprintf("%s, %s, %s dropped by the kernel", prose.Count(s.Packets, "packet"), prose.Count(s.Sessions, "session"), prose.Number(s.Dropped))
}

// Show draws it, a few times a second at most.
func (s *Status) Show(sessions int) {
	if s.Sessions = sessions; s.size == nil || s.shown > 0 && time.Since(s.shownAt) < statusInterval {
		return
	}
	// A line that wraps cannot be drawn over, and the terminal may add "^C" to it.
	width, height := s.size()
	line, room := s.String(), max(width-len("^C")-1, 1)
	if len(line) > room {
		line = Clip(s.counts(), room)
	}
	var board []string
	if s.Board != nil {
		board = s.Board.Lines(room, height-eventRows-2, time.Now())
	}
	if len(board) > 0 {
		board = append([]string{""}, board...)
	}
	// One write that draws over the old lines does not flicker.
	var screen strings.Builder
	screen.WriteString("\r" + s.toTop())
	for _, row := range board {
		screen.WriteString(row + eraseLine + "\n")
	}
	fmt.Fprintf(&screen, "%-*s", min(s.shown, room), line)
	if s.above > 0 {
		screen.WriteString(eraseBelow)
	}
	fmt.Fprint(s.out, screen.String())
	s.shownAt, s.shown, s.above = time.Now(), min(max(s.shown, len(line)), room), len(board)
}

// Clear takes it away, to make room for other output.
func (s *Status) Clear() {
	switch {
	case s.above > 0:
		fmt.Fprint(s.out, "\r"+s.toTop()+eraseBelow)
	case s.shown > 0:
		fmt.Fprintf(s.out, "\r%*s\r", s.shown+len("^C"), "")
	}
	s.shown, s.above = 0, 0
}

const (
	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
)

// toTop moves the cursor from the last line to the first.
func (s *Status) toTop() string {
	if s.above == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA", s.above)
}
