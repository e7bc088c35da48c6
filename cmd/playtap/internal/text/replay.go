package text

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/internal/prose"
	"playtap/internal/safe"
	"playtap/replay"
)

const (
	shownRemarks = 16 // of each kind
	// shownRepeats is how many sessions get a line that only repeat an earlier one's
	// causes, or its reason for a skip.
	shownRepeats = 8
)

// Replay writes the verdicts for one capture. brief sums up those that match in
// one line.
func Replay(out io.Writer, r *replay.Result, style Style, brief bool) error {
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	if r.File != "" {
		p.WriteString(p.Paint(Bold, safe.Text(r.File)) + "\n") // whole, so that it can be copied
	}
	matches := slices.DeleteFunc(slices.Clone(r.Sessions), func(s *replay.Session) bool { return s.Verdict != replay.Match })
	if brief = brief && len(matches) > 1 || len(matches) > maxSessions; brief {
		p.verdict(replay.Match, prose.Count(len(matches), "session")+", "+compared(matches...))
	}
	shown := map[string]bool{} // causes
	repeats := map[replay.Verdict]int{}
	reasons := map[string]bool{}
	for _, s := range r.Sessions {
		repeat := s.Verdict == replay.Diverged && len(firstOfEachCause(s.Differences, shown)) == 0
		if s.Verdict == replay.Skipped {
			repeat, reasons[s.Reason] = reasons[s.Reason], true
		}
		if repeat {
			repeats[s.Verdict]++
		}
		switch name := fmt.Sprintf("session %d, %s", s.Number, sessionName(s)); {
		case repeat && repeats[s.Verdict] > shownRepeats:
		case s.Verdict == replay.Skipped:
			p.verdict(s.Verdict, name+": "+s.Reason)
		case repeat:
			p.verdict(s.Verdict, name+", for the causes above")
			p.hanging("First, " + s.Differences[0].String())
		case s.Verdict == replay.Diverged:
			p.verdict(s.Verdict, name)
			for _, line := range Divergence(s) {
				p.hanging(line)
			}
		case !brief:
			p.verdict(s.Verdict, name+": "+compared(s))
		}
	}
	for _, verdict := range []replay.Verdict{replay.Diverged, replay.Skipped} {
		if more := repeats[verdict] - shownRepeats; more > 0 {
			p.verdict(verdict, prose.Count(more, "more session")+", for the reasons above")
		}
	}
	if len(r.Sessions) == 0 {
		p.paragraph(2, Plain, "It holds no "+games.AnyName()+" session.")
	}
	for _, remark := range remarks(r.Sessions...) {
		p.paragraph(2, Faint, remark)
	}
	if i := r.Impaired; i != nil && i.Datagrams == 0 {
		p.paragraph(2, Faint, "Nothing was impaired, since loss and delay apply only to datagrams.")
	} else if i != nil {
		p.paragraph(2, Faint, fmt.Sprintf("Impaired %s with seed %d, and dropped %s.", prose.Count(i.Datagrams, "datagram"), i.Seed, prose.Number(i.Dropped)))
	}
	if l := r.Lateness; l != nil {
		const pace = "Lateness of %s: mean %.2f ms, worst %.2f ms, last %.2f ms."
		p.paragraph(2, Faint, fmt.Sprintf(pace, prose.Count(l.Steps, "step"), l.MeanMS, l.MaxMS, l.LastMS))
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

// hanging writes a line of a divergence. Where it wraps, the rest stays clear of
// the "want", "sent" or "got" that an indented line starts with.
func (p *page) hanging(line string) {
	label := "    "
	if strings.HasPrefix(line, " ") {
		const size = len("  want ")
		label, line = label+line[:size], line[size:]
	}
	for _, part := range Wrap(safe.Text(line), Width-len(label)) {
		p.WriteString(label + part + "\n")
		label = strings.Repeat(" ", len(label))
	}
}

func sessionName(s *replay.Session) string {
	return games.ReplayTitle(s.Protocol, s.Client, s.HostName)
}

func compared(sessions ...*replay.Session) string {
	answers, frames := 0, int64(0)
	for _, s := range sessions {
		answers, frames = answers+s.Compared, frames+s.Frames
	}
	if frames > 0 {
		return prose.Count(answers, "answer") + ", " + prose.Count(frames, "frame")
	}
	return prose.Count(answers, "answer")
}

// Divergence describes the first difference in full, and the first of each other cause in a line.
func Divergence(s *replay.Session) []string {
	first := s.Differences[0]
	lines := []string{fmt.Sprintf("Packet %d, %s to %s: ", first.Packet, first.Message, first.To)}
	switch first.Kind {
	case replay.Extra:
		lines[0] = fmt.Sprintf("After packet %d: an extra %s to %s", first.Packet, first.Message, first.To)
	case replay.Different:
		if first.Field == "message" {
			lines[0] += "another message came"
		} else {
			lines[0] += first.Field + " differs"
		}
	case replay.Faulty:
		lines[0] = "The answers to " + first.To + " have the finding " + first.Field
	case replay.Missing:
		lines[0] += "missing"
	default:
		lines[0] += "too " + string(first.Kind)
	}
	lines = append(lines, "  want "+first.Want, "  got  "+first.Got)
	if len(s.Exchange) > 0 {
		lines = append(lines, "The exchange up to there:")
	}
	for _, line := range s.Exchange {
		lines = append(lines, "  "+line)
	}
	for _, d := range firstOfEachCause(s.Differences, map[string]bool{})[1:] {
		lines = append(lines, "Also "+d.String())
	}
	return lines
}

// remarks says what the verdicts rest on.
func remarks(sessions ...*replay.Session) (lines []string) {
	clauses := func(items []string) string { return strings.Join(items, "; ") }
	for _, kind := range []struct {
		label string
		join  func([]string) string
		items func(*replay.Session) []string
	}{
		{"Taken from the recording: ", clauses, func(s *replay.Session) []string { return s.Taken }},
		{"Stand-ins played ", prose.List, func(s *replay.Session) []string { return s.StandIns }},
		{"Known bugs of the game: ", clauses, func(s *replay.Session) []string { return s.KnownBugs }},
		{"Not checked: ", clauses, func(s *replay.Session) []string { return s.Unchecked }},
	} {
		var items []string
		seen := map[string]bool{}
		for _, s := range sessions {
			for _, item := range kind.items(s) {
				if !seen[item] {
					items, seen[item] = append(items, item), true
				}
			}
		}
		if more := len(items) - shownRemarks; more > 1 {
			items = append(items[:shownRemarks], prose.Number(more)+" more")
		}
		if len(items) > 0 {
			lines = append(lines, kind.label+kind.join(items)+".")
		}
	}
	return lines
}
