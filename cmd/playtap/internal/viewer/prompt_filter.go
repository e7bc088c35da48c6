package viewer

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/games"
)

const maxRemembered = 100

// filterPrompt adds completion and earlier filters to a prompt.
type filterPrompt struct {
	prompt
	viewer *viewer
	// choices are what Tab is going through, and choice is the one in the line.
	choices    []string
	choice     int
	suggestion string // for the blamed runes
	recalled   int    // how far back in the earlier filters
	draft      string
}

func (v *viewer) askFilter(start string) {
	f := &filterPrompt{viewer: v}
	f.prompt = prompt{
		label: "Filter:", accept: f.apply, special: f.press, advise: f.advice,
		hints: []hint{{"Enter", "apply"}, {"Tab", "complete"}, {"↑↓", "earlier"}, {"Ctrl-U", "clear"}, {"Esc", "cancel"}},
	}
	f.set(start)
	v.prompt = &f.prompt
}

func (f *filterPrompt) apply(typed string) {
	v := f.viewer
	selected := v.messages.cursor()
	err := v.selection.setFilter(typed)
	if mistake, ok := errors.AsType[*filter.Error](err); ok {
		f.blameFrom = utf8.RuneCountInString(typed[:mistake.Offset])
		f.cursor = f.blameFrom + utf8.RuneCountInString(typed[mistake.Offset:][:mistake.Length])
		f.blameTo, f.suggestion = max(f.cursor, 1), mistake.Suggestion
	}
	if err != nil {
		if f.complaint = err.Error(); f.suggestion != "" {
			f.complaint += " Tab takes it."
		}
		return
	}
	if typed = v.selection.text; typed != "" {
		v.filters = append(slices.DeleteFunc(v.filters, func(earlier string) bool { return earlier == typed }), typed)
		v.filters = v.filters[max(len(v.filters)-maxRemembered, 0):]
	}
	v.messages.refilter(selected)
	v.prompt, v.messages.inTree = nil, false
	v.show(messagesID)
}

func (f *filterPrompt) press(event *tcell.EventKey) bool {
	switch event.Key() {
	case tcell.KeyTab:
		f.complete(1)
		return true
	case tcell.KeyBacktab:
		f.complete(-1)
		return true
	case tcell.KeyUp:
		f.recall(1)
	case tcell.KeyDown:
		f.recall(-1)
	}
	f.choices = nil
	return false
}

func (f *filterPrompt) recall(step int) {
	if f.recalled == 0 {
		f.draft = string(f.typed)
	}
	earlier := slices.DeleteFunc(slices.Clone(f.viewer.filters), func(text string) bool { return text == f.draft })
	f.recalled = clamp(f.recalled+step, 0, len(earlier))
	f.replace(0, len(f.typed), append(earlier, f.draft)[len(earlier)-f.recalled])
}

// complete takes the suggestion, or else adds what all completions have in
// common, or else goes through them.
func (f *filterPrompt) complete(step int) {
	if f.blameTo > 0 && f.suggestion != "" {
		f.replace(f.blameFrom, min(f.blameTo, len(f.typed)), f.suggestion)
		return
	}
	if f.choices != nil {
		start := f.cursor - utf8.RuneCountInString(f.choices[f.choice])
		f.choice = (f.choice + step + len(f.choices)) % len(f.choices)
		f.replace(start, f.cursor, f.choices[f.choice])
		return
	}
	words := filter.Complete(string(f.typed[:f.cursor]), f.viewer.state.Sessions...)
	if len(words) == 0 {
		return
	}
	// What has been typed of the word is the longest end of the line that starts it.
	start := max(f.cursor-len(words[0]), 0)
	for !strings.HasPrefix(strings.ToLower(words[0]), strings.ToLower(string(f.typed[start:f.cursor]))) {
		start++
	}
	common := words[0]
	for !strings.HasPrefix(words[len(words)-1], common) {
		_, size := utf8.DecodeLastRuneInString(common)
		common = common[:len(common)-size]
	}
	if utf8.RuneCountInString(common) <= f.cursor-start && len(words) > 1 {
		f.choices, f.choice, common = words, 0, words[0]
	}
	f.replace(start, f.cursor, common)
}

func exampleFilters() string {
	var examples []string
	for _, game := range games.NewestFirst() {
		example := game.Vocabulary().Example
		if example != "" {
			examples = append(examples, example)
		}
	}
	return "For example: " + strings.Join(examples, "    ")
}

func (f *filterPrompt) advice() string {
	if len(f.typed) == 0 {
		return exampleFilters()
	}
	words := filter.Complete(string(f.typed[:f.cursor]), f.viewer.state.Sessions...)
	if f.choices != nil {
		words = slices.Concat(f.choices[f.choice:], f.choices[:f.choice])
	}
	if len(words) == 1 {
		if known, err := filter.Lookup(words[0]); err == nil {
			return known.Name + " (" + known.Type() + "): " + known.Description
		}
	}
	return strings.Join(words, "  ")
}
