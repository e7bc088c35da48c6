package filter

import (
	"slices"
	"strings"

	"playtap/dissector/report"
)

// Complete takes an expression up to the cursor, and lists the words that could
// replace the one being typed, in order. They are field names, or after an
// operator the names of the field's values, or of the sessions' players. An opening
// quote is no part of the word.
func Complete(prefix string, sessions ...*report.Session) []string {
	start := len(prefix)
	for start > 0 && inWord(prefix[start-1]) {
		start--
	}
	before, inString := strings.CutSuffix(prefix[:start], `"`)
	tokens, err := scan(before)
	if err != nil {
		return nil
	}
	var words []string
	for _, candidate := range candidates(tokens[:len(tokens)-1], inString, sessions) {
		if strings.HasPrefix(strings.ToLower(candidate), strings.ToLower(prefix[start:])) && (inString || isWord(candidate)) {
			words = append(words, candidate)
		}
	}
	slices.Sort(words)
	return words
}

// candidates lists what may follow the tokens.
func candidates(tokens []token, inString bool, sessions []*report.Session) []string {
	last := len(tokens) - 1
	if last < 0 || slices.Contains([]string{"&&", "||", "!", "("}, tokens[last].symbol()) {
		if inString || last > 0 && fieldsByName()[tokens[last-1].source] != nil && tokens[last].symbol() == "!" {
			return nil
		}
		return fieldNames()
	}
	if _, ok := operators[tokens[last].symbol()]; !ok {
		// Only an open set is left. Go back to its "in" or "not in".
		for last >= 0 && tokens[last].symbol() != "{" && tokens[last].symbol() != "}" {
			last--
		}
		if last < 2 || tokens[last].symbol() == "}" {
			return nil
		}
		if last--; tokens[last-1].symbol() == "!" {
			last--
		}
	}
	if last < 1 || fieldsByName()[tokens[last-1].source] == nil {
		return nil
	}
	f := fieldsByName()[tokens[last-1].source]
	if f.isPlayer {
		// Without quotes, these would be read as an id or a field.
		return slices.DeleteFunc(typableNames(sessions), func(name string) bool {
			_, isNumber := parseInteger(name)
			return !inString && (isNumber || fieldsByName()[name] != nil || keywords[strings.ToLower(name)] != "")
		})
	}
	return f.Labels()
}
