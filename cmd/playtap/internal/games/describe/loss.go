package describe

import (
	"slices"

	"playtap/dissector/report"
)

// Loss says how the loss on a session's links is known.
type Loss struct{ SomeExact, SomeEstimated bool }

// LossOf looks at all of a session's links.
func LossOf(links []report.Link) Loss {
	return Loss{SomeExact: slices.ContainsFunc(links, exact), SomeEstimated: slices.ContainsFunc(links, estimated)}
}

func exact(link report.Link) bool     { return link.LostFrom == "captures" }
func estimated(link report.Link) bool { return !exact(link) }

// Mark goes before a link's loss, and is "~" for an estimate. An estimate of none
// needs it only beside exact counts.
func (l Loss) Mark(link report.Link) string {
	if estimated(link) && (link.Lost > 0 || l.SomeExact) {
		return "~"
	}
	return ""
}

// Legend is a sentence that explains the marks.
func (l Loss) Legend() string {
	switch {
	case !l.SomeExact:
		return "~ marks an estimate."
	case l.SomeEstimated:
		return "Loss is exact where both ends were captured, and ~ marks an estimate."
	}
	return "Loss is exact, since both ends of each link were captured."
}

// Sent counts a link's datagrams as its sender did: the lost ones too, and each once.
func Sent(link report.Link) int { return link.Datagrams - link.Duplicated + link.Lost }
