package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

// hintedNames is as many as a hint lists: one full match.
const hintedNames = 16

// nameTest looks for a player's name: a whole one, a part or a pattern.
type nameTest struct {
	sought  string
	isPart  bool
	pattern *regexp.Regexp
}

func (n *nameTest) passes(name string) bool {
	switch {
	case name == "":
		return false
	case n.pattern != nil:
		return n.pattern.MatchString(name)
	case n.isPart:
		return strings.Contains(name, n.sought)
	}
	return name == n.sought
}

// finds reports whether it passes a name of whoever had an id at the subject's packet.
func (n *nameTest) finds(s *Subject, id *Value) bool {
	names := games.NamesAt(s.Report, int(id.low), s.At.Packet)
	return slices.ContainsFunc(names[:], n.passes)
}

// NeedsNames reports whether the filter uses players' names, and so Subject.Report.
func (f *Filter) NeedsNames() bool { return f.needs&needsNames != 0 }

// Hint says which of the filter's names no player of the sessions has, or is "".
func (f *Filter) Hint(sessions []*report.Session) string {
	if len(f.names) == 0 {
		return ""
	}
	known := games.PlayerNames(sessions)
	var hints []string
	for _, test := range f.names {
		if !slices.ContainsFunc(known, test.passes) {
			hints = append(hints, test.hint(known))
		}
	}
	return safe.Text(strings.Join(slices.Compact(hints), " "))
}

func (n *nameTest) hint(known []string) string {
	missing := fmt.Sprintf("No player is named %q", n.sought)
	if n.isPart || n.pattern != nil {
		missing = fmt.Sprintf("No player's name has %q", n.sought)
	}
	if near := nearest(n.sought, known); near != "" {
		return fmt.Sprintf("%s; did you mean %q?", missing, near)
	}
	if len(known) == 0 {
		return missing + ": the capture shows no names, so use ids."
	}
	var listed []string
	for _, name := range known[:min(len(known), hintedNames)] {
		listed = append(listed, strconv.Quote(name))
	}
	if rest := len(known) - len(listed); rest > 0 {
		listed = append(listed, prose.Number(int64(rest))+" more")
	}
	return fmt.Sprintf("%s; the capture has %s.", missing, prose.List(listed))
}

// typableNames are the names that can be completed as they are, without escapes.
func typableNames(sessions []*report.Session) []string {
	return slices.DeleteFunc(games.PlayerNames(sessions), func(name string) bool {
		return safe.Text(name) != name || strings.ContainsAny(name, `"\`)
	})
}
