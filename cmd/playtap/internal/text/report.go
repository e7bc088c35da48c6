package text

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

// What is shown without Style.All.
const (
	maxFindings   = 20
	maxStandalone = 3  // sessions with tables of their own, which take a screen each
	maxSessions   = 20 // sessions that take a row each
	maxRows       = 16
)

// Style says how to write a report.
type Style struct {
	Color bool
	All   bool // leave nothing out
}

// Paint is an ANSI text attribute.
type Paint string

// The attributes. They read well on light and dark backgrounds.
const (
	Plain  Paint = ""
	Bold   Paint = "1"
	Faint  Paint = "2"
	Red    Paint = "1;31"
	Green  Paint = "1;32"
	Yellow Paint = "1;33"
	Cyan   Paint = "36"
)

// Paint colours text if the style allows it.
func (s Style) Paint(paint Paint, text string) string {
	if !s.Color || paint == Plain {
		return text
	}
	return "\x1b[" + string(paint) + "m" + text + "\x1b[0m"
}

// PaintOf is the colour of a severity.
func PaintOf(severity report.Severity) Paint {
	return [...]Paint{Green, report.Note: Cyan, report.Warning: Yellow, report.Error: Red}[severity]
}

type page struct {
	*bufio.Writer
	Style
	omitted bool
}

// Report writes the verdict, the findings and then the sessions.
func Report(out io.Writer, r *report.Report, style Style) error {
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	paint := Green
	if r.Worst() > report.Note {
		paint = PaintOf(r.Worst())
	} else if len(r.Sessions) == 0 || summary.Aborted(r) > 0 {
		paint = Bold
	}
	p.paragraph(0, paint, summary.Verdict(r))
	if r.File != "" {
		p.source(r.File, summary.Extent(r))
	}
	if len(r.Sessions) == 0 {
		p.paragraph(0, Plain, summary.Contents(r))
	}
	p.findings(r.Ranked())
	p.rows(0, summary.Captures(r))
	p.sessions(r.Sessions)
	return p.finish()
}

func (p *page) finish() error {
	if p.omitted {
		p.WriteString("\n" + p.Paint(Faint, "Use --all to see everything.") + "\n")
	}
	return p.Flush()
}

func (p *page) paragraph(indent int, paint Paint, text string) {
	for _, line := range Wrap(safe.Text(text), Width-indent) {
		p.WriteString(strings.Repeat(" ", indent) + p.Paint(paint, line) + "\n")
	}
}

// source takes one line if it can, and otherwise breaks after the file's name.
func (p *page) source(file, extent string) {
	if both := file + ": " + extent; len(Wrap(safe.Text(both), Width)) == 1 {
		p.paragraph(0, Faint, both)
		return
	}
	p.paragraph(0, Faint, file+":")
	p.paragraph(2, Faint, extent)
}

func (p *page) heading(text string) {
	p.WriteByte('\n')
	p.paragraph(0, Bold, text)
}

func (p *page) findings(all []report.Ranked) {
	if len(all) == 0 {
		return
	}
	p.heading("Findings")
	shown, rest := all, []summary.CodeCount(nil)
	if !p.All {
		shown, rest = summary.Shortlist(all, maxFindings)
	}
	digits := len(fmt.Sprint(shown[len(shown)-1].Number))
	for _, finding := range shown {
		severity := p.Paint(PaintOf(finding.Severity), finding.Severity.String())
		line := fmt.Sprintf("  %*d  %s %s", digits, finding.Number, severity, finding.Code)
		if place := summary.Place(finding); digits+len(finding.Severity.String())+len(finding.Code)+len(place)+7 > Width {
			line += "\n" + strings.Repeat(" ", digits+4) + p.Paint(Faint, place)
		} else if place != "" {
			line += "  " + p.Paint(Faint, place)
		}
		p.WriteString(line + "\n")
		p.paragraph(digits+4, Plain, summary.Sentence(finding.Finding))
		if advice := summary.Advice(finding.Finding); advice != "" {
			p.paragraph(digits+4, Faint, advice)
		}
	}
	var counts []string
	for _, code := range rest {
		counts = append(counts, prose.Number(code.Count)+" "+string(code.Code))
	}
	if len(counts) > 0 {
		p.omitted = true
		p.paragraph(2, Plain, "Not shown: "+prose.List(counts)+".")
	}
}

// sessions writes those that stand alone, worst first, and then the rosters of clients.
func (p *page) sessions(all []*report.Session) {
	worstFirst := summary.WorstFirst(all)
	standalone := slices.DeleteFunc(slices.Clone(worstFirst), func(s *report.Session) bool { return games.TraitsOf(s).Roster != nil })
	clients := len(all) - len(standalone)
	if !p.All && (len(standalone) > maxStandalone || clients > maxSessions) {
		overview := summary.Overview(worstFirst)
		overview.Title = "Sessions, worst first"
		p.table(0, overview)
		p.omitted = true
		if len(standalone) > 0 {
			p.session(standalone[0])
		}
		return
	}
	for _, s := range standalone {
		p.session(s)
	}
	for _, group := range summary.ByGame(all) {
		if group.Traits.Roster != nil {
			p.roster(group.Traits.Roster, group.Sessions)
		}
	}
}

func (p *page) session(s *report.Session) {
	p.heading(summary.Heading(s))
	p.paragraph(2, Plain, strings.Join(summary.Facts(s), " "))
	for _, table := range summary.Details(s) {
		p.table(2, table)
	}
}

func (p *page) roster(roster describe.Roster, clients []*report.Session) {
	for _, table := range roster.Clients(clients) {
		p.rows(0, table)
	}
	for _, table := range roster.Tables(clients, p.All) {
		p.table(0, table)
	}
}

func (p *page) table(indent int, t summary.Table) { p.firstRows(indent, t, maxRows) }

func (p *page) firstRows(indent int, t summary.Table, limit int) {
	if more := len(t.Rows) - limit; more > 0 && !p.All {
		t.Rows, t.Note, p.omitted = t.Rows[:limit], strings.TrimSpace("And "+prose.Number(more)+" more. "+t.Note), true
	}
	p.rows(indent, t)
}

func (p *page) rows(indent int, t summary.Table) {
	if len(t.Rows) == 0 {
		return
	}
	p.WriteByte('\n')
	p.paragraph(indent, Bold, t.Title)
	lines, clipped := layOut(t, Width-2, p.All)
	p.omitted = p.omitted || clipped
	for i, line := range lines {
		if i == 0 {
			line = p.Paint(Faint, line)
		}
		p.WriteString("  " + line + "\n")
	}
	if t.Note != "" {
		p.paragraph(2, Faint, t.Note)
	}
}
