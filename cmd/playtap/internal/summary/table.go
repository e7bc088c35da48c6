package summary

import (
	"cmp"
	"fmt"
	"slices"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

// unknown stands for what the capture cannot show.
const unknown = "-"

// Table is rows of text under headings.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]string
	Note    string // explains the marks in it
}

// Column is a table's heading.
type Column struct {
	Name    string
	Numeric bool // aligned right
	Wraps   bool // its cells are prose, which may take several lines
	// Identifies says that its cells are names or addresses, which may differ only at the end.
	Identifies bool
}

func nameColumns(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name, Identifies: true})
	}
	return columns
}

func numberColumns(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name, Numeric: true})
	}
	return columns
}

func newTable(title string, columns ...[]Column) Table {
	return Table{Title: title, Columns: slices.Concat(columns...)}
}

func textColumns(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name})
	}
	return columns
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// filled leaves out the tables that have no rows.
func filled(tables ...Table) []Table {
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
}

func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return unknown
	}
	return format(*value)
}

func milliseconds(ms *float64) string {
	return optional(ms, func(ms float64) string { return prose.Seconds(ms / 1e3) })
}

func wholeMilliseconds(ms int) string { return prose.Seconds(float64(ms) / 1e3) }

func rate(bytesPerSecond *float64) string {
	return optional(bytesPerSecond, func(n float64) string { return prose.Bytes(n) + "/s" })
}

// Title names a session.
func Title(s *report.Session) string {
	if s.OpenCity != nil {
		return fmt.Sprintf("%s client %s, server %s", gameName(s), s.Client, s.Server)
	}
	title := "POSTAL match"
	if s.HostName != "" {
		title += ` "` + s.HostName + `"`
	}
	if s.Server != "" {
		title += " on " + s.Server
	}
	return title
}

func gameName(s *report.Session) string {
	return map[report.Protocol]string{
		report.ProtocolOpenCity: "OpenCity", report.ProtocolLegacy: "OpenCity (legacy)", report.ProtocolPostal: "POSTAL",
	}[s.Protocol]
}

// Who names the people or machines in a session.
func Who(s *report.Session) string {
	if s.OpenCity != nil {
		return s.Client + " to " + s.Server
	}
	var names []string
	for i := range s.Players {
		names = append(names, s.Players[i].Label())
	}
	switch {
	case s.HostName == "":
		return prose.List(names)
	case len(names) == 0:
		return s.HostName
	}
	return s.HostName + ": " + prose.List(names)
}

// Facts sums up a session in a few sentences.
func Facts(s *report.Session) []string {
	endings := map[report.Ending]string{
		report.EndOpen: "still open at the end", report.EndDisconnected: "left with DNT", report.EndRefused: "refused",
		report.EndDropped: "dropped by the server", report.EndClosed: "connections closed",
		report.EndHost: "ended by the host", report.EndError: "aborted for an error",
	}
	first := prose.Count(s.MessageCount(), "message")
	if s.Duration != nil {
		first += " in " + prose.Seconds(*s.Duration)
	}
	facts := []string{first + "; " + endings[s.Ended] + "."}
	if s.OpenCity != nil {
		return append(facts, cityFacts(s)...)
	}
	return append(facts, matchFacts(s)...)
}

// Details are the tables about one session.
func Details(s *report.Session) []Table {
	one := []*report.Session{s}
	if s.OpenCity != nil {
		return filled(Transfers(one), Chat(one))
	}
	return filled(blame(s), players(s), stalls(s), links(s), departures(s), cheats(s), Chat(one))
}

// Overview has one row per session.
func Overview(sessions []*report.Session) Table {
	t := newTable("Sessions", numberColumns("#"), textColumns("Game", "Who"), numberColumns("Messages"), textColumns("Worst"))
	for _, s := range sessions {
		t.add(fmt.Sprint(s.Number), gameName(s), Who(s), prose.Number(s.MessageCount()), worst(s))
	}
	return t
}

func worst(s *report.Session) string {
	if s.Worst() == 0 {
		return "ok"
	}
	return s.Worst().String()
}

// Chat lists each line once, however many of the sessions saw it.
func Chat(sessions []*report.Session) Table {
	t := newTable("Chat", numberColumns("Time"), nameColumns("Speaker"), []Column{{Name: "Text", Wraps: true}})
	type saying struct{ server, speaker, text string }
	type sighting struct {
		report.ChatLine
		session *report.Session
	}
	var lines []sighting
	clients := ipv6Clients(sessions)
	for _, s := range sessions {
		for _, line := range s.ChatLines {
			line.Speaker = cmp.Or(clients[alias{s.Server, line.Speaker}], line.Speaker)
			line.To = cmp.Or(clients[alias{s.Server, line.To}], line.To)
			lines = append(lines, sighting{line, s})
		}
	}
	slices.SortStableFunc(lines, func(a, b sighting) int { return cmp.Compare(a.Packet, b.Packet) })
	first := map[saying]sighting{}
	for _, line := range lines {
		key := saying{line.session.Server, line.Speaker, line.Text}
		if earlier, seen := first[key]; seen && earlier.session != line.session {
			continue
		}
		first[key] = line
		if line.To != "" {
			line.Text += " (to " + line.To + ")"
		}
		t.add(Time(line.Time), line.Speaker, line.Text)
	}
	return t
}
