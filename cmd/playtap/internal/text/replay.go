package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"playtap/internal/prose"
	"playtap/internal/safe"
	"playtap/replay"
)

// shownDifferences is how many differences follow the first.
const shownDifferences = 4

// Replay writes the verdicts for one capture. brief sums up those that match in
// one line.
func Replay(out io.Writer, r *replay.Result, style Style, brief bool) error {
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	against := map[string]string{"virtual": "the built-in server on a virtual clock", "sockets": "the built-in server on loopback"}[r.Against]
	p.paragraph(0, Bold, r.File+", against "+cmp.Or(against, r.Against))
	matches := slices.DeleteFunc(slices.Clone(r.Sessions), func(s *replay.Session) bool { return s.Verdict != replay.Match })
	if brief = brief && len(matches) > 1 || len(matches) > maxSessions; brief {
		p.verdict(replay.Match, prose.Count(len(matches), "session")+", "+compared(matches...))
	}
	for _, s := range r.Sessions {
		switch name := fmt.Sprintf("session %d, %s", s.Number, sessionName(s)); {
		case s.Verdict == replay.Skipped:
			p.verdict(s.Verdict, name+": "+s.Reason)
		case s.Verdict == replay.Diverged:
			p.verdict(s.Verdict, name)
			for _, line := range Divergence(s) {
				text := strings.TrimLeft(line, " ")
				p.paragraph(4+len(line)-len(text), Plain, text)
			}
		case !brief:
			p.verdict(s.Verdict, name+": "+compared(s))
		}
	}
	if len(r.Sessions) == 0 {
		p.paragraph(2, Plain, "It holds no OpenCity or POSTAL session.")
	}
	for _, remark := range remarks(r.Sessions...) {
		p.paragraph(2, Faint, remark)
	}
	if l := r.Lateness; l != nil {
		p.paragraph(2, Faint, fmt.Sprintf("Pace: %s were %.2f ms late on average, %.2f ms at most and %.2f ms at the end.", prose.Count(l.Steps, "step"), l.MeanMS, l.MaxMS, l.LastMS))
	}
	return p.Flush()
}

func (p *page) verdict(verdict replay.Verdict, text string) {
	const indent = 12
	paint := map[replay.Verdict]Paint{replay.Match: Green, replay.Diverged: Red, replay.Skipped: Yellow}[verdict]
	label := p.Paint(paint, fmt.Sprintf("  %-*s", indent-2, verdict))
	for _, line := range Wrap(safe.Text(text), Width-indent) {
		p.WriteString(label + line + "\n")
		label = strings.Repeat(" ", indent)
	}
}

func sessionName(s *replay.Session) string {
	switch {
	case s.Client != "":
		return string(s.Protocol) + " client " + s.Client
	case s.HostName != "":
		return `POSTAL match "` + s.HostName + `"`
	}
	return "POSTAL match"
}

func compared(sessions ...*replay.Session) string {
	answers, frames := 0, int64(0)
	for _, s := range sessions {
		answers, frames = answers+s.Compared, frames+s.Frames
	}
	if frames > 0 {
		return prose.Count(answers, "answer") + " and " + prose.Count(frames, "frame")
	}
	return prose.Count(answers, "answer")
}

// Divergence describes the first difference in full, and the next few in a line each.
func Divergence(s *replay.Session) []string {
	first := s.Differences[0]
	lines := []string{fmt.Sprintf("Packet %d, %s to %s: ", first.Packet, first.Message, first.To)}
	switch first.Kind {
	case replay.Extra:
		lines[0] = fmt.Sprintf("After packet %d: an extra %s to %s", first.Packet, first.Message, first.To)
	case replay.Different:
		lines[0] += first.Field + " differs"
	default:
		lines[0] += string(first.Kind)
	}
	lines = append(lines, "  want "+first.Want, "  got  "+first.Got)
	if len(s.Exchange) > 0 {
		lines = append(lines, "The exchange up to there:")
	}
	for _, line := range s.Exchange {
		lines = append(lines, "  "+line)
	}
	rest := s.Differences[1:]
	for _, d := range rest[:min(len(rest), shownDifferences)] {
		lines = append(lines, "Also "+d.String())
	}
	if more := len(rest) - shownDifferences; more > 0 {
		lines = append(lines, "And "+prose.Count(more, "more difference")+".")
	}
	return lines
}

// remarks says what the verdicts rest on.
func remarks(sessions ...*replay.Session) (lines []string) {
	for _, kind := range []struct {
		label string
		items func(*replay.Session) []string
	}{
		{"Taken from the recording", func(s *replay.Session) []string { return s.Taken }},
		{"Stand-ins", func(s *replay.Session) []string { return s.StandIns }},
		{"Known bugs of the game", func(s *replay.Session) []string { return s.KnownBugs }},
		{"Not checked", func(s *replay.Session) []string { return s.Unchecked }},
	} {
		var items []string
		for _, s := range sessions {
			for _, item := range kind.items(s) {
				if len(items) < 2*maxRows && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
		}
		if len(items) > 0 {
			lines = append(lines, kind.label+": "+strings.Join(items, "; ")+".")
		}
	}
	return lines
}

// Outcome is what became of one capture. Result is nil if it could not be replayed.
type Outcome struct {
	File   string
	Result *replay.Result
	Err    error
}

// Totals count files, and sessions by verdict.
type Totals struct{ Files, Failed, Matched, Diverged, Skipped, Compared int }

// Tally sums up outcomes.
func Tally(outcomes []Outcome) (t Totals) {
	for _, outcome := range outcomes {
		if t.Files++; outcome.Err != nil {
			t.Failed++
		}
		if r := outcome.Result; r != nil {
			t.Matched, t.Diverged, t.Skipped = t.Matched+r.Count(replay.Match), t.Diverged+r.Count(replay.Diverged), t.Skipped+r.Count(replay.Skipped)
			for _, s := range r.Sessions {
				t.Compared += s.Compared
			}
		}
	}
	return t
}

// Line is the summary that ends a replay.
func (t Totals) Line(style Style) string {
	line := fmt.Sprintf("%d matched, %d diverged, %d skipped; %s compared", t.Matched, t.Diverged, t.Skipped, prose.Count(t.Compared, "answer"))
	if t.Files > 1 {
		line += " in " + prose.Count(t.Files, "file")
	}
	if t.Failed > 0 {
		line += fmt.Sprintf(" (%d not finished)", t.Failed)
	}
	if t.Diverged > 0 || t.Failed > 0 || t.Matched == 0 {
		return style.Paint(Red, line+".")
	}
	return style.Paint(Green, line+".")
}
