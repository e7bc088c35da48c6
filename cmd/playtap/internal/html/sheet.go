package html

import (
	"io"

	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

type sheetPage struct {
	Title, Verdict, Extent, Mood string
	Tables                       []table
}

// WriteSheet writes a verdict and its tables as a page. With all, no row is left out.
func WriteSheet(out io.Writer, sheet summary.Sheet, all bool) error {
	p := sheetPage{Title: "playtap summary", Verdict: sheet.Verdict, Extent: sheet.Extent, Mood: "plain"}
	if sheet.Worst > report.Note {
		p.Mood = sheet.Worst.String()
	} else if sheet.Clean {
		p.Mood = "ok"
	}
	for _, source := range sheet.Tables {
		t := newTable(source, maxSessions, all)
		t.Folded = false // the tables are all that the page has
		p.Tables = append(p.Tables, t)
	}
	return execute(out, "sheet.html", p)
}
