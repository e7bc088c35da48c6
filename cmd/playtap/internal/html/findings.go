package html

import (
	"fmt"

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
// ones whose session has charts.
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
	return summary.Shortlist(append(near, far...), maxFindings)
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
