package viewer

import (
	"cmp"
	"fmt"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/index"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/report"
)

// The columns of the list. Those before fromColumn are aligned right.
const (
	packetColumn = iota
	timeColumn
	sessionColumn
	fromColumn
	toColumn
	nameColumn
	summaryColumn
	listColumns
)

// maxEndWidth fits an IPv4 address with its port.
const maxEndWidth = 21

type listRow struct {
	id        index.ID
	cells     [listColumns]string
	severity  report.Severity
	afterLoss bool
	trouble   bool
}

func (p *messagesPage) draw(a area) {
	cursor := p.cursor()
	switch {
	case cursor != index.None:
	case p.rows().Len() == 0 && !p.selection.active():
		p.nothing(a, "There are no "+games.AnyName()+" messages. "+summary.Contents(p.state.Report))
		return
	case p.selection.job.running() && !p.live():
		a.put(1, 1, p.plain, "Searching… Press c to stop.")
		return
	default:
		a.paragraph(1, 1, p.plain, "No message matches. Press / to change the filter, or c to clear it. "+p.selection.hint(p.state))
		return
	}
	listed := a.height - clamp(a.height/2, 6, 18)
	p.drawList(a.rows(0, listed), cursor)
	p.drawDetails(a.below(listed), cursor)
}

// inSight scrolls to the cursor and lists the rows.
func (p *messagesPage) inSight(cursor index.ID) (ids []index.ID) {
	rows := p.rows()
	top := clamp(p.top, walk(rows, cursor, 1-p.height), cursor)
	if p.centre && (top != p.top || p.selection.job.running()) {
		top = walk(rows, cursor, -p.height/2)
	}
	p.centre = p.centre && p.selection.job.running()
	p.top = rows.Next(min(top, walk(rows, rows.Previous(p.state.End()), 1-p.height)))
	for id := p.top; id != index.None && len(ids) < p.height; id = rows.Next(id + 1) {
		ids = append(ids, id)
	}
	return ids
}

func (p *messagesPage) drawList(a area, cursor index.ID) {
	p.height = a.height - 1
	list := []listRow{{cells: [...]string{"Packet", "Time", "#", "From", "To", "Message", ""}}}
	reader := p.state.Reader()
	for _, id := range p.inSight(cursor) {
		m, _ := reader.Read(id) // the details say why bytes are missing
		list = append(list, p.describe(id, m, a.width >= 100))
	}
	p.widths = [listColumns]int{}
	for _, row := range list {
		for column, cell := range row.cells[:summaryColumn] {
			p.widths[column] = max(p.widths[column], min(widthOf(cell), maxEndWidth, a.width/4))
		}
	}
	for y, row := range list {
		line := a.rows(y, 1).columns(0, a.width-1)
		if p.drawRow(line, row); y == 0 {
			line.restyle(p.faint)
			continue
		}
		if row.id == cursor {
			p.highlight(line, !p.inTree)
		}
		p.onClick(line, func(int, int) { p.wanted, p.tail, p.inTree = row.id, false, false })
	}
	rows := p.rows()
	a.below(1).scrollbar(p.faint, rows.Rank(p.top), int64(len(list)-1), rows.Len())
	p.onWheel(a, func(_, step int) { p.move(step * wheelRows) })
}

func (p *messagesPage) drawRow(line area, row listRow) {
	if line.put(1, 0, p.severity(row.severity), severityGlyph(row.severity)); row.severity == 0 && row.afterLoss {
		line.put(1, 0, p.red.Bold(true), lossGlyph)
	}
	x := 3
	for column, cell := range row.cells {
		switch width := p.widths[column]; {
		case column == sessionColumn && (len(p.state.Sessions) < 2 || p.selection.session != 0):
			continue
		case column < fromColumn:
			line.putRight(x+width, 0, p.plain, cell)
		case column == summaryColumn:
			line.put(x-1, 0, p.plain, cell)
		case column == nameColumn && row.trouble:
			line.put(x, 0, p.amber.Bold(true), cell)
		case column == nameColumn:
			line.put(x, 0, p.bold, cell)
		default:
			line.columns(x, width).put(0, 0, p.plain, cell)
		}
		if x += p.widths[column] + 2; column == nameColumn {
			// Names differ so much in length that lining up what follows wastes the room.
			x += widthOf(cell) - p.widths[column]
		}
	}
}

func (p *messagesPage) describe(id index.ID, m *dissector.Message, wide bool) listRow {
	class := games.ClassOf(m)
	row := listRow{id: id, afterLoss: m.Skipped > 0, trouble: class.Is(games.Trouble)}
	if findings := p.state.AppendFindings(nil, m); len(findings) > 0 {
		row.severity = findings[0].Severity
	}
	at, session := string(text.AppendTime(nil, m.At, 0)), "-"
	if !wide && !m.At.Untimed {
		at = summary.Time(new(m.At.Time.Seconds()))
	}
	if m.Session != 0 {
		session = fmt.Sprint(p.state.Number(m.Session))
	}
	from, to := p.ends(m)
	fields := strings.TrimPrefix(string(text.AppendSummary(nil, m)), fmt.Sprintf(" %d>%d", m.From, m.To))
	if !wide && class.Is(games.Serial) {
		_, fields, _ = strings.Cut(strings.TrimSpace(fields), " ")
	}
	if lost(m) {
		fields, row.trouble = "[lost] "+strings.TrimSpace(fields), true
	}
	row.cells = [...]string{fmt.Sprint(m.At.Packet), at, session, from, to, m.Layout.Name, strings.TrimSpace(fields)}
	return row
}

// ends names who sent a message and who got it, where the addresses are known as someone.
func (v *viewer) ends(m *dissector.Message) (from, to string) {
	s := v.state.Session(m.Session)
	// Only a connection tells who is at the ends of a signal.
	if s != nil && (m.TCP || !m.Signal()) {
		from, to = games.Of(s.Protocol).Parties(s, m)
	}
	return cmp.Or(from, m.Flow.Src.AddrPort().String()), cmp.Or(to, m.Flow.Dst.AddrPort().String())
}
