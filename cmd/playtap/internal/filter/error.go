package filter

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"playtap/internal/safe"
)

// Error is a mistake in an expression.
type Error struct {
	Offset, Length int // of the mistake, in bytes
	Message        string
	Suggestion     string // what could stand in its place, or ""
}

func (e *Error) Error() string {
	if e.Suggestion == "" {
		return e.Message
	}
	return fmt.Sprintf("%s; did you mean %s?", e.Message, e.Suggestion)
}

// Caret gives the expression, made safe to print, and a line that points at the
// mistake. A long expression is cut down to the part around it.
func (e *Error) Caret(text string) (shown, pointer string) {
	const maxBefore, maxMistake, maxAfter = 36, 24, 12
	printable := func(part string) []rune { return []rune(safe.Text(flattenSpace.Replace(part))) }
	end := e.Offset + e.Length
	before, mistake, after := printable(text[:e.Offset]), printable(text[e.Offset:end]), printable(text[end:])
	if len(before)+len(mistake)+len(after) > maxBefore+maxMistake+maxAfter {
		if len(before) > maxBefore {
			before = append([]rune("…"), before[len(before)-maxBefore:]...)
		}
		if len(mistake) > maxMistake {
			mistake, after = mistake[:maxMistake], []rune("…")
		} else if len(after) > maxAfter {
			after = append(after[:maxAfter], '…')
		}
	}
	pointer = strings.Repeat(" ", uniseg.StringWidth(string(before))) + "^" + strings.Repeat("~", max(uniseg.StringWidth(string(mistake))-1, 0))
	return string(before) + string(mistake) + string(after), pointer
}

var flattenSpace = strings.NewReplacer("\t", " ", "\n", " ", "\r", " ")

func (t token) errorf(format string, args ...any) *Error {
	return &Error{Offset: t.offset, Length: len(t.source), Message: safe.Text(fmt.Sprintf(format, args...))}
}

func (e *Error) suggest(replacement string) *Error {
	e.Suggestion = replacement
	return e
}

// nearest is the candidate that word is most likely a slip for, or "". A name
// without its prefix, or only the start of one, counts as close.
func nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+1, 4)*2+1
	for _, candidate := range candidates {
		name := strings.ToLower(candidate)
		cost := least
		if len(word) < 2*len(name)+4 {
			cost = 2 * distance(word, name)
		}
		if strings.HasSuffix(name, "."+word[strings.LastIndex(word, ".")+1:]) && !strings.Contains(word, ".") {
			cost = min(cost, 1)
		} else if len(word) >= 3 && strings.HasPrefix(name, word) {
			cost = min(cost, 3)
		} else if strings.HasSuffix(name, "."+word[strings.LastIndex(word, ".")+1:]) {
			cost = min(cost, 5)
		}
		if word == name+".code" {
			cost = 1 // the JSON's name for what is a bare field here
		}
		if cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
