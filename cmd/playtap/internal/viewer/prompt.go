package viewer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gdamore/tcell/v2"
)

const maxTyped = 4096

// prompt is a line being typed. It has the keys until it is done.
type prompt struct {
	label  string
	typed  []rune
	cursor int
	hints  []hint
	// accept may leave the prompt open, or put another in its place.
	accept func(typed string)
	// special takes keys before the editor does, and reports whether it used one.
	special func(*tcell.EventKey) bool
	// advise gives the line above while there is no complaint.
	advise func() string

	complaint string
	// blameFrom and blameTo are the runes that the complaint is about, if blameTo > 0.
	blameFrom, blameTo int
}

func (p *prompt) set(typed string) {
	p.typed = []rune(typed)
	p.cursor = len(p.typed)
}

func (p *prompt) replace(from, to int, with string) {
	if runes := []rune(with); len(p.typed)+len(runes)-(to-from) <= maxTyped {
		p.typed, p.cursor = slices.Replace(p.typed, from, to, runes...), from+len(runes)
	}
	p.complaint, p.blameTo = "", 0
}

func (v *viewer) edit(event *tcell.EventKey) {
	p := v.prompt
	if p.special != nil && p.special(event) {
		return
	}
	switch event.Key() {
	case tcell.KeyEscape:
		v.prompt = nil
	case tcell.KeyEnter:
		p.accept(string(p.typed))
	case tcell.KeyLeft, tcell.KeyCtrlB:
		p.cursor = max(p.cursor-1, 0)
	case tcell.KeyRight, tcell.KeyCtrlF:
		p.cursor = min(p.cursor+1, len(p.typed))
	case tcell.KeyHome, tcell.KeyCtrlA:
		p.cursor = 0
	case tcell.KeyEnd, tcell.KeyCtrlE:
		p.cursor = len(p.typed)
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		p.replace(max(p.cursor-1, 0), p.cursor, "")
	case tcell.KeyDelete, tcell.KeyCtrlD:
		p.replace(p.cursor, min(p.cursor+1, len(p.typed)), "")
	case tcell.KeyCtrlU:
		p.replace(0, len(p.typed), "")
	case tcell.KeyCtrlK:
		p.replace(p.cursor, len(p.typed), "")
	case tcell.KeyCtrlW:
		p.replace(p.back(p.back(p.cursor, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) }), p.cursor, "")
	case tcell.KeyRune:
		p.replace(p.cursor, p.cursor, string(event.Rune()))
	}
}

// back is where the run of runes that ends at a place starts.
func (p *prompt) back(from int, within func(rune) bool) int {
	for from > 0 && within(p.typed[from-1]) {
		from--
	}
	return from
}

// drawPrompt draws the last rows of a: what there is to say, a pointer, and the line.
func (v *viewer) drawPrompt(a area) {
	p := v.prompt
	start := widthOf(p.label) + 2
	span := func(from, to int) int { return widthOf(string(p.typed[from:to])) }
	first := max(p.cursor-a.width, 0)
	for first < p.cursor && start+span(first, p.cursor) > a.width-2 {
		first++
	}
	var above []string
	style := v.red.Bold(true)
	if p.complaint != "" {
		above = wrap(p.complaint, a.width-2)
	} else if p.advise != nil {
		above, style = []string{p.advise()}, v.faint
	}
	if p.blameTo > 0 {
		from, to := max(p.blameFrom, first), clamp(p.blameTo, first, len(p.typed))
		above = append(above, strings.Repeat(" ", start-1+span(first, from))+strings.Repeat("▼", max(span(from, max(from, to)), 1)))
	}
	a = a.below(a.height - len(above) - 2)
	a.fill(v.plain, " ")
	a.rows(0, 1).fill(v.faint, "─")
	for y, line := range above {
		a.put(1, y+1, style, line)
	}
	a.put(1, a.height-1, v.bold, p.label)
	a.put(start, a.height-1, v.plain, string(p.typed[first:]))
	v.screen.ShowCursor(start+span(first, p.cursor), a.y+a.height-1)
}
