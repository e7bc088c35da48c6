package text

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

const (
	clockLayout    = "15:04:05.000"
	statusInterval = 250 * time.Millisecond
)

// Milestone says which change a session's snapshot is for: "start", "play" or "end".
func Milestone(s *report.Session) string {
	switch {
	case s.Ended != report.EndOpen:
		return "end"
	case games.Describe(s).Playing():
		return "play"
	}
	return "start"
}

// LiveSession writes a session's milestone.
func LiveSession(out io.Writer, at time.Time, s *report.Session, style Style) {
	d := games.Describe(s)
	switch Milestone(s) {
	case "start":
		liveLine(out, at, s.ID, style.Paint(Bold, "start  "), d.Title())
	case "play":
		liveLine(out, at, s.ID, style.Paint(Bold, "play   "), d.Who())
	default:
		liveLine(out, at, s.ID, style.Paint(Bold, "end    "), d.Who()+": "+summary.Facts(s)[0])
		closing := games.TraitsOf(s).ClosingCodes
		for i := range s.Findings {
			if slices.Contains(closing, s.Findings[i].Code) {
				LiveFinding(out, at, s.ID, &s.Findings[i], style)
			}
		}
	}
}

// LiveFinding writes a finding. session is 0 for one about the capture.
func LiveFinding(out io.Writer, at time.Time, session int, finding *report.Finding, style Style) {
	severity := style.Paint(PaintOf(finding.Severity), fmt.Sprintf("%-7s", finding.Severity))
	liveLine(out, at, session, severity, strings.TrimSpace(string(finding.Code)+": "+summary.Sentence(finding)+" "+summary.Advice(finding)))
}

// liveLine is one line however long, so that a log can be searched.
func liveLine(out io.Writer, at time.Time, session int, label, text string) {
	number := "-"
	if session != 0 {
		number = fmt.Sprint("#", session)
	}
	fmt.Fprintf(out, "%s %-4s %s %s\n", at.Format(clockLayout), number, label, safe.Text(text))
}

// Status is the line that a live capture keeps up to date on a terminal.
type Status struct {
	Packets, Dropped int64
	Sessions         int

	out     io.Writer
	width   int
	device  string
	shownAt time.Time
	shown   int // columns
}

// NewStatus returns a status for a terminal of that width. With 0 it only counts.
func NewStatus(out io.Writer, width int, device string) *Status {
	return &Status{out: out, width: width, device: safe.Text(device)}
}

// Count adds a batch.
func (s *Status) Count(batch *capture.Batch) {
	s.Packets, s.Dropped = s.Packets+int64(len(batch.Packets)), s.Dropped+batch.TotalDropped()
}

func (s *Status) String() string { return s.device + ": " + s.counts() }

func (s *Status) counts() string {
	return fmt.Sprintf("%s, %s, %s dropped by the kernel", prose.Count(s.Packets, "packet"), prose.Count(s.Sessions, "session"), prose.Number(s.Dropped))
}

// Show draws the line, a few times a second at most.
func (s *Status) Show(sessions int) {
	if s.Sessions = sessions; s.width == 0 || s.shown > 0 && time.Since(s.shownAt) < statusInterval {
		return
	}
	// A line that wraps cannot be drawn over, and the terminal may add "^C" to it.
	line, room := s.String(), max(s.width-len("^C")-1, 1)
	if len(line) > room {
		line = Clip(s.counts(), room)
	}
	fmt.Fprintf(s.out, "\r%-*s", s.shown, line)
	s.shownAt, s.shown = time.Now(), min(max(s.shown, len(line)), room)
}

// Clear takes the line away, to make room for other output.
func (s *Status) Clear() {
	if s.shown > 0 {
		fmt.Fprintf(s.out, "\r%*s\r", s.shown+len("^C"), "")
		s.shown = 0
	}
}
