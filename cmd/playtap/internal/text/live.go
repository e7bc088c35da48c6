package text

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"playtap/capture"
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
	case s.Postal != nil && s.Settings != nil && s.Settings.Lag != nil:
		return "play"
	}
	return "start"
}

// LiveSession writes a session's milestone.
func LiveSession(out io.Writer, at time.Time, s *report.Session, style Style) {
	switch milestone := Milestone(s); milestone {
	case "start":
		liveLine(out, at, s.ID, style.Paint(Bold, "start  "), summary.Title(s))
	case "play":
		liveLine(out, at, s.ID, style.Paint(Bold, "play   "), summary.Who(s))
	default:
		liveLine(out, at, s.ID, style.Paint(Bold, "end    "), summary.Who(s)+": "+summary.Facts(s)[0])
		// These sum up the whole match, so they are known only now.
		for i := range s.Findings {
			if code := s.Findings[i].Code; code == report.SequenceLoss || code == report.BandwidthExceeded {
				LiveFinding(out, at, s.ID, &s.Findings[i], style)
			}
		}
	}
}

// LiveFinding writes a finding. session is 0 for one about the capture.
func LiveFinding(out io.Writer, at time.Time, session int, finding *report.Finding, style Style) {
	severity := style.Paint(PaintOf(finding.Severity), fmt.Sprintf("%-7s", finding.Severity))
	liveLine(out, at, session, severity, string(finding.Code)+": "+summary.Sentence(finding))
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

	out      *bufio.Writer
	terminal bool
	device   string
	shownAt  time.Time
	visible  bool
}

// NewStatus returns a status that only counts unless out is a terminal.
func NewStatus(out io.Writer, terminal bool, device string) *Status {
	return &Status{out: bufio.NewWriter(out), terminal: terminal, device: device}
}

// Count adds a batch.
func (s *Status) Count(batch *capture.Batch) {
	s.Packets, s.Dropped = s.Packets+int64(len(batch.Packets)), s.Dropped+batch.Dropped
	for i := range batch.Packets {
		s.Dropped += int64(batch.Packets[i].Dropped)
	}
}

func (s *Status) String() string {
	return fmt.Sprintf("%s: %s, %s, %s dropped by the kernel", s.device,
		prose.Count(s.Packets, "packet"), prose.Count(s.Sessions, "session"), prose.Number(s.Dropped))
}

// Show draws the line, a few times a second at most.
func (s *Status) Show(sessions int) {
	if s.Sessions = sessions; s.terminal && (!s.visible || time.Since(s.shownAt) >= statusInterval) {
		s.shownAt, s.visible = time.Now(), true
		s.out.WriteString("\r" + Clip(safe.Text(s.String()), Width-1))
		s.out.Flush()
	}
}

// Clear takes the line away, to make room for other output.
func (s *Status) Clear() {
	if s.visible {
		s.visible = false
		s.out.WriteString("\r" + strings.Repeat(" ", Width-1) + "\r")
		s.out.Flush()
	}
}
