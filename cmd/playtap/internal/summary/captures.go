package summary

import (
	"cmp"
	"fmt"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

// Captures has a row for each file of a merge, and none for any other capture.
func Captures(r *report.Report) Table {
	t := describe.NewTable("Captures", describe.Names("File"), describe.Prose("Whose"), describe.Numbers("Clock ahead", "Drift"))
	merged := 0
	for _, c := range r.Captures {
		whose := cmp.Or(c.Owner, describe.Unknown)
		if c.LeftOut == "" {
			merged++
		} else {
			whose = "left out, because " + c.LeftOut
		}
		ahead := describe.Optional(c.ClockAhead, func(s report.Seconds) string { return fmt.Sprintf("%+.3f s", s) })
		drift := describe.Optional(c.DriftPPM, func(ppm float64) string { return fmt.Sprintf("%+.1f ppm", ppm) })
		if c.LeftOut == "" && merged == 1 {
			ahead, drift = "reference", ""
		}
		t.Add(c.File, whose, ahead, drift)
	}
	if merged > 1 {
		t.Note = "Clocks are set by taking delay to be equal both ways, so round trips are measured and one-way delays are not."
	}
	return t
}
