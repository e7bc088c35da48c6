package viewer

import (
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/internal/safe"
)

const (
	lossWidth   = len("~14.5%")
	jitterWidth = len(" 0.9 ms")
	cellWidth   = lossWidth + jitterWidth + 3
	// heavyLoss is the share from which redundancy soon stops hiding it.
	heavyLoss = 0.1
)

// addMatrix has a row for each sender and a column for each receiver. Columns
// that do not fit go into further blocks.
func (p *sessionPage) addMatrix(d describe.Session) {
	var senders, receivers []int
	links := map[[2]int]report.Link{}
	for _, link := range d.Links() {
		senders = append(senders, link.From)
		receivers = append(receivers, link.To)
		links[[2]int{link.From, link.To}] = link
	}
	if len(links) == 0 {
		return
	}
	slices.Sort(senders)
	slices.Sort(receivers)
	senders, receivers = slices.Compact(senders), slices.Compact(receivers)
	label := func(id, width int) string { return text.Clip(safe.Text(d.Label(id)), width) }
	first := len("From")
	for _, id := range senders {
		first = max(first, widthOf(label(id, 12)))
	}
	first += 2

	loss := describe.LossOf(d.Links())
	p.section(&p.theme, "Loss and jitter")
	for block := range slices.Chunk(receivers, max((p.width-first)/cellWidth, 1)) {
		header := []run{{2, "From", p.faint}}
		for column, id := range block {
			name := "to " + label(id, cellWidth-5)
			header = append(header, run{first + (column+1)*cellWidth - widthOf(name), name, p.faint})
		}
		p.add(header...)
		for _, from := range senders {
			row := []run{{2, label(from, 12), p.plain}}
			for column, to := range block {
				end := first + (column+1)*cellWidth
				if link, captured := links[[2]int{from, to}]; captured {
					row = append(row, p.linkCell(end, link, loss.Mark(link))...)
				} else if from != to {
					row = append(row, run{end - 1, "-", p.faint})
				}
			}
			p.add(row...)
		}
	}
	p.paragraph(2, p.faint, "Each cell has the datagrams lost, then the jitter. "+loss.Legend())
}

func (p *sessionPage) linkCell(end int, link report.Link, mark string) []run {
	loss, style := mark+"0%", p.green
	if link.Lost > 0 {
		share := float64(link.Lost) / float64(describe.Sent(link))
		if loss, style = fmt.Sprintf("%s%.1f%%", mark, max(share*100, 0.1)), p.amber.Bold(true); share >= heavyLoss {
			style = p.red.Bold(true)
		}
	}
	jitter := describe.Milliseconds(link.JitterMS)
	return []run{{end - jitterWidth - len(loss), loss, style}, {end - len(jitter), jitter, p.plain}}
}
