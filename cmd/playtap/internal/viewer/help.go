package viewer

import (
	"slices"

	"playtap/cmd/playtap/internal/games"
)

// helpPage lists the keys, over whichever screen was open.
type helpPage struct {
	*viewer
	document
}

type helpSection struct {
	page pageID // or pageCount for none
	name string
	keys []hint
}

var helpSections = []helpSection{
	{pageCount, "Everywhere", []hint{
		{"Tab, 1 2 3 4", "next screen, or one by number; Shift-Tab goes back"},
		{"↑↓←→, k j h l", "move"},
		{"PgUp PgDn, g G", "by a page, to the first or the last"},
		{"Esc", "back to the screen before"},
		{"/", "filter the messages; Tab completes, ↑ recalls"},
		{"f", "follow the selected session, or stop following"},
		{"c", "clear the filter, and stop following"},
		{"[ ]", "previous or next session"},
		{"Space, p", "pause or resume the display; capturing goes on"},
		{"Mouse", "a click selects, a second one opens; the wheel scrolls"},
		{"q, Ctrl-C", "quit"},
	}},
	{overviewID, "Overview", []hint{
		{"←→", "between blame, findings and sessions"},
		{"Enter", "go to the packet that shows it, or open the session"},
		{"t", "show it on the timeline"},
	}},
	{messagesID, "Messages", []hint{
		{"Enter, →", "into the fields, whose bytes are highlighted; unfold"},
		{"Esc, ←", "back to the list"},
		{"=", "filter by the selected field's value"},
		{"J K", "in the fields, scroll the bytes"},
		{"s", "show or hide SYNs, closes, resets and ICMP errors"},
		{"r", "from a request to its reply, and back"},
		{"t", "show it on the timeline"},
		{"G", "keep to the newest message"},
		{"E ! i", "in the margin: an error, a warning or a note is about it"},
		{"x", "in the margin: rounds were lost just before it"},
	}},
	{timelineID, "Timeline", []hint{
		{"←→, ↑↓", "move in time, and between lanes"},
		{"+ - 0, wheel", "zoom in, zoom out, fit; 0 again adds or hides a long lobby"},
		{"m", "next measure: round trip, awaited, loss, pace, traffic"},
		{"v", "in a merge, what the next machine saw"},
		{"PgUp PgDn, H L", "pan"},
		{"n N", "next or previous event"},
		{"Enter", "go to the messages at the cursor"},
		{"G", "keep to the newest time"},
	}},
	{sessionID, "Session", []hint{
		{"←→", "choose a map"},
		{"s", "save the map"},
		{"Enter", "go to the session's messages"},
	}},
	{pageCount, "Filters", filterHints()},
}

// filterHints gathers the games' examples by topic.
func filterHints() []hint {
	var compare, search, sets, presence []hint
	for _, game := range games.All() {
		examples := game.Traits().Examples
		compare = append(compare, hint{"Compare", examples.Compare})
		search = append(search, hint{"Search", examples.Search})
		sets = append(sets, hint{"Sets", examples.Sets})
		presence = append(presence, hint{"Presence", examples.Presence})
	}
	hints := slices.Concat(compare, search, sets, presence)
	hints = slices.DeleteFunc(hints, func(h hint) bool { return h.action == "" })
	return append(hints, hint{"Fields", "playtap fields lists them all"})
}

func (p *helpPage) draw(a area) {
	const actionColumn = 19
	p.reset(a)
	// The screen that the user is on comes first.
	for _, own := range []bool{true, false} {
		for _, section := range helpSections {
			if own != (section.page == p.current) {
				continue
			}
			p.section(&p.theme, section.name)
			for _, h := range section.keys {
				first := len(p.lines)
				p.paragraph(actionColumn, p.plain, h.action)
				p.lines[first] = append(p.lines[first], run{2, h.key, p.blue})
			}
		}
	}
	p.drawDocument(a, &p.document)
}

func (p *helpPage) press(k key) bool {
	if k == escape || k == "?" || k == enter {
		p.help = nil
		return true
	}
	return p.scroll(k)
}

func (p *helpPage) hints() []hint  { return []hint{{"↑↓", "scroll"}, {"Esc", "close"}} }
func (p *helpPage) status() string { return "Help" }
