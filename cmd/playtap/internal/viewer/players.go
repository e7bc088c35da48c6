package viewer

import (
	"fmt"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
)

// stalePulse, in seconds, is the age from which a pulse no longer says how play is now.
const stalePulse = 3

// playersNow lays out the table of a match that is being played, as a line of headings
// and one for each player. It is nil for any other session, and for a file.
func (v *viewer) playersNow(s *report.Session, width int) (title string, lines [][]run) {
	if s == nil || !v.arriving() || s.Ended != report.EndOpen {
		return "", nil
	}
	pulses := v.state.Pulses(s.ID)
	if len(pulses) == 0 {
		return "", nil
	}
	last, now := pulses[len(pulses)-1], v.state.Report.Duration
	if last.Capture != nil || now != nil && *now-last.Time-last.Length > stalePulse {
		return "", nil
	}
	table, suspicions := games.PlayersNow(pulses)
	styles := [...]tcell.Style{games.Clear: v.plain, games.Earlier: v.plain, games.Suspect: v.amber, games.AtFault: v.red.Bold(true)}
	for i, line := range text.Table(table, width-3) {
		style := v.faint
		if i > 0 {
			style = styles[suspicions[i-1]]
		}
		lines = append(lines, []run{{2, line, style}})
	}
	return fmt.Sprintf("%s: session %d at %.0f frames/s", table.Title, s.Number, last.FrameRate), lines
}

// drawPlayers shows the match in hand, or else the one last heard of, and returns the rows taken.
func (p *overviewPage) drawPlayers(a area) int {
	s := p.inHand()
	title, lines := p.playersNow(s, a.width)
	if lines == nil {
		s = p.state.Session(p.state.LatestPulsed())
		title, lines = p.playersNow(s, a.width)
	}
	if lines == nil {
		return 0
	}
	// The player to talk to comes first, so the rest can give way to the blame and the findings.
	below := 6
	if len(p.state.Blame) > 0 {
		below = 14
	}
	if room := max(a.height-below-1, 4); len(lines) > room {
		more := fmt.Sprintf("… and %d more, on the session's screen", len(lines)-room+1)
		lines = append(lines[:room-1], []run{{2, more, p.faint}})
	}
	p.heading(a, title, false)
	a.below(1).putLines(lines)
	return 1 + len(lines)
}
