package html

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/internal/prose"
)

const (
	// markBudget is how many marks of one kind a chart draws, over all its lanes.
	markBudget = 320
	// maxSlots is how many marks fit side by side.
	maxSlots = 100
	// maxTip is the characters of a mark's text that its hover detail shows.
	maxTip = 200
)

// strand is a lane with the timeline that it came from, since the clients of one
// server are drawn together and each has buckets of its own.
type strand struct {
	timeline.Lane
	line    *timeline.Timeline
	session int // a client's number in the report
}

// sessionStrands is empty if the capture has no times, as is clientStrands.
func sessionStrands(line *timeline.Timeline) (strands []strand) {
	if line.Count == 0 {
		return nil
	}
	for _, lane := range line.AllLanes() {
		strands = append(strands, strand{Lane: lane, line: line})
	}
	if line.Common != nil {
		strands[0].Label = "Whole " + line.Common.Label
	}
	return strands
}

func clientStrands(clients []charted) (strands []strand) {
	for _, client := range clients {
		if client.line.Count > 0 {
			lane := client.line.Lanes[0]
			lane.Label = fmt.Sprintf("#%d %s", client.session.Number, lane.Label)
			strands = append(strands, strand{lane, client.line, client.session.Number})
		}
	}
	return strands
}

// extent is the time that strands cover, and the width of their widest buckets.
func extent(strands []strand) (start, end, width time.Duration) {
	start, end = strands[0].line.Start, strands[0].line.End()
	for _, s := range strands {
		start, end, width = min(start, s.line.Start), max(end, s.line.End()), max(width, s.line.Width)
	}
	return start, end, width
}

func timeAxisOf(strands []strand) axis {
	start, end, _ := extent(strands)
	const title = "Time since the first packet"
	lobby := strands[0].line.Lobby
	switch {
	case lobby == nil || lobby.Start >= start:
		return timeAxis(title, start, end, xSteps)
	case 100*percent(start-lobby.Start)/percent(end-lobby.Start) <= 2*maxLobby: // too short to be worth a second scale
		return timeAxis(title, lobby.Start, end, xSteps)
	}
	return timeAxis(title, start, end, xSteps).afterLobby(lobby.Start)
}

func (s strand) marks(kind describe.Kind) (marks []describe.Mark) {
	for _, mark := range s.Marks {
		if mark.Kind == kind {
			marks = append(marks, mark)
		}
	}
	return marks
}

// pick is a mark that is drawn, for itself and perhaps for others near it.
type pick struct {
	describe.Mark
	others int
}

func (p pick) tip() string {
	text := p.Text
	if runes := []rune(text); len(runes) > maxTip {
		text = string(runes[:maxTip]) + "…"
	}
	if p.Stall != nil { // its packet comes a little after its start
		text = fmt.Sprintf("%s: %s; first request in packet %d", period(p.Start, p.End), text, p.Packet)
	} else {
		text = fmt.Sprintf("%s, packet %d: %s", seconds(p.Start), p.Packet, text)
	}
	if p.others > 0 {
		text += " (and " + prose.Number(p.others) + " more nearby)"
	}
	return text
}

// thin picks from each lane's marks. While they fit the budget it picks them all,
// and otherwise the worst in each slot of time, with as many slots as fit.
func thin(lanes [][]describe.Mark, x axis) [][]pick {
	for slots := 0; ; slots = cmp.Or(slots*3/4, maxSlots) {
		picks, total := make([][]pick, len(lanes)), 0
		for i, marks := range lanes {
			picks[i] = worstPerSlot(marks, x, slots)
			total += len(picks[i])
		}
		if total <= markBudget || slots == 1 {
			return picks
		}
	}
}

// worstPerSlot needs marks in order of time. With no slots, it picks them all.
func worstPerSlot(marks []describe.Mark, x axis, slots int) (picks []pick) {
	previous := -1
	for _, mark := range marks {
		slot := min(int(x.atTime(mark.Start))*slots/100, slots-1)
		if slots == 0 || slot != previous {
			picks, previous = append(picks, pick{Mark: mark}), slot
			continue
		}
		last := &picks[len(picks)-1]
		if last.others++; worse(mark, last.Mark) {
			last.Mark = mark
		}
	}
	return picks
}

func worse(a, b describe.Mark) bool {
	switch {
	case a.Finding != nil && b.Finding != nil:
		return a.Finding.Severity > b.Finding.Severity
	case a.Open != b.Open:
		return a.Open
	}
	return a.Length() > b.Length()
}

// thinKind is thin for the marks of one kind.
func thinKind(strands []strand, kind describe.Kind, x axis) [][]pick {
	var lanes [][]describe.Mark
	for _, s := range strands {
		lanes = append(lanes, s.marks(kind))
	}
	return thin(lanes, x)
}

const thinnedNote = "Where marks crowd, the worst stands for its neighbours."

func thinned(lanes [][]pick) bool {
	return slices.ContainsFunc(slices.Concat(lanes...), func(p pick) bool { return p.others > 0 })
}
