package html

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// What is listed unless everything is asked for.
const (
	maxRows     = 250 // of one table, which holds every link of the largest sessions
	maxSessions = 10_000
)

const (
	foldRows = 20 // a longer table starts folded
	longCell = 60 // a longer cell wraps, such as a hash or sixteen names
)

type page struct {
	Title, File, Extent string
	Faults              []fault // the costliest, which lead the page
	Verdict             string  // what they leave unsaid
	Mood                string  // a severity, "ok" or "plain"
	Contents            string  // only when there is no session
	Findings            findingList
	Captures            []table // one, if captures were merged
	Sections            []section
	Selection           string // says which sessions have charts, if not all do
	Others              *table // the sessions without charts
}

// section is one session that stands alone, or one server with its clients.
type section struct {
	ID, Title, Facts string
	Pace             *plot
	Waits            *waitChart
	Machines         []*waitChart // of a merge
	Timeline         *laneChart
	Plots            []*plot // that share the timeline's axis
	Matrix           *matrix
	Transfers        *plot
	Tables           []table
}

type table struct {
	Title, Note string
	Columns     []summary.Column
	Rows        []row
	Folded      bool
}

type row struct {
	ID    string
	Cells []cell
}

type cell struct{ Class, Text string }

func newPage(r *report.Report, groups [][]charted, all bool) *page {
	p := &page{Title: "playtap report", File: r.File, Extent: summary.Extent(r), Mood: mood(r)}
	if r.File != "" {
		p.Title = filepath.Base(r.File) + " – " + p.Title
	}
	if len(r.Sessions) == 0 {
		p.Contents = summary.Contents(r)
	}
	p.Captures = newTables(all, summary.Captures(r))
	places := map[*report.Session]string{} // the id of the element that shows each
	for _, group := range groups {
		for _, each := range group {
			places[each.session] = sessionID(group[0].session)
		}
	}
	ranked := r.Ranked()
	shown, omitted := shortlist(ranked, places, all)
	pins := newPinSet(ranked, shown)
	for _, group := range groups {
		if games.TraitsOf(group[0].session).Roster == nil {
			p.Sections = append(p.Sections, sessionSection(group[0], r.Captures, pins, all))
		} else {
			p.Sections = append(p.Sections, serverSection(group, r.Sessions, pins, all))
		}
	}
	p.listOthers(r.Sessions, places, all)
	faults := summary.Faults(r)
	leading := min(len(faults), maxFaults)
	p.Faults = newFaults(faults[:leading], len(r.Sessions) > 1, pins, places)
	p.Verdict = summary.OtherFaults(faults[leading:]) + summary.VerdictBesideBlame(r)
	p.Findings = newFindingList(shown, omitted, pins, places)
	return p
}

func mood(r *report.Report) string {
	switch {
	case r.Worst() > report.Note:
		return r.Worst().String()
	case len(r.Sessions) == 0 || summary.Aborted(r) > 0:
		return "plain"
	}
	return "ok"
}

func sessionID(s *report.Session) string { return fmt.Sprint("session-", s.Number) }

// listOthers lists the sessions that have no place yet, and gives them one.
func (p *page) listOthers(sessions []*report.Session, places map[*report.Session]string, all bool) {
	others := slices.DeleteFunc(summary.WorstFirst(sessions), func(s *report.Session) bool { return places[s] != "" })
	if len(others) == 0 {
		return
	}
	p.Selection = fmt.Sprintf("Charts are drawn for the worst %d of %s.", len(places), prose.Count(len(sessions), "session"))
	overview := summary.Overview(others)
	overview.Title = "Sessions without charts, worst first"
	overview.Columns = append(overview.Columns, summary.Column{Name: "Why", Wraps: true})
	for i, s := range others {
		overview.Rows[i] = append(overview.Rows[i], reason(s))
	}
	p.Others = new(newTable(overview, maxSessions, all))
	for i := range p.Others.Rows {
		places[others[i]] = sessionID(others[i])
		p.Others.Rows[i].ID = places[others[i]]
	}
}

