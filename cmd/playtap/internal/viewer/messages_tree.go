package viewer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/internal/prose"
)

// tree is the cursor in the fields of the selected message, and what is unfolded.
// Both carry over to the next message.
type tree struct {
	list
	toggled map[string]bool // the branches that are not as they start out
	// bytesTop is the first row of bytes in sight, which moved last for bytesOf.
	bytesTop int
	bytesOf  node
}

// node is one row of the tree.
type node struct {
	text           string
	depth          int
	branch         string // names it, if it has children
	open           bool
	offset, length int    // of its bytes
	filter         string // selects the messages that have its value
}

const packetBranch = "packet"

// nodes lists the rows of a message that are not folded away.
func (p *messagesPage) nodes(m *dissector.Message) []node {
	all := []node{{text: fmt.Sprintf("Packet %d at %s s", m.At.Packet, strings.TrimSpace(string(text.AppendTime(nil, m.At, 0)))), branch: packetBranch}}
	if all[0].open = p.tree.toggled[packetBranch]; all[0].open {
		all = append(all, p.packetNodes(m)...)
	}
	all = append(all, p.journeyNodes(m)...)
	open := !p.tree.toggled["message"]
	all = append(all, node{
		text: m.Layout.Name + ", " + prose.Count(len(m.Data), "byte"), branch: "message", open: open,
		length: len(m.Data), filter: "message == " + m.Layout.Name,
	})
	if !open {
		return all
	}
	for value := range m.Layout.Values(m.Data) {
		n := node{
			text: strings.TrimSpace(string(text.AppendField(nil, m, value))), depth: 1,
			offset: value.Offset, length: len(value.Raw), filter: filterFor(m, value),
		}
		switch {
		case value.Part && !open:
			continue
		case value.Part:
			n.depth++
		case len(value.Bits) > 0:
			n.branch = fmt.Sprint(value.Name, value.Entry)
			n.open = p.tree.toggled[n.branch]
			open = n.open
		}
		all = append(all, n)
	}
	return all
}

func (p *messagesPage) packetNodes(m *dissector.Message) (nodes []node) {
	add := func(filter, format string, args ...any) {
		nodes = append(nodes, node{text: fmt.Sprintf(format, args...), depth: 1, filter: filter})
	}
	transport, family := "udp", "ip"
	if m.TCP {
		transport = "tcp"
	}
	source, destination := m.Flow.Src.AddrPort(), m.Flow.Dst.AddrPort()
	if source.Addr().Is6() {
		family = "ipv6"
	}
	add(fmt.Sprintf("%s.src == %s", family, source.Addr()), "from: %s", source)
	add(fmt.Sprintf("%s.dst == %s", family, destination.Addr()), "to: %s", destination)
	add(transport, "transport: %s", strings.ToUpper(transport))
	if number := p.state.Number(m.Session); m.Session != 0 {
		add(fmt.Sprint("session == ", number), "session: %d (%s)", number, m.Protocol)
	}
	if m.Request != 0 {
		add(fmt.Sprint("reply.request == ", m.Request), "answers: packet %d, after %s", m.Request, prose.Duration(m.Elapsed))
	}
	if m.Skipped > 0 {
		add(games.Of(m.Protocol).Vocabulary().SkippedField, "missing rounds before it: %d", m.Skipped)
	}
	return nodes
}

func filterFor(m *dissector.Message, value field.Value) string {
	name := m.Layout.Prefix + "." + value.Name
	switch value.Kind {
	case field.Bytes, field.Leftover:
		return name
	case field.Latin1, field.UTF8:
		return name + " == " + strconv.Quote(value.String())
	}
	return name + " == " + value.String()
}

// enterTree also leaves the tail, or the message would change under the cursor.
func (p *messagesPage) enterTree() { p.wanted, p.tail, p.inTree = p.cursor(), false, true }

// pressInTree reports whether it used the key.
func (p *messagesPage) pressInTree(k key, m *dissector.Message) bool {
	t, nodes := &p.tree, p.nodes(m)
	t.count = len(nodes)
	t.move(0)
	switch n, step := nodes[t.cursor], k.step(t.shown); {
	case step != 0:
		t.move(step)
	case k == enter, k == right && !n.open, k == left && n.open && n.depth > 0:
		t.toggle(n)
	case k == right:
		t.move(1)
	case k == left && n.depth > 1:
		for nodes[t.cursor].depth > 1 {
			t.cursor--
		}
	case k == left, k == escape:
		p.inTree = false
	case k == "J":
		t.bytesTop += max(t.shown-1, 1)
	case k == "K":
		t.bytesTop -= max(t.shown-1, 1)
	case k == "=" && n.filter != "":
		p.askFilter(n.filter)
	default:
		return false
	}
	return true
}

func (t *tree) toggle(n node) {
	if t.toggled == nil {
		t.toggled = map[string]bool{}
	}
	t.toggled[n.branch] = !t.toggled[n.branch]
}

// pickByte selects the field that holds a byte.
func (t *tree) pickByte(nodes []node, offset int) {
	if at := slices.IndexFunc(nodes, func(n node) bool { return n.depth == 1 && offset >= n.offset && offset < n.offset+n.length }); at >= 0 {
		t.cursor = at
	}
}
