package text

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/safe"
)

const clockLayout = "15:04:05.000"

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
	if finding.State == report.Over {
		severity = style.Paint(Green, "over   ")
	}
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
