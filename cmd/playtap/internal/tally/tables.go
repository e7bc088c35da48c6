package tally

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Sheet words the summary for people. A wide one adds what does not fit a terminal.
func (s *Summary) Sheet(wide bool) summary.Sheet {
	tables := []summary.Table{s.playerTable(), s.sessionTable(wide), s.problemTable()}
	if wide {
		tables = slices.Insert(tables, 1, s.adviceTable())
	}
	return summary.Sheet{
		Verdict: s.Verdict, Extent: s.extent(), Worst: s.Worst, Clean: s.clean(),
		Tables: slices.DeleteFunc(tables, func(t summary.Table) bool { return len(t.Rows) == 0 }),
	}
}

func (s *Summary) extent() string {
	text := prose.Count(s.Captures, "capture") + " read"
	if len(s.Skipped) > 0 {
		text += ", " + prose.Count(len(s.Skipped), "other file") + " skipped"
	}
	return text + "."
}

func (s *Summary) playerTable() summary.Table {
	t := describe.NewTable("Players, costliest first",
		describe.Names("Player"), describe.Numbers("Cost", "Matches", "At fault"), describe.Words("Usual cause"), describe.Numbers("Shared"))
	t.Note = "Cost is play time for which that player alone is certainly to blame."
	for _, p := range s.Players {
		t.Add(p.label(), lostTime(p.LostMS), prose.Number(p.Matches), prose.Number(p.MatchesBlamed), string(p.Cause), lostTime(p.SharedMS))
	}
	if slices.ContainsFunc(s.Players, func(p *Player) bool { return p.SharedMS > 0 }) {
		t.Note += " Shared time was lost on the path between two players, and counts against neither."
	}
	return t
}

func (s *Summary) adviceTable() summary.Table {
	t := describe.NewTable("Advice", describe.Words("Cause"), describe.Prose("What to do"))
	for _, p := range s.Players {
		if p.Advice != "" {
			t.Add(string(p.Cause), p.Advice+".")
		}
	}
	return t
}

func dropColumns(t *summary.Table, last int) {
	t.Columns = t.Columns[:len(t.Columns)-last]
	for i := range t.Rows {
		t.Rows[i] = t.Rows[i][:len(t.Columns)]
	}
}

func lostTime(ms int) string {
	if ms == 0 {
		return "0"
	}
	return describe.WholeMilliseconds(ms)
}

func (s *Summary) sessionTable(wide bool) summary.Table {
	files := describe.Names("Best capture")
	files[0].Wraps = wide
	t := describe.NewTable("Sessions, worst first",
		describe.Numbers("#", "Lost"), describe.Prose("Result", "Who"), files,
		describe.Words("Start"), describe.Numbers("Length"))
	sessions := slices.Clone(s.Sessions)
	slices.SortStableFunc(sessions, func(a, b *Session) int {
		return cmp.Or(cmp.Compare(b.LostMS, a.LostMS), cmp.Compare(b.Worst, a.Worst))
	})
	folder := commonFolder(sessions)
	for _, session := range sessions {
		file, lost := captureName.ReplaceAllString(strings.TrimPrefix(session.Files[0], folder), ""), ""
		if more := len(session.Files) - 1; more > 0 {
			file += " +" + prose.Number(more)
		}
		if session.traits.MaxPlayers > 0 {
			lost = lostTime(session.LostMS)
		}
		t.Add(fmt.Sprint(session.Number), lost, session.result(), session.Who, file,
			describe.Optional(session.Start, func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }),
			describe.Optional(session.Duration, prose.Seconds))
	}
	if !wide {
		dropColumns(&t, 2)
	}
	t.Note = "Sessions are numbered by time. +N counts further captures of one, and ? marks suspects."
	if folder != "" {
		t.Note += " Files are in " + folder
	}
	return t
}

// commonFolder is the start that the sessions' best files share, up to a separator.
func commonFolder(sessions []*Session) (folder string) {
	for i, session := range sessions {
		if i == 0 {
			folder, _ = filepath.Split(session.Files[0])
		}
		for !strings.HasPrefix(session.Files[0], folder) {
			folder, _ = filepath.Split(folder[:len(folder)-1])
		}
	}
	return folder
}

// result is a session's blame, or else how bad it was.
func (s *Session) result() string {
	var parts []string
	for _, blame := range s.Blame {
		if blame.Certain {
			parts = append(parts, prose.List(blame.Players)+": "+string(blame.Cause))
		} else {
			parts = append(parts, prose.Join(blame.Players, "or")+"?")
		}
	}
	if s.Worst == report.Error || s.Worst == report.Warning && parts == nil {
		parts = append(parts, s.Worst.String())
	}
	if s.Ended == report.EndError {
		parts = append(parts, "aborted")
	}
	if s.doubted {
		parts = append(parts, "inconclusive")
	}
	return cmp.Or(strings.Join(parts, "; "), "ok")
}

func (s *Summary) problemTable() summary.Table {
	t := describe.NewTable("Files with problems", describe.Prose("File", "Problem"))
	for _, kind := range []ProblemKind{Unreadable, Damaged, Flawed, NoGame} {
		for _, p := range s.Problems {
			if p.Kind == kind {
				t.Add(p.File, p.Text)
			}
		}
	}
	return t
}
