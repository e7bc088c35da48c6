package viewer

import (
	"cmp"
	"slices"

	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// sentenceColumn leaves room for the cursor and the longest severity.
const sentenceColumn = len("> warning  ")

// leastSessionRows holds the title, the headings and one session.
const leastSessionRows = 3

// pane is one of the overview's lists, from the top down.
type pane int

const (
	blamePane pane = iota
	findingsPane
	sessionsPane
	paneCount
)

// overviewPage shows the blame, the verdict, the findings and the sessions.
type overviewPage struct {
	*viewer
	lists      [paneCount]list
	chosenPane pane
	// These keep the cursors on their items while others arrive.
	pickedBlame   blameKey
	pickedFinding findingKey
}

// length is the number of items in a pane.
func (p *overviewPage) length(of pane) int {
	return [paneCount]int{len(p.state.Blame), len(p.state.Findings), len(p.state.Sessions)}[of]
}

// focus is the pane that has the keys: the chosen one, or the next that has items.
func (p *overviewPage) focus() pane { return p.turn(p.chosenPane+paneCount-1, 1) }

// turn finds the next pane that has items, going round in either direction.
func (p *overviewPage) turn(from, step pane) pane {
	for range paneCount {
		if from = (from + step + paneCount) % paneCount; p.length(from) > 0 {
			return from
		}
	}
	return sessionsPane
}

func (p *overviewPage) draw(a area) {
	s := p.state
	if !s.Done && len(s.Sessions) == 0 && len(s.Findings) == 0 {
		p.nothing(a, "")
		return
	}
	a = a.below(p.drawPlayers(a))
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
	y := a.columns(0, a.width-1).paragraph(1, max(p.drawBlame(a), min(a.height/24, 1)), style, verdict)
	if len(s.Sessions) == 0 {
		y = a.paragraph(1, y, p.plain, summary.Contents(s.Report))
	}
	a = a.below(y + min((a.height-y)/18, 1))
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
		rows = min(rows, max(a.height-min(sessionRows, leastSessionRows), 2))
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
	if 1+len(lines)+len(note) > a.height/2 {
		note = nil // the files come first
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

func countedTitle(title string, count int) string {
	if count == 1 {
		return title
	}
	return title + " (" + prose.Number(count) + "), worst first"
}

// pick selects an item, or opens it if it was selected already.
func (p *overviewPage) pick(in pane, item int) {
	step := item - p.lists[in].cursor
	if step == 0 && in == p.focus() {
		p.press(enter)
	} else {
		p.moveIn(in, step)
	}
}

// moveIn gives a pane the keys, and takes the session of its selected item in hand.
func (p *overviewPage) moveIn(in pane, step int) {
	s, l := p.state, &p.lists[in]
	if l.count = p.length(in); l.count == 0 {
		return
	}
	if p.chosenPane = in; in == sessionsPane {
		l.cursor = slices.Index(s.Sessions, p.inHand())
	}
	switch l.move(step); in {
	case blamePane:
		p.pickedBlame = keyOfBlame(s.Blame[l.cursor])
		p.session = p.pickedBlame.session
	case findingsPane:
		p.pickedFinding = keyOfFinding(s.Findings[l.cursor])
		p.session = cmp.Or(p.pickedFinding.session, p.session)
	case sessionsPane:
		p.session = s.Sessions[l.cursor].ID
	}
}

func (p *overviewPage) press(k key) bool {
	in := p.focus()
	l, previous, next := &p.lists[in], p.turn(in, -1), p.turn(in, 1)
	switch step := k.step(l.shown); {
	case k == right:
		p.moveIn(next, 0)
	case k == left, k == up && l.cursor == 0 && previous < in:
		p.moveIn(previous, 0)
	case k == down && l.cursor == l.count-1 && next > in:
		p.moveIn(next, -far)
	case step != 0:
		p.moveIn(in, step)
	case k == enter, k == "t":
		p.moveIn(in, 0)
		p.openItem(in, k == "t")
	default:
		return false
	}
	return true
}

func (p *overviewPage) openItem(in pane, onTimeline bool) {
	switch item := p.lists[in].cursor; {
	case in == blamePane:
		b := p.state.Blame[item]
		p.openEvidence(b.Session.ID, b.Packet, b.Time, onTimeline)
	case in == findingsPane:
		f := p.state.Findings[item]
		p.openEvidence(keyOfFinding(f).session, f.Packet, f.Time, onTimeline)
	case onTimeline:
		p.show(timelineID)
	default:
		p.show(sessionID)
	}
}

func (p *overviewPage) openEvidence(session int, packet int64, at *report.Seconds, onTimeline bool) {
	switch {
	case packet == 0 || onTimeline && (at == nil || session == 0):
		p.tell("This has no place to go to.")
	case onTimeline:
		p.timeline.reveal(session, at, eventLane)
	default:
		p.messages.openPacket(session, packet)
	}
}

func (p *overviewPage) hints() []hint {
	opens := [paneCount]string{"evidence", "message", "session"}[p.focus()]
	return []hint{{"Enter", opens}, {"t", "timeline"}, {"Tab", "screen"}, {"←→", "pane"}, {"/", "filter"}, {"f", "follow"}}
}

func (p *overviewPage) status() string { return summary.Extent(p.state.Report) }
