package tally

import (
	"fmt"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// verdict names who cost the most, then the whole, then what the summary cannot speak for.
func (s *Summary) verdict() string {
	sentences := slices.Concat([]string{s.culprit(), s.outcome(), s.cost()}, s.reserves())
	return strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
}

func (s *Summary) culprit() string {
	if len(s.Players) == 0 || s.Players[0].LostMS == 0 {
		return ""
	}
	p := s.Players[0]
	cause := "cause"
	if len(p.causes) > 1 {
		cause = "usual cause"
	}
	// Whoever leads by less than the error of measurement is not singled out.
	rivals := count(s.Players[1:], func(other *Player) bool { return float64(other.LostMS)*lostSlack >= float64(p.LostMS) })
	others := ""
	if rivals > 0 {
		others = ", and " + prose.Count(rivals, "other player") + " about as much"
	}
	matches := prose.Count(p.Matches, "match")
	if p.MatchesBlamed < p.Matches {
		matches = prose.Number(p.MatchesBlamed) + " of " + matches
	}
	return fmt.Sprintf("%s cost the others %s in %s (%s: %s)%s.", p.label(), describe.WholeMilliseconds(p.LostMS), matches, cause, p.Cause, others)
}

func (s *Summary) outcome() string {
	troubled := count(s.Sessions, func(each *Session) bool { return each.Worst > report.Note })
	switch {
	case s.Captures == 0:
		return "Nothing was summed up."
	case len(s.Sessions) == 0:
		return "No " + games.AnyName() + " session was found."
	case s.clean():
		return "No problems in " + s.sessionCounts() + "."
	case troubled == 0:
		return "The summary covers " + s.sessionCounts() + ", with no warning in what was captured."
	}
	return fmt.Sprintf("Of %s, %s had warnings or errors.", s.sessionCounts(), prose.Number(troubled))
}

func (s *Summary) clean() bool {
	return len(s.Sessions) > 0 && s.Worst <= report.Note && len(s.reserves()) == 0
}

func (s *Summary) sessionCounts() string {
	var parts []string
	for _, game := range games.All() {
		traits := game.Traits()
		if n := count(s.Sessions, func(each *Session) bool { return each.traits.Name == traits.Name }); n > 0 {
			parts = append(parts, prose.Count(n, traits.SessionName()))
		}
	}
	return prose.List(parts)
}

func (s *Summary) cost() string {
	var lost, charged int
	for _, session := range s.Sessions {
		lost += session.LostMS
	}
	for _, p := range s.Players {
		charged += p.LostMS
	}
	switch total := "Play lost " + describe.WholeMilliseconds(lost) + " in all"; {
	case lost == 0:
		return ""
	case charged == 0:
		return total + ", and no one player is certainly to blame."
	case charged < lost:
		return total + "; for " + describe.WholeMilliseconds(lost-charged) + " of that, no one player is certainly to blame."
	default:
		return total + "."
	}
}

func (s *Summary) reserves() (sentences []string) {
	add := func(n int, noun, one, many string) {
		if n > 0 {
			sentences = append(sentences, prose.Count(n, noun)+" "+prose.Pick(n, one, many)+".")
		}
	}
	files := func(kind ProblemKind) int { return count(s.Problems, func(p Problem) bool { return p.Kind == kind }) }
	add(files(Unreadable), "file", "could not be read", "could not be read")
	add(files(Damaged), "capture", "is damaged", "are damaged")
	add(files(NoGame), "capture", "shows no game", "show no game")
	add(files(Flawed), "capture", "has a warning of its own", "have warnings of their own")
	add(count(s.Sessions, func(each *Session) bool { return each.doubted }), "session",
		"may have problems that its capture missed", "may have problems that their captures missed")
	add(count(s.Sessions, func(each *Session) bool { return each.Ended == report.EndError }), "session",
		"was aborted for an error", "were aborted for an error")
	return sentences
}

func count[T any](items []T, fits func(T) bool) (n int) {
	for _, item := range items {
		if fits(item) {
			n++
		}
	}
	return n
}
