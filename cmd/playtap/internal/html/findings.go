package html

import (
	"cmp"
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const maxFindings = 30

type findingList struct {
	Items   []findingItem
	Omitted string
}

type findingItem struct {
	Number          int
	Severity        report.Severity
	Code            report.Code
	Sentence, Place string
	Advice          string
	Target          string // the id of its pin, or else of its session, if the page has either
}

// shortlist picks the findings to list. Of those with one code, it prefers the
// ones whose session has charts, and of stalls the longest.
func shortlist(ranked []report.Ranked, charts map[*report.Session]string, all bool) ([]report.Ranked, []summary.CodeCount) {
	if all {
		return ranked, nil
	}
	var near, far []report.Ranked
	for _, finding := range ranked {
		if charts[finding.Session] != "" {
			near = append(near, finding)
		} else {
			far = append(far, finding)
		}
	}
	slices.SortStableFunc(near, func(a, b report.Ranked) int { return cmp.Compare(stallLength(b), stallLength(a)) })
	shown, omitted := summary.Shortlist(append(near, far...), maxFindings)
	slices.SortFunc(shown, func(a, b report.Ranked) int { return cmp.Compare(a.Number, b.Number) })
	slices.SortStableFunc(omitted, func(a, b summary.CodeCount) int { return cmp.Compare(b.Severity, a.Severity) })
	return shown, omitted
}

// stallLength is in milliseconds, and 0 for any other finding.
func stallLength(f report.Ranked) int {
	if f.Code != report.LockstepStall {
		return 0
	}
	for _, stall := range games.Describe(f.Session).Stalls() {
		if stall.Packet == f.Packet {
			return stall.MS
		}
	}
	return 0
}

// pinSet ties the list of findings to the timelines.
type pinSet map[*report.Finding]*pinState

type pinState struct {
	number int
	listed bool
	drawn  bool
}

func newPinSet(ranked, shown []report.Ranked) pinSet {
	pins := pinSet{}
	for _, finding := range ranked {
		pins[finding.Finding] = &pinState{number: finding.Number}
	}
	for _, finding := range shown {
		pins[finding.Finding].listed = true
	}
	return pins
}

// newFindingList needs the timelines to have been drawn.
func newFindingList(shown []report.Ranked, omitted []summary.CodeCount, pins pinSet, places map[*report.Session]string) (list findingList) {
	for _, f := range shown {
		item := findingItem{f.Number, f.Severity, f.Code, summary.Sentence(f.Finding), summary.Place(f), summary.Advice(f.Finding), places[f.Session]}
		if pins[f.Finding].drawn {
			item.Target = fmt.Sprint("mark-", f.Number)
		}
		list.Items = append(list.Items, item)
	}
	var counts []string
	for _, code := range omitted {
		counts = append(counts, prose.Number(code.Count)+" "+string(code.Code))
	}
	if len(counts) > 0 {
		list.Omitted = "Not shown: " + prose.List(counts) + ". Use --all to list them."
	}
	return list
}
