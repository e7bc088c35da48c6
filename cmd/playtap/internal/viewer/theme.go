package viewer

import (
	"os"

	"github.com/gdamore/tcell/v2"

	"playtap/dissector/report"
)

// theme never sets a background, and its colours are mid-tones, so it reads on
// light and on dark. Colour only ever repeats what a word or a glyph says.
type theme struct {
	plain, bold, faint, chosen tcell.Style
	red, amber, green, blue    tcell.Style
}

func themeFor(screen tcell.Screen) theme {
	plain := tcell.StyleDefault
	colour := func(basic, rich int) tcell.Style {
		switch colours := screen.Colors(); {
		case colours < 8 || os.Getenv("NO_COLOR") != "":
			return plain
		case colours < 256:
			return plain.Foreground(tcell.PaletteColor(basic))
		}
		return plain.Foreground(tcell.PaletteColor(rich))
	}
	return theme{
		plain: plain, bold: plain.Bold(true), faint: plain.Dim(true), chosen: plain.Reverse(true),
		red: colour(1, 167), amber: colour(3, 136), green: colour(2, 64), blue: colour(6, 32),
	}
}

func (t *theme) severity(s report.Severity) tcell.Style {
	return [...]tcell.Style{t.green, report.Note: t.blue, report.Warning: t.amber.Bold(true), report.Error: t.red.Bold(true)}[s]
}

// severityGlyph tells the severities apart in one cell.
func severityGlyph(s report.Severity) string {
	return [...]string{" ", report.Note: "i", report.Warning: "!", report.Error: "E"}[s]
}
