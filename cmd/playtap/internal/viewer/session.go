package viewer

import (
	"cmp"
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// maxTableRows keeps laying out a session quick enough to do at every snapshot.
const maxTableRows = 1000

// sessionPage is all that the report says of one session.
type sessionPage struct {
	*viewer
	document
	laidOut      *report.Session
	transfer     int // the selected one
	transferLine int // where the first one is
}

func (p *sessionPage) draw(a area) {
	s := p.inHand()
	if s == nil {
		p.nothing(a, "There are no sessions.")
		return
	}
	if p.laidOut == nil || s.ID != p.laidOut.ID {
		p.top, p.transfer = 0, 0
	}
	if s != p.laidOut || p.width != a.width-1 {
		p.laidOut = s
		p.reset(a)
		p.compose(s)
	}
	p.drawDocument(a, &p.document)
	for i := range p.transfers() {
		if y := p.transferLine + i - p.top; y >= 0 && y < a.height {
			if i == p.transfer {
				a.put(0, y, p.bold, "▸")
				a.rows(y, 1).columns(0, barColumn-1).restyle(p.chosen)
			}
			p.onClick(a.rows(y, 1), func(int, int) { p.transfer = i })
		}
	}
}

func (p *sessionPage) transfers() []report.Transfer {
	if s := p.inHand(); s != nil && s.OpenCity != nil {
		return s.Transfers
	}
	return nil
}

func (p *sessionPage) compose(s *report.Session) {
	p.paragraph(1, p.bold, fmt.Sprintf("Session %d: %s", s.Number, summary.Title(s)))
	p.paragraph(1, p.plain, strings.Join(summary.Facts(s), " "))
	if s.Postal != nil {
		p.addMatrix(s)
	} else {
		p.addTransfers(s)
	}
	if len(s.Findings) > 0 {
		p.section(&p.theme, "Findings")
	}
	for _, f := range (&report.Report{Sessions: []*report.Session{s}}).Ranked() {
		first := len(p.lines)
		p.paragraph(sentenceColumn, p.plain, summary.Sentence(f.Finding))
		if advice := summary.Advice(f.Finding); advice != "" {
			p.paragraph(sentenceColumn, p.plain, advice)
		}
		p.lines[first] = append(p.lines[first], run{2, f.Severity.String(), p.severity(f.Severity)})
	}
	if table := keepalives(s); len(table.Rows) > 0 {
		p.table(&p.theme, table)
	}
	for _, table := range summary.Details(s) {
		if more := len(table.Rows) - maxTableRows; more > 0 {
			table.Rows, table.Note = table.Rows[more:], "The first "+prose.Number(more)+" are left out; playtap analyze --all has them."
		}
		p.table(&p.theme, table)
	}
}

func milliseconds(ms *float64) string {
	if ms == nil {
		return "-"
	}
	return prose.Seconds(*ms / 1e3)
}

func keepalives(s *report.Session) summary.Table {
	t := summary.Table{Title: "Keepalives", Columns: []summary.Column{
		{Name: "Who", Identifies: true}, {Name: "Probes", Numeric: true}, {Name: "Answered", Numeric: true},
		{Name: "Mean RTT", Numeric: true}, {Name: "Max RTT", Numeric: true},
	}}
	add := func(who string, k *report.Keepalive) {
		if k != nil && k.Pings > 0 {
			t.Rows = append(t.Rows, []string{who, prose.Number(k.Pings), prose.Number(k.Answered), milliseconds(k.MeanRTTMS), milliseconds(k.MaxRTTMS)})
		}
	}
	if s.OpenCity != nil {
		add(s.Client, &s.Keepalive)
		return t
	}
	for i := range s.Players {
		add(s.Players[i].Label(), s.Players[i].Ping)
	}
	return t
}

const barColumn = len("> Map 100  ")

func (p *sessionPage) addTransfers(s *report.Session) {
	if len(s.Transfers) == 0 {
		return
	}
	p.section(&p.theme, "Maps")
	p.transferLine = len(p.lines)
	size := clamp(p.width-barColumn-46, 5, 40)
	for i, t := range s.Transfers {
		style, status, amount, share := p.red, string(t.Status), prose.Count(t.Received, "byte"), ""
		if t.Status == report.Complete {
			style = p.green
		} else if t.Unfinished {
			style, status = p.amber, "unfinished"
		}
		filled := 0
		if declared := *cmp.Or(t.Declared, new(int64(0))); declared > 0 {
			filled = int(min(t.Received, declared) * int64(size) / declared)
			amount, share = prose.Number(t.Received)+" of "+prose.Count(declared, "byte"), fmt.Sprintf("%d%%", t.Received*100/declared)
		}
		p.add(run{2, fmt.Sprint("Map ", i+1), p.plain}, run{barColumn, strings.Repeat("░", size), p.faint},
			run{barColumn, strings.Repeat("█", filled), style}, run{barColumn + size + 1, fmt.Sprintf("%4s", share), p.plain},
			run{barColumn + size + 7, status, style.Bold(true)}, run{barColumn + size + 19, amount, p.plain})
	}
}

func (p *sessionPage) press(k key) bool {
	s, count := p.inHand(), len(p.transfers())
	switch {
	case s == nil:
		return false
	case k == left, k == right:
		if p.transfer = clamp(p.transfer+map[key]int{left: -1, right: 1}[k], 0, count-1); count > 0 {
			line := p.transferLine + p.transfer
			p.top = clamp(p.top, line-p.height+1, line)
		}
	case k == "s" && count == 0:
		p.tell("No map was transferred in this session.")
	case k == "s":
		p.askSave(s, min(p.transfer, count-1))
	case k == enter:
		p.messages.open(s.ID, p.state.AtPacket(index.Session(s.ID), s.FirstPacket))
	case k == "t":
		p.show(timelineID)
	default:
		return p.scroll(k)
	}
	return true
}

func (p *sessionPage) hints() (hints []hint) {
	if len(p.transfers()) > 0 {
		hints = append(hints, hint{"s", "save map"})
	}
	if len(p.transfers()) > 1 {
		hints = append(hints, hint{"←→", "map"})
	}
	return append(hints, hint{"↑↓", "scroll"}, hint{"[ ]", "session"}, hint{"Enter", "messages"}, hint{"Tab", "screen"}, hint{"t", "timeline"})
}

func (p *sessionPage) status() string {
	if s := p.inHand(); s != nil {
		return fmt.Sprintf("session %d of %s", s.Number, prose.Number(p.state.Report.Sessions[len(p.state.Sessions)-1].Number))
	}
	return ""
}
