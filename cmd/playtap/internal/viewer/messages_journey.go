package viewer

import (
	"fmt"
	"strconv"
	"strings"

	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/internal/prose"
)

const journeyBranch = "journey"

func lost(m *dissector.Message) bool { return m.Journey != nil && m.Journey.Lost }

// journeyNodes say where merged captures saw a message. The branch starts folded,
// so its own row has the gist.
func (p *messagesPage) journeyNodes(m *dissector.Message) []node {
	if m.Journey == nil {
		return nil
	}
	var names []string
	var rows []node
	for i, sighting := range m.Journey.Sightings {
		name := p.state.Captures[sighting.Vantage]
		names = append(names, name)
		at := strings.TrimSpace(string(text.AppendTime(nil, text.SightingTime(m, sighting), 0)))
		if i > 0 {
			at = "~" + at
		}
		row := node{text: fmt.Sprintf("%s: %s s", name, at), depth: 1, filter: "merge.seen == " + strconv.Quote(name)}
		if end := text.EndName(sighting.End); end != "" {
			row.text += ", at the " + end
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 {
		rows = append(rows, node{text: "~ if delay is equal both ways", depth: 1})
	}
	top := node{text: "Seen by " + prose.List(names), branch: journeyBranch, open: p.tree.toggled[journeyBranch]}
	if lost(m) {
		top.text = fmt.Sprintf("Lost on the way to %s; seen by %s", p.state.Captures[m.Journey.LostAt], prose.List(names))
		top.filter = "merge.lost"
	}
	if !top.open {
		return []node{top}
	}
	return append([]node{top}, rows...)
}
