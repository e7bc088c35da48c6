package viewer

import (
	"fmt"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/index"
	"playtap/dissector"
	"playtap/internal/prose"
)

// messagesPage is the list of messages, above the details of the selected one.
type messagesPage struct {
	*viewer
	// wanted is where the cursor belongs. It stays put while a filter hides that
	// message or has yet to reach it, and the cursor rests nearby.
	wanted, top index.ID
	tail        bool // the cursor keeps to the newest message
	centre      bool // the cursor has jumped
	height      int
	widths      [listColumns]int
	tree        tree
	inTree      bool
}

func (p *messagesPage) cursor() index.ID {
	rows := p.rows()
	if id := rows.Next(p.wanted); id != index.None && !p.tail {
		return id
	}
	return rows.Previous(p.state.End())
}

// walk goes up to so many rows from a message.
func walk(rows rows, id index.ID, step int) index.ID {
	for ; step < 0 && rows.Previous(id-1) != index.None; step++ {
		id = rows.Previous(id - 1)
	}
	for ; step > 0 && rows.Next(id+1) != index.None; step-- {
		id = rows.Next(id + 1)
	}
	return id
}

func (p *messagesPage) move(step int) {
	switch cursor := p.cursor(); {
	case step == -far:
		p.wanted, p.tail = 0, false
	case step == far:
		p.tail = true
	case cursor != index.None:
		p.wanted, p.tail = walk(p.rows(), cursor, step), p.tail && step > 0
	}
}

// selected is the message at the cursor, or nil.
func (p *messagesPage) selected() *dissector.Message {
	cursor := p.cursor()
	if cursor == index.None {
		return nil
	}
	m, _ := p.state.Reader().Read(cursor)
	return m
}

// openPacket shows a packet's message, among those of its session.
func (p *messagesPage) openPacket(session int, packet int64) {
	// What a session's finding points at may be another session's, such as chat that was not relayed.
	for _, scope := range []int{session, 0} {
		if id := p.state.OfPacket(index.Session(scope).WithSignals(), packet); id != index.None {
			p.open(session, id)
			return
		}
	}
	p.openNear(session, packet)
}

// openNear stands in for a packet that has no row, and says so.
func (p *messagesPage) openNear(session int, packet int64) {
	shown := p.state.ShownAt(session, packet)
	id := p.state.AtPacket(index.Session(session).WithSignals(), shown)
	// The packet may be listed in another session, or in none.
	if own := p.state.OfPacket(index.Scope{Signals: true}, packet); own != index.None && p.state.OfPacket(index.Session(session).WithSignals(), packet) == index.None {
		id = own
	}
	if !p.open(session, id) {
		return
	}
	m, _ := p.state.Reader().Read(id)
	switch {
	case m.At.Packet > packet && p.state.First() > 0:
		p.tell("Packet %d has left the history; this is the nearest message.", packet)
	case id == p.state.AtPacket(index.Session(session).WithSignals(), packet):
		p.tell("Packet %d holds no message; this is the nearest.", packet)
	default:
		p.tell("Packet %d holds no message; this is the last before it.", packet)
	}
}

// open turns to a message and follows its session, if there are others.
func (p *messagesPage) open(session int, id index.ID) bool {
	if id == index.None {
		p.tell("There is no message to go to.")
		return false
	}
	if len(p.state.Sessions) == 1 {
		session = 0
	}
	p.selection.follow(session)
	p.jump(id)
	p.show(messagesID)
	return true
}

// jump moves to a message, and lifts whatever would hide it.
func (p *messagesPage) jump(id index.ID) {
	p.wanted, p.tail, p.centre, p.inTree = id, false, true, false
	m, _ := p.state.Reader().Read(id)
	if m.Session != p.selection.session {
		p.selection.follow(0)
	}
	if m.Signal() && !p.selection.passes(p.state, id) {
		p.selection.showSignals(true)
	}
	if !p.selection.passes(p.state, id) {
		p.selection.filter, p.selection.text = nil, ""
		p.selection.restart()
		p.tell("The filter hid this message, so it is off; / then ↑ brings it back.")
	}
}

