package text

import (
	"bufio"
	"io"

	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
)

// maxSheetRows holds a long evening's matches, and everyone who played in them.
const maxSheetRows = 60

// Sheet writes a verdict and its tables.
func Sheet(out io.Writer, sheet summary.Sheet, style Style) error {
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	paint := Bold
	if sheet.Worst > report.Note {
		paint = PaintOf(sheet.Worst)
	} else if sheet.Clean {
		paint = Green
	}
	p.paragraph(0, paint, sheet.Verdict)
	p.paragraph(0, Faint, sheet.Extent)
	for _, t := range sheet.Tables {
		p.firstRows(0, t, maxSheetRows)
	}
	return p.finish()
}
