package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

const (
	// stalePulse is the age at which a pulse no longer tells how a match stands.
	stalePulse = 3 * time.Second
	// fullBoard is the width below which all columns would crowd out names and verdicts.
	fullBoard = 70
)

var suspicionPaints = [...]Paint{games.Clear: Plain, games.Earlier: Bold, games.Suspect: Yellow, games.AtFault: Red}

// Board is the table of the players of all matches that a live capture sees.
type Board struct {
	Style   Style
	matches map[int]*boardMatch
}

type boardMatch struct {
	id      int
	title   string
	pulses  []*report.Pulse // the latest, oldest first
	heardAt time.Time

	table      summary.Table
	suspicions []games.Suspicion
}

// Follow takes a session's milestone.
func (b *Board) Follow(s *report.Session) {
	switch {
	case s.Ended != report.EndOpen:
		b.Remove(s.ID)
		return
	case b.matches == nil:
		b.matches = map[int]*boardMatch{}
	}
	if b.matches[s.ID] == nil {
		b.matches[s.ID] = &boardMatch{id: s.ID}
	}
	b.matches[s.ID].title = games.Describe(s).Title()
}

// Remove forgets a session.
func (b *Board) Remove(session int) { delete(b.matches, session) }

// Add takes a pulse of a session that is followed.
func (b *Board) Add(session int, pulse *report.Pulse, now time.Time) {
	m := b.matches[session]
	if m == nil {
		return
	}
	if len(m.pulses) == games.RecentPulses {
		m.pulses = slices.Delete(m.pulses, 0, 1)
	}
	m.pulses, m.heardAt = append(m.pulses, pulse.Clone()), now
	m.table, m.suspicions = games.PlayersNow(m.pulses)
}

// rows is the number of players whose figures still hold.
func (m *boardMatch) rows(now time.Time) int {
	if now.Sub(m.heardAt) >= stalePulse {
		return 0
	}
	return len(m.table.Rows)
}

func (m *boardMatch) urgency(now time.Time) int {
	if m.rows(now) == 0 {
		return -1
	}
	return int(m.suspicions[0])
}

// heading fits width by clipping the title, which says least.
func (m *boardMatch) heading(shown, width int, now time.Time) string {
	latest := m.pulses[len(m.pulses)-1]
	state := fmt.Sprintf(": frame %s", prose.Number(latest.Frame))
	switch hidden := m.rows(now) - shown; {
	case m.rows(now) == 0:
		state = fmt.Sprintf(": no play seen for %s", now.Sub(m.heardAt).Truncate(time.Second))
	case hidden > 0:
		state += ", " + prose.Count(hidden, "more player")
	}
	return Clip(Clip(fmt.Sprintf("#%d %s", m.id, safe.Text(m.title)), max(width-len(state), 1))+state, width)
}

// Lines lays the board out. Where not all fits, the worst matches and players stay.
func (b *Board) Lines(width, height int, now time.Time) []string {
	all := slices.DeleteFunc(slices.Collect(maps.Values(b.matches)), func(m *boardMatch) bool { return len(m.pulses) == 0 })
	// The least of use is the headings, one match, one player and the count of the rest.
	if len(all) == 0 || height < 4 {
		return nil
	}
	slices.SortFunc(all, func(x, y *boardMatch) int { return cmp.Or(y.urgency(now)-x.urgency(now), x.id-y.id) })
	listed, room := all, height-1
	if 2*len(all) > room {
		room--
		listed = all[:room/2]
	}
	shown := dealRows(listed, room-len(listed), now)

	table := summary.Table{Columns: all[0].table.Columns}
	for i, m := range listed {
		table.Rows = append(table.Rows, m.table.Rows[:shown[i]]...)
	}
	if width < fullBoard {
		table = withoutLineFigures(table)
	}
	rows := Table(table, width)
	var lines []string
	add := func(paint Paint, line string) { lines = append(lines, b.Style.Paint(paint, Clip(line, width))) }
	if len(table.Rows) > 0 {
		add(Bold, rows[0])
	}
	rows = rows[1:]
	for i, m := range listed {
		add(Cyan, m.heading(shown[i], width, now))
		for n, row := range rows[:shown[i]] {
			add(suspicionPaints[m.suspicions[n]], row)
		}
		rows = rows[shown[i]:]
	}
	if rest := len(all) - len(listed); rest > 0 {
		add(Cyan, fmt.Sprintf("and %s more %s", prose.Number(rest), prose.Pick(rest, "match", "matches")))
	}
	return lines
}

// withoutLineFigures leaves out pace, round trip and loss, which follow the name.
func withoutLineFigures(t summary.Table) summary.Table {
	const first, end = 1, 4
	narrow := summary.Table{Columns: slices.Concat(t.Columns[:first], t.Columns[end:])}
	for _, row := range t.Rows {
		narrow.Add(slices.Concat(row[:first], row[end:])...)
	}
	return narrow
}

// dealRows gives each match a row in turn, until the room is used up.
func dealRows(matches []*boardMatch, room int, now time.Time) []int {
	shown := make([]int, len(matches))
	for dealt := true; dealt; {
		dealt = false
		for i, m := range matches {
			if room > 0 && shown[i] < m.rows(now) {
				shown[i]++
				room--
				dealt = true
			}
		}
	}
	return shown
}