// refilter keeps the cursor on a message that the new filter takes. Otherwise it
// goes to the first match, or in a live capture to the newest.
func (p *messagesPage) refilter(selected index.ID) {
	switch {
	case p.tail && !p.state.Done:
	case selected != index.None && p.selection.passes(p.state, selected):
		p.wanted, p.tail, p.centre = selected, false, true
	default:
		p.wanted, p.tail = 0, p.live()
	}
}

func (p *messagesPage) press(k key) bool {
	m := p.selected()
	if m != nil && p.inTree && p.pressInTree(k, m) {
		return true
	}
	switch step := k.step(p.height); {
	case step != 0:
		p.move(step)
	case k == "s":
		p.selection.showSignals(!p.selection.signals)
	case m == nil:
		return false
	case k == enter, k == right:
		p.enterTree()
	case k == "r":
		if other := p.state.Counterpart(p.cursor()); other != index.None {
			p.jump(other)
		} else {
			p.tell("This %s has no request or reply in the capture.", m.Layout.Name)
		}
	case (k == "f" || k == "t") && p.state.Session(m.Session) == nil && p.selection.session == 0:
		p.tell("This message belongs to no known session.")
	case k == "t" && !m.At.Untimed && p.state.Session(m.Session) != nil:
		player := m.From
		if player == dissector.NoPlayer {
			player = m.To
		}
		p.timeline.reveal(m.Session, new(m.At.Time.Seconds()), personOf(games.Describe(p.state.Session(m.Session)), player, m.At.Packet))
	default:
		// The keys of all screens act on this message's session, and keep it selected.
		if m.Session != 0 && k != escape {
			p.session = m.Session
		}
		if !p.tail && (k == "f" || k == "c") {
			p.wanted, p.centre = p.cursor(), true
		}
		return false
	}
	return true
}

func (p *messagesPage) hints() []hint {
	if p.inTree {
		return []hint{{"Enter", "fold"}, {"=", "filter by field"}, {"Esc", "list"}, {"J K", "bytes"}, {"r", "reply"}}
	}
	hints := []hint{{"/", "filter"}, {"Enter", "fields"}, {"f", "follow"}, {"r", "reply"}, {"t", "timeline"}, {"Tab", "screen"}}
	if p.selection.active() {
		hints[2] = hint{"c", "clear"}
	}
	if p.live() && !p.tail {
		hints = append([]hint{{"G", "tail"}}, hints...)
	}
	return hints
}

func (p *messagesPage) status() string {
	if m := p.selected(); p.inTree && m != nil {
		// The tree may be too narrow for the field.
		nodes := p.nodes(m)
		return nodes[min(p.tree.cursor, len(nodes)-1)].text
	}
	s, rows := &p.selection, p.rows()
	place, progress, followed, filtered := "no messages", "", "", ""
	if cursor := p.cursor(); cursor != index.None {
		place = prose.Number(rows.Rank(cursor)+1) + " of " + prose.Number(rows.Len())
	}
	if first, end := p.state.First(), p.state.End(); s.active() && s.job.running() && end-s.scanned > checkEvery && s.shown == s.found {
		progress = fmt.Sprintf("searching %d%%", max(s.scanned-first, 0)*100/(end-first))
	} else if p.tail && !p.state.Done {
		progress = "tail"
	}
	if s.session != 0 {
		followed = fmt.Sprint("following session ", p.state.Number(s.session))
	}
	if s.filter != nil {
		filtered = joined(s.hint(p.state), "filter: "+s.text)
	}
	if first := p.state.First(); first > 0 {
		return joined(place, progress, followed, filtered, prose.Number(int64(first))+" forgotten")
	}
	return joined(place, progress, followed, filtered)
}
