package viewer

import (
	"fmt"
	"strings"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/games"
	"playtap/internal/prose"
)

const leastWidth, leastHeight = 50, 14

var pageNames = [pageCount]string{"Overview", "Messages", "Timeline", "Session"}

// hint names a key in the bottom line.
type hint struct{ key, action string }

// notice replaces the status until the next key.
type notice struct {
	text  string
	style tcell.Style
}

func (v *viewer) tell(format string, args ...any) {
	v.notice = notice{fmt.Sprintf(format, args...), v.bold}
}

func (v *viewer) fail(format string, args ...any) {
	v.notice = notice{fmt.Sprintf(format, args...), v.red.Bold(true)}
}

func (v *viewer) draw() {
	v.layOut()
	v.screen.Show()
}

// layOut draws without showing. It also starts the work that the screen needs.
func (v *viewer) layOut() {
	v.advanceSelection()
	v.screen.Clear()
	v.screen.HideCursor()
	v.mouse.targets = v.mouse.targets[:0]
	all := area{screen: v.screen}
	if all.width, all.height = v.screen.Size(); all.width < leastWidth || all.height < leastHeight {
		all.paragraph(0, 0, v.plain, fmt.Sprintf("The viewer needs %dx%d. Enlarge the window, or press q and use playtap analyze.", leastWidth, leastHeight))
		return
	}
	v.drawTabs(all.rows(0, 1))
	v.page().draw(all.rows(1, all.height-3))
	if v.prompt != nil {
		v.drawPrompt(all.rows(0, all.height-1))
		v.drawHints(all.below(all.height-1), v.prompt.hints, nil)
		return
	}
	v.drawStatus(all.rows(0, all.height-1))
	hints := v.page().hints()
	if v.paused {
		hints = append([]hint{{"Space", "resume"}}, hints...)
	} else if v.arriving() {
		hints = append([]hint{{"Space", "pause"}}, hints...)
	}
	v.drawHints(all.below(all.height-1), hints, []hint{{"?", "help"}, {"q", "quit"}})
}

func (v *viewer) drawTabs(a area) {
	x := 0
	for id, name := range pageNames {
		start, label := x, fmt.Sprintf(" %d %s ", id+1, name)
		if pageID(id) == v.current && v.help == nil {
			x = a.put(x, 0, v.chosen.Bold(true), label)
		} else {
			x = a.put(x, 0, v.plain, label)
			a.put(start+1, 0, v.faint, label[1:2])
		}
		v.onClick(a.columns(start, x-start), func(int, int) { v.show(pageID(id)) })
	}
	a = a.columns(x+1, a.width)
	end := a.width - 1
	if label, style := v.activity(); label != "" {
		end = a.putRight(end, 0, style, label) - 1
	}
	a.columns(0, end).putRight(end, 0, v.faint, v.Name)
}

func (v *viewer) activity() (string, tcell.Style) {
	switch s := v.latest; {
	case v.paused:
		return " PAUSED ", v.amber.Reverse(true).Bold(true)
	case s.Err != nil:
		return " STOPPED ", v.red.Reverse(true).Bold(true)
	case s.Done:
		return "", v.plain
	case v.live():
		return " LIVE ", v.green.Reverse(true).Bold(true)
	case v.Size > 0:
		return fmt.Sprintf("loading %d%%", min(s.Offset*100/v.Size, 99)), v.bold
	}
	return "reading", v.bold
}

// drawStatus draws the last row of a, and more if a notice needs it.
func (v *viewer) drawStatus(a area) {
	if v.notice.text != "" {
		a = a.below(a.height - len(wrap(v.notice.text, a.width-1)))
		a.fill(v.plain, " ")
		a.paragraph(1, 0, v.notice.style, v.notice.text)
		return
	}
	a = a.below(a.height - 1)
	a.fill(v.faint, "─")
	end := a.width - 1
	if dropped := v.latest.Dropped; dropped > 0 {
		end = a.putRight(end, 0, v.red.Bold(true), " "+prose.Number(dropped)+" dropped ") - 1
	} else if v.live() {
		end = a.putRight(end, 0, v.faint, " 0 dropped ") - 1
	}
	if v.paused {
		end = a.putRight(end, 0, v.bold, " "+prose.Number(int64(v.latest.End()-v.state.End()))+" new ") - 1
	}
	if status := v.page().status(); status != "" {
		a.columns(0, end).put(1, 0, v.plain, " "+status+" ")
	}
}

// drawHints leaves out the last of the hints if need be, but none of always.
func (v *viewer) drawHints(a area, hints, always []hint) {
	size := func(h hint) int { return widthOf(h.key) + len(h.action) + 3 }
	room, x := a.width+1, 1
	for _, h := range always {
		room -= size(h)
	}
	for i, h := range append(hints[:len(hints):len(hints)], always...) {
		if i >= len(hints) || x+size(h) <= room {
			x = a.put(a.put(x, 0, v.bold, h.key)+1, 0, v.faint, h.action) + 2
		}
	}
}

// heading draws a rule with a title, which is bold on the pane that has the keys.
func (v *viewer) heading(a area, title string, focused bool) {
	a.rows(0, 1).fill(v.faint, "─")
	if focused {
		a.put(1, 0, v.bold, " "+title+" ")
	} else {
		a.put(1, 0, v.faint, " "+title+" ")
	}
}

// highlight marks a pane's selected rows.
func (v *viewer) highlight(a area, focused bool) {
	if a.put(0, 0, v.bold, "▸"); focused {
		a.restyle(v.chosen)
	}
}

// nothing explains an empty screen.
func (v *viewer) nothing(a area, finished string) {
	switch {
	case v.state.Done:
	case v.live():
		finished = "Listening on " + v.Name + "; no " + games.AnyName() + " traffic yet."
	default:
		finished = "Reading " + v.Name + "…"
	}
	a.paragraph(1, 1, v.plain, finished)
}

func joined(parts ...string) string {
	var filled []string
	for _, part := range parts {
		if part != "" {
			filled = append(filled, part)
		}
	}
	return strings.Join(filled, " · ")
}
