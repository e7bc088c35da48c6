package viewer

import (
	"fmt"
	"slices"

	"github.com/gdamore/tcell/v2"
)

// key is a character, or one of the names below.
type key string

const (
	up, down, left, right key = "up", "down", "left", "right"
	pageUp, pageDown      key = "page up", "page down"
	home, end             key = "home", "end"
	enter, escape         key = "enter", "escape"
	tab, backTab          key = "tab", "back tab"
)

// far is a step that reaches either end of any list.
const far = 1 << 30

func keyOf(event *tcell.EventKey) key {
	if event.Key() == tcell.KeyRune {
		if at := slices.Index([]rune("kjhlgG"), event.Rune()); at >= 0 {
			return [...]key{up, down, left, right, home, end}[at]
		}
		return key(event.Rune())
	}
	return map[tcell.Key]key{
		tcell.KeyUp: up, tcell.KeyDown: down, tcell.KeyLeft: left, tcell.KeyRight: right,
		tcell.KeyPgUp: pageUp, tcell.KeyCtrlB: pageUp, tcell.KeyPgDn: pageDown, tcell.KeyCtrlF: pageDown,
		tcell.KeyHome: home, tcell.KeyEnd: end, tcell.KeyEnter: enter, tcell.KeyEscape: escape,
		tcell.KeyTab: tab, tcell.KeyBacktab: backTab, tcell.KeyF1: "?",
	}[event.Key()]
}

// step is how far a key moves in a list with that many rows in sight, or 0.
func (k key) step(rows int) int {
	switch k {
	case up:
		return -1
	case down:
		return 1
	case pageUp:
		return -max(rows-1, 1)
	case pageDown:
		return max(rows-1, 1)
	case home:
		return -far
	case end:
		return far
	}
	return 0
}

func (v *viewer) handle(event tcell.Event) {
	switch event := event.(type) {
	case *tcell.EventResize:
		v.screen.Sync()
	case *tcell.EventError:
		v.failure = fmt.Errorf("the terminal has gone away: %w", event)
		v.quit()
	case *tcell.EventMouse:
		v.point(event)
	case *tcell.EventKey:
		switch v.notice = (notice{}); {
		case event.Key() == tcell.KeyCtrlC:
			v.quit()
		case event.Key() == tcell.KeyCtrlL:
			v.screen.Sync()
		case v.prompt != nil:
			v.edit(event)
		case !v.page().press(keyOf(event)):
			v.pressAnywhere(keyOf(event))
		}
	}
}

func (v *viewer) pressAnywhere(k key) {
	switch k {
	case "q":
		v.quit()
	case "?":
		v.help = &helpPage{viewer: v}
	case tab:
		v.show((v.current + 1) % pageCount)
	case backTab:
		v.show((v.current + pageCount - 1) % pageCount)
	case "1", "2", "3", "4":
		v.show(pageID(k[0] - '1'))
	case escape:
		v.current, v.cameFrom = v.cameFrom, overviewID
	case "/":
		v.askFilter(v.selection.text)
	case "c":
		v.selection.clear()
	case "f":
		v.toggleFollow()
	case "[":
		v.turnSession(-1)
	case "]":
		v.turnSession(1)
	case " ", "p":
		if v.paused = !v.paused && !v.latest.Done; !v.paused {
			v.state = v.latest
		}
	}
}

func (v *viewer) toggleFollow() {
	switch s := v.inHand(); {
	case v.selection.session != 0:
		v.selection.follow(0)
	case s != nil:
		v.selection.follow(s.ID)
		if v.current == overviewID || v.current == sessionID {
			v.show(messagesID)
		}
	}
}

// turnSession goes to the session before or after the one in hand.
func (v *viewer) turnSession(step int) {
	all := v.state.Report.Sessions
	if len(all) == 0 {
		return
	}
	next := all[(slices.Index(all, v.inHand())+step+len(all))%len(all)]
	if v.session = next.ID; v.selection.session != 0 || v.current == messagesID {
		v.selection.follow(next.ID)
	}
	v.overview.chosenPane = sessionsPane
}

// mouse holds what the last drawing made clickable.
type mouse struct {
	targets []target
	held    bool
}

// target's functions take a place within its area.
type target struct {
	area
	click func(x, y int)
	wheel func(x, step int)
}

func (v *viewer) onClick(a area, click func(x, y int)) {
	v.mouse.targets = append(v.mouse.targets, target{area: a, click: click})
}

func (v *viewer) onWheel(a area, wheel func(x, step int)) {
	v.mouse.targets = append(v.mouse.targets, target{area: a, wheel: wheel})
}

func (v *viewer) point(event *tcell.EventMouse) {
	x, y := event.Position()
	pressed := event.Buttons()&tcell.ButtonPrimary != 0
	clicked := pressed && !v.mouse.held
	step := map[tcell.ButtonMask]int{tcell.WheelUp: -1, tcell.WheelDown: 1}[event.Buttons()]
	if v.mouse.held = pressed; v.prompt != nil {
		return
	}
	for _, t := range v.mouse.targets {
		switch {
		case !t.contains(x, y):
		case clicked && t.click != nil:
			v.notice = notice{}
			t.click(x-t.x, y-t.y)
			return
		case step != 0 && t.wheel != nil:
			t.wheel(x-t.x, step)
			return
		}
	}
}