func sessionSection(only charted, captures []report.Capture, pins pinSet, all bool) section {
	s := only.session
	out := section{
		ID:     sessionID(s),
		Title:  summary.Heading(s),
		Facts:  strings.Join(summary.Facts(s), " "),
		Matrix: lossMatrix(s),
		Tables: newTables(all, summary.Details(s)...),
	}
	strands := sessionStrands(only.line)
	if len(strands) > 0 {
		x := timeAxisOf(strands)
		out.Timeline = newLaneChart(strands, x, pins)
		var roundTrips *plot
		if play := newPlayCharts(only, x, captures); play != nil {
			out.Pace, out.Waits, out.Machines, roundTrips = play.pace(strands), play.waits(), play.machines(), play.roundTrips()
		}
		out.Plots = present(roundTrips, framePlot(only.line, x), keepalivePlot(strands, x, games.TraitsOf(s).ReplyDeadline))
		out.Transfers = transferPlot(strands)
	}
	return out
}

func serverSection(clients []charted, sessions []*report.Session, pins pinSet, all bool) section {
	worst := clients[0].session
	traits := games.TraitsOf(worst)
	out := section{ID: sessionID(worst), Title: traits.ServerTitle(worst.Server)}
	total := 0
	for _, s := range sessions {
		if games.SameRoster(s, worst) {
			total++
		}
	}
	switch {
	case total > len(clients):
		out.Facts = fmt.Sprintf("The worst %d of its %s.", len(clients), prose.Count(total, "session"))
	case total > 1:
		out.Facts = prose.Count(total, "session") + "."
	default:
		out.Facts = strings.Join(summary.Facts(worst), " ")
	}
	strands := clientStrands(clients)
	if len(strands) > 0 {
		x := timeAxisOf(strands)
		out.Plots = present(keepalivePlot(strands, x, traits.ReplyDeadline))
		out.Transfers = transferPlot(strands)
		slices.SortFunc(strands, func(a, b strand) int { return cmp.Compare(a.session, b.session) })
		out.Timeline = newLaneChart(strands, x, pins)
	}
	var own []*report.Session
	for _, client := range clients {
		own = append(own, client.session)
	}
	slices.SortFunc(own, func(a, b *report.Session) int { return cmp.Compare(a.Number, b.Number) })
	tables := traits.Roster.Clients(own)
	// The section's title has named the server already.
	for i := range tables {
		tables[i].Title = strings.Replace(tables[i].Title, out.Title, "Clients", 1)
	}
	out.Tables = newTables(all, append(tables, traits.Roster.Tables(own, true)...)...)
	return out
}

func present(plots ...*plot) []*plot {
	return slices.DeleteFunc(plots, func(p *plot) bool { return p == nil })
}

func newTables(all bool, sources ...summary.Table) (tables []table) {
	for _, source := range sources {
		if len(source.Rows) > 0 {
			tables = append(tables, newTable(source, maxRows, all))
		}
	}
	return tables
}

func newTable(source summary.Table, limit int, all bool) table {
	t := table{Title: source.Title, Note: source.Note, Columns: source.Columns, Folded: len(source.Rows) > foldRows}
	if t.Folded {
		t.Title += " (" + prose.Number(len(source.Rows)) + ")"
	}
	if more := len(source.Rows) - limit; more > 0 && !all {
		source.Rows, t.Note = source.Rows[:limit], strings.TrimSpace("And "+prose.Number(more)+" more, which --all lists. "+t.Note)
	}
	for _, texts := range source.Rows {
		cells := make([]cell, len(texts))
		for i, text := range texts {
			if cells[i].Text = text; source.Columns[i].Numeric {
				cells[i].Class = "n"
			} else if source.Columns[i].Wraps || len(text) > longCell {
				cells[i].Class = "wraps"
			}
		}
		t.Rows = append(t.Rows, row{Cells: cells})
	}
	return t
}
