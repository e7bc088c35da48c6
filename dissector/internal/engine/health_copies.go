package engine

import (
	"fmt"
	"strings"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

var foldWords = [...]string{
	capture.OtherPlace: "at another interface or hop",
	capture.Translated: "on the other side of a NAT",
	capture.Retried:    "as Wi-Fi retries",
	capture.Doubled:    "unchanged, as in pktmon, mirror ports and mergecap",
}

// folded counts the packets that the capture already held.
type folded struct {
	tally
	by [len(foldWords)]int64
}

func (h *health) countCopy(fold capture.Fold) {
	h.folded.by[fold]++
	if h.folded.add(1, h.clock.Now) {
		h.Announce(h.copiesFinding())
	}
}

func (h *health) copiesFinding() report.Finding {
	var ways []string
	for fold, count := range h.folded.by {
		if count > 0 {
			ways = append(ways, prose.Count(count, "packet")+" "+foldWords[fold])
		}
	}
	return h.New(report.CaptureCopies, h.folded.first, fmt.Sprintf(
		"The capture saw packets again, and these copies were folded into the first sighting: %s", strings.Join(ways, "; ")))
}
