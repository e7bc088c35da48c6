package html

import (
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// matrix is the loss on each link, with a row for each sender.
type matrix struct {
	Rows    []matrixRow // the columns are the same players
	Dense   bool        // too many for names above the columns, or for decimals
	Partial bool        // some links are not in the capture
	Legend  string      // says which loss is exact
}

type matrixRow struct {
	ID    int
	Label string
	Cells []matrixCell
}

type matrixCell struct{ Class, Text, Tip string }

// heatSteps are the percentages at which a cell gets darker. The legend names them.
var heatSteps = []float64{1, 5, 15}

// lossMatrix is nil for a session with no links between players.
func lossMatrix(s *report.Session) *matrix {
	d := games.Describe(s)
	if len(d.Links()) == 0 {
		return nil
	}
	links := map[[2]int]report.Link{}
	var ids []int
	for _, link := range d.Links() {
		links[[2]int{link.From, link.To}] = link
		ids = append(ids, link.From, link.To)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	loss := describe.LossOf(d.Links())
	m := &matrix{Dense: len(ids) > 5, Legend: "Loss on one link is an estimate."}
	if loss.SomeExact {
		m.Legend = loss.Legend()
	}
	for _, from := range ids {
		row := matrixRow{ID: from, Label: d.Label(from)}
		for _, to := range ids {
			route := row.Label + " to " + d.Label(to) + ": "
			if link, captured := links[[2]int{from, to}]; captured {
				cell := lossCell(link, route+loss.Mark(link), m.Dense)
				if loss.SomeExact {
					cell.Text = loss.Mark(link) + cell.Text
				}
				row.Cells = append(row.Cells, cell)
			} else if from == to {
				row.Cells = append(row.Cells, matrixCell{Class: "self"})
			} else {
				row.Cells = append(row.Cells, matrixCell{"absent", "-", route + "not in the capture"})
				m.Partial = true
			}
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

func lossCell(link report.Link, tipStart string, dense bool) matrixCell {
	sent := max(link.Datagrams-link.Duplicated+link.Lost, 1)
	tip := fmt.Sprintf("%s%s of %s lost", tipStart, prose.Number(link.Lost), prose.Count(sent, "datagram"))
	if link.Lost == 0 {
		return matrixCell{"heat0", "0", tip}
	}
	share, heat := 100*float64(link.Lost)/float64(sent), 1
	for _, step := range heatSteps {
		if share >= step {
			heat++
		}
	}
	text := fmt.Sprintf("%.1f", share)
	switch {
	case dense && share < 1:
		text = "<1"
	case dense:
		text = fmt.Sprintf("%.0f", share)
	case share < 0.1:
		text = "<0.1"
	}
	return matrixCell{fmt.Sprint("heat", heat), text, tip + ", " + prose.Count(link.Repaired, "input") + " repaired"}
}
