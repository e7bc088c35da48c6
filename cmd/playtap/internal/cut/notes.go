package cut

import (
	"regexp"

	"playtap/capture"
)

// findingComment matches the comments of an earlier cut, which need not be true of this one.
var findingComment = regexp.MustCompile(`^[a-z-]+\.[a-z-]+ \((note|warning|error)\): `)

// NewNotes returns a collector of the notes that a cut should keep.
func NewNotes() *capture.Notes { return &capture.Notes{Stale: findingComment.Match} }
