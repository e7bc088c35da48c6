package summary

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
)

// Captures has a row for each file of a merge, and none for any other capture.
func Captures(r *report.Report) Table {
	t := describe.NewTable("Captures", describe.Names("File"), describe.Prose("Whose"), describe.Numbers("Clock ahead", "Drift"))
	folder := sharedFolder(r.Captures)
	merged := 0
	for _, c := range r.Captures {
		whose := cmp.Or(c.Owner, describe.Unknown)
		if c.LeftOut == "" {
			merged++
		} else {
			whose = "left out, because " + c.LeftOut
		}
		ahead := describe.Optional(c.ClockAhead, func(s report.Seconds) string { return fmt.Sprintf("%+.3f s", s) })
		drift := describe.Optional(c.DriftPPM, func(ppm float64) string { return fmt.Sprintf("~%+.0f ppm", ppm) })
		if c.LeftOut == "" && merged == 1 {
			ahead, drift = "reference", ""
		}
		t.Add(strings.TrimPrefix(c.File, folder), whose, ahead, drift)
	}
	if merged > 1 {
		t.Note = "Clocks are set by taking delay to be equal both ways, so round trips are measured and one-way delays are not."
	}
	return t
}

// sharedFolder is the folder that holds every file, or "". The report's own name has it,
// and the table has no room.
func sharedFolder(captures []report.Capture) (shared string) {
	for i, c := range captures {
		folder, _ := filepath.Split(c.File)
		if i > 0 && folder != shared {
			return ""
		}
		shared = folder
	}
	return shared
}
