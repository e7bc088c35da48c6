package viewer

// wheelRows is how far one notch of the wheel scrolls.
const wheelRows = 3

// list is a cursor in a pane that scrolls.
type list struct {
	cursor, top int
	count       int
	shown       int // items that were in sight
}

func (l *list) move(step int) { l.cursor = clamp(l.cursor+step, 0, l.count-1) }

// keepOn follows an item that has moved in the list, unless the cursor is at the top.
func (l *list) keepOn(count int, picked func(item int) bool) {
	if l.cursor == 0 || l.cursor < count && picked(l.cursor) {
		return
	}
	for item := range count {
		if picked(item) {
			l.top, l.cursor = l.top+item-l.cursor, item
			return
		}
	}
}

// fit brings the cursor into sight in a pane with so many rows, and leaves no
// rows empty that could be used.
func (l *list) fit(count, rows int, height func(item int) int) {
	l.count = count
	if l.move(0); count == 0 {
		l.top, l.shown = 0, 0
		return
	}
	// highest is the first item that can be in sight together with last.
	highest := func(last int) int {
		for used := height(last); last > 0 && used+height(last-1) <= rows; last-- {
			used += height(last - 1)
		}
		return last
	}
	l.top = min(clamp(l.top, highest(l.cursor), l.cursor), highest(count-1))
	l.shown = 1
	for used := height(l.top); l.top+l.shown < count && used+height(l.top+l.shown) <= rows; l.shown++ {
		used += height(l.top + l.shown)
	}
}

func oneRow(int) int { return 1 }

func (v *viewer) drawScrollbar(a area, l *list) {
	a.scrollbar(v.faint, int64(l.top), int64(l.shown), int64(l.count))
}
