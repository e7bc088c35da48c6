package viewer

import (
	"fmt"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// sentenceColumn leaves room for the cursor and the longest severity.
const sentenceColumn = len("> warning  ")

// overviewPage shows the verdict, the findings and the sessions.
type overviewPage struct {
	*viewer
	findings, sessions list
	inSessions         bool
	// picked keeps the cursor on its finding while others arrive.
	picked findingKey
}

type findingKey struct {
	session int
	code    report.Code
	packet  int64
}

func keyOfFinding(f report.Ranked) findingKey {
	k := findingKey{code: f.Code, packet: f.Packet}
	if f.Session != nil {
		k.session = f.Session.ID
	}
	return k
}

func (p *overviewPage) onSessions() bool { return p.inSessions || len(p.state.Findings) == 0 }

func (p *overviewPage) draw(a area) {
	s := p.state
	if !s.Done && len(s.Sessions) == 0 && len(s.Findings) == 0 {
		p.nothing(a, "")
		return
	}
	style := p.severity(0).Bold(true)
	if len(s.Findings) > 0 && s.Findings[0].Severity > report.Note {
		style = p.severity(s.Findings[0].Severity)
	} else if len(s.Sessions) == 0 || summary.Aborted(s.Report) > 0 {
		style = p.bold
	}
	verdict := s.Verdict
	if !s.Done || s.Err != nil {
		verdict = "So far: " + verdict
	}
	y := a.columns(0, a.width-1).paragraph(1, min(a.height/24, 1), style, verdict)
	if len(s.Sessions) == 0 {
		y = a.paragraph(1, y, p.plain, summary.Contents(s.Report))
	}
	a = a.below(y + min(a.height/20, 1))
	a = a.rows(0, a.height-p.drawCaptures(a))

	// Each pane gets what it needs, or at least its share.
	sessionRows := 0
	if len(s.Sessions) > 0 {
		sessionRows = len(s.Sessions) + 2
	}
	if len(s.Findings) > 0 {
		needed := 2
		for _, f := range s.Findings[:min(len(s.Findings), a.height)] {
			needed += len(findingLines(f, a.width))
		}
		rows := min(needed, max(a.height*3/5, a.height-sessionRows))
		p.drawFindings(a.rows(0, rows))
		a = a.below(rows)
	}
	if sessionRows > 0 {
		p.drawSessions(a)
	}
}

// drawCaptures lists the files of a merge at the foot of the area, in at most half of
// it, and returns the rows taken.
func (p *overviewPage) drawCaptures(a area) int {
	table := summary.Captures(p.state.Report)
	if len(table.Rows) == 0 {
		return 0
	}
	lines := text.Table(table, a.width-3)
	var note []string
	if table.Note != "" {
		note = wrap(table.Note, a.width-3)
	}
	room := a.height/2 - 1 - len(note)
	if room < 3 { // the headings, a file, and word of the rest
		return 0
	}
	if len(lines) > room {
		lines = append(lines[:room-1], "… playtap analyze lists all "+prose.Number(len(table.Rows)))
	}
	rows := 1 + len(lines) + len(note)
	a = a.below(a.height - rows)
	p.heading(a, table.Title, false)
	for y, line := range slices.Concat(lines, note) {
		style := p.plain
		if y == 0 || y >= len(lines) {
			style = p.faint
		}
		a.put(2, 1+y, style, line)
	}
	return rows
}

// findingLines is the wrapped sentence, which ends with a tab and then the code
// and the place.
func findingLines(f report.Ranked, width int) []string {
	width -= sentenceColumn + 2
	lines, origin := wrap(summary.Sentence(f.Finding), width), joined(fmt.Sprint("#", f.Number, " ", f.Code), summary.Place(f))
	if last := &lines[len(lines)-1]; widthOf(*last)+2+widthOf(origin) <= width {
		*last += "  \t" + origin
		return lines
	}
	return append(lines, "\t"+origin)
}

func (p *overviewPage) drawFindings(a area) {
	all, l := p.state.Findings, &p.findings
	if l.cursor > 0 && (l.cursor >= len(all) || keyOfFinding(all[l.cursor]) != p.picked) {
		if at := slices.IndexFunc(all, func(f report.Ranked) bool { return keyOfFinding(f) == p.picked }); at >= 0 {
			l.top, l.cursor = l.top+at-l.cursor, at
		}
	}
	p.heading(a, countedTitle("Findings", len(all)), !p.onSessions())
	a = a.below(1)
	l.fit(len(all), a.height, func(i int) int { return len(findingLines(all[i], a.width)) })
	for i, y := l.top, 0; i < l.top+l.shown; i++ {
		lines := findingLines(all[i], a.width)
		item := a.rows(y, len(lines)).columns(0, a.width-1)
		item.put(2, 0, p.severity(all[i].Severity), all[i].Severity.String())
		for row, line := range lines {
			sentence, origin, _ := strings.Cut(line, "\t")
			item.put(item.put(sentenceColumn, row, p.plain, sentence), row, p.faint, origin)
		}
		if i == l.cursor {
			p.highlight(item, !p.onSessions())
		}
		p.onClick(item, func(int, int) { p.pick(false, i) })
		y += len(lines)
	}
	p.drawScrollbar(a, l)
	p.onWheel(a, func(_, step int) { p.moveIn(false, step) })
}

func countedTitle(title string, count int) string {
	if count == 1 {
		return title
	}
	return title + " (" + prose.Number(count) + "), worst first"
}

func (p *overviewPage) drawSessions(a area) {
	all, l := p.state.Sessions, &p.sessions
	p.heading(a, countedTitle("Sessions", len(all)), p.onSessions())
	header, a := a.rows(1, 1), a.below(2)
	l.cursor = slices.Index(all, p.inHand())
	l.fit(len(all), a.height, oneRow)
	table := summary.Overview(all[l.top : l.top+l.shown])
	number := 2 + len(fmt.Sprint(p.state.Report.Sessions[len(all)-1].Number))
	game := 0
	for _, cells := range table.Rows {
		game = max(game, len(cells[1]))
	}
	// What the sessions are comes before when they were, if both do not fit.
	draw := func(row area, cells []string, start, length string) {
		row.putRight(number, 0, p.plain, cells[0])
		row.put(number+2, 0, p.plain, cells[4])
		row.put(number+11, 0, p.plain, cells[1])
		x := number + 11 + game
		if row.width >= 100 {
			row.putRight(x+10, 0, p.plain, start)
			row.putRight(x+22, 0, p.plain, length)
			x += 22
		}
		row.putRight(x+10, 0, p.plain, cells[3])
		row.put(x+12, 0, p.plain, cells[2])
	}
	var names []string
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	draw(header.columns(0, a.width-1), names, "Start", "Length")
	header.restyle(p.faint)
	for y, cells := range table.Rows {
		row, s, length := a.rows(y, 1).columns(0, a.width-1), all[l.top+y], "-"
		if s.Duration != nil {
			length = prose.Seconds(*s.Duration)
		}
		draw(row, cells, summary.Time(s.Time), length)
		if row.columns(number+2, len(cells[4])).restyle(p.severity(s.Worst())); l.top+y == l.cursor {
			p.highlight(row, p.onSessions())
		}
		p.onClick(row, func(int, int) { p.pick(true, l.top+y) })
	}
	p.drawScrollbar(a, l)
	p.onWheel(a, func(_, step int) { p.moveIn(true, step*wheelRows) })
}

// pick selects an item, or opens it if it was selected already.
func (p *overviewPage) pick(inSessions bool, item int) {
	step := item - p.findings.cursor
	if inSessions {
		step = item - p.sessions.cursor
	}
	if step == 0 && inSessions == p.onSessions() {
		p.press(enter)
	} else {
		p.moveIn(inSessions, step)
	}
}

func (p *overviewPage) moveIn(inSessions bool, step int) {
	switch s := p.state; {
	case inSessions && len(s.Sessions) > 0:
		p.inSessions = true
		p.session = s.Sessions[clamp(slices.Index(s.Sessions, p.inHand())+step, 0, len(s.Sessions)-1)].ID
	case !inSessions && len(s.Findings) > 0:
		p.inSessions, p.findings.count = false, len(s.Findings)
		p.findings.move(step)
		if p.picked = keyOfFinding(s.Findings[p.findings.cursor]); p.picked.session != 0 {
			p.session = p.picked.session
		}
	}
}

func (p *overviewPage) press(k key) bool {
	l := &p.findings
	if p.onSessions() {
		l = &p.sessions
	}
	switch step := k.step(l.shown); {
	case k == left, k == right:
		p.moveIn(!p.onSessions(), 0)
	case k == down && !p.onSessions() && l.cursor == l.count-1:
		p.moveIn(true, -far)
	case k == up && p.onSessions() && l.cursor == 0:
		p.moveIn(false, 0)
	case step != 0:
		p.moveIn(p.onSessions(), step)
	case k == enter && p.onSessions():
		p.show(sessionID)
	case k == "t" && p.onSessions():
		p.show(timelineID)
	case k == enter, k == "t":
		p.moveIn(false, 0)
		p.openFinding(p.state.Findings[l.cursor], k == "t")
	default:
		return false
	}
	return true
}

func (p *overviewPage) openFinding(f report.Ranked, onTimeline bool) {
	switch session := keyOfFinding(f).session; {
	case f.Packet == 0 || onTimeline && (f.Time == nil || session == 0):
		p.tell("This finding has no place to go to.")
	case onTimeline:
		p.timeline.reveal(session, f.Time, nil)
	default:
		p.messages.openPacket(session, f.Packet)
	}
}

func (p *overviewPage) hints() []hint {
	if p.onSessions() {
		return []hint{{"Enter", "session"}, {"Tab", "screen"}, {"←→", "pane"}, {"/", "filter"}, {"f", "follow"}, {"t", "timeline"}}
	}
	return []hint{{"Enter", "message"}, {"Tab", "screen"}, {"←→", "pane"}, {"/", "filter"}, {"t", "timeline"}, {"f", "follow"}}
}

func (p *overviewPage) status() string { return summary.Extent(p.state.Report) }
