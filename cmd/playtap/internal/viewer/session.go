package viewer

import (
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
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
	s := p.inHand()
	if s == nil {
		return nil
	}
	return games.Describe(s).Transfers()
}

func (p *sessionPage) compose(s *report.Session) {
	d := games.Describe(s)
	p.paragraph(1, p.bold, summary.Heading(s))
	p.paragraph(1, p.plain, strings.Join(summary.Facts(s), " "))
	if title, lines := p.playersNow(s, p.width); lines != nil {
		p.section(&p.theme, title)
		p.lines = append(p.lines, lines...)
	}
	p.addTransfers(d.Transfers())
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
	p.addMatrix(d)
	keepalives := keepaliveTable(d)
	if len(keepalives.Rows) > 0 {
		p.table(&p.theme, keepalives)
	}
	for _, table := range summary.Details(s) {
		if more := len(table.Rows) - maxTableRows; more > 0 {
			table.Rows, table.Note = table.Rows[more:], "The first "+prose.Number(more)+" are left out; playtap analyze --all has them."
		}
		p.table(&p.theme, table)
	}
}

func keepaliveTable(d describe.Session) describe.Table {
	t := describe.NewTable("Keepalives", describe.Names("Who"), describe.Numbers("Probes", "Answered", "Mean RTT", "Max RTT"))
	for _, k := range d.Keepalives() {
		if k.Pings > 0 {
			t.Add(k.Who, prose.Number(k.Pings), prose.Number(k.Answered), describe.Milliseconds(k.MeanRTTMS), describe.Milliseconds(k.MaxRTTMS))
		}
	}
	return t
}

const barColumn = len("> Map 100  ")

func (p *sessionPage) addTransfers(transfers []report.Transfer) {
	if len(transfers) == 0 {
		return
	}
	p.section(&p.theme, "Maps")
	p.transferLine = len(p.lines)
	size := clamp(p.width-barColumn-46, 5, 40)
	for i, t := range transfers {
		style := p.red
		if t.Status == report.Complete {
			style = p.green
		} else if t.Unfinished {
			style = p.amber
		}
		amount := prose.Count(t.Received, "byte")
		share := ""
		filled := 0
		if t.Declared != nil && *t.Declared > 0 {
			declared := *t.Declared
			filled = int(min(t.Received, declared) * int64(size) / declared)
			amount = prose.Number(t.Received) + " of " + prose.Count(declared, "byte")
			share = fmt.Sprintf("%d%%", t.Received*100/declared)
		}
		p.add(run{2, fmt.Sprint("Map ", i+1), p.plain}, run{barColumn, strings.Repeat("░", size), p.faint},
			run{barColumn, strings.Repeat("█", filled), style}, run{barColumn + size + 1, fmt.Sprintf("%4s", share), p.plain},
			run{barColumn + size + 7, describe.Status(&t), style.Bold(true)}, run{barColumn + size + 19, amount, p.plain})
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
