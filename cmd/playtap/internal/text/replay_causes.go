package text

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"playtap/internal/prose"
	"playtap/replay"
)

// causeTotal is one cause in all the captures of a run.
type causeTotal struct {
	replay.Cause
	sessions int
}

// ReplayCauses lists what the differences of all captures come down to, the most
// widespread first. A single difference needs no list, unless it can be ignored.
func ReplayCauses(out io.Writer, outcomes []Outcome, style Style) error {
	totals := sumCauses(outcomes)
	if len(totals) == 0 || len(totals) == 1 && totals[0].Count == 1 && totals[0].Ignore == "" {
		return nil
	}
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	p.WriteString(p.Paint(Bold, "Differences by cause") + "\n")
	var flags []string
	for _, total := range totals {
		p.paragraph(2, Plain, fmt.Sprintf("%s: %s in %s", total.Name, prose.Number(total.Count), prose.Count(total.sessions, "session")))
		if flag := "--ignore " + total.Ignore; total.Ignore != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	if len(flags) > 0 {
		p.paragraph(2, Plain, "If the server differs there on purpose, as the protocol allows, add")
		p.paragraph(4, Plain, strings.Join(flags, " "))
	}
	return p.Flush()
}

func sumCauses(outcomes []Outcome) (totals []causeTotal) {
	for _, outcome := range outcomes {
		if outcome.Result == nil {
			continue
		}
		for _, cause := range outcome.Result.Causes {
			if i := slices.IndexFunc(totals, func(t causeTotal) bool { return t.Name == cause.Name }); i >= 0 {
				totals[i].Count += cause.Count
				totals[i].sessions += len(cause.Sessions)
			} else {
				totals = append(totals, causeTotal{cause, len(cause.Sessions)})
			}
		}
	}
	slices.SortStableFunc(totals, func(a, b causeTotal) int { return b.sessions - a.sessions })
	return totals
}

// firstOfEachCause leaves out the differences whose cause is in seen, and adds the rest's.
func firstOfEachCause(differences []replay.Difference, seen map[string]bool) (firsts []replay.Difference) {
	for _, d := range differences {
		if !seen[d.Cause()] {
			seen[d.Cause()] = true
			firsts = append(firsts, d)
		}
	}
	return firsts
}
