package filter

import (
	"slices"

	"playtap/dissector"
)

func signalField() *Field {
	f := &Field{Name: "signal", Description: "A packet that is no message, such as a close or a reset", kinds: named, needs: needsSignals}
	f.computed = func(s Subject, i int) (Value, bool) { return labelled(s.Layout.Name), i == 0 && s.Signal() }
	for _, layout := range dissector.SignalLayouts() {
		f.labels = append(f.labels, label{name: layout.Name})
	}
	return f
}

// namesSignal reports whether a test of the field "message" asks for a signal.
func namesSignal(f *Field, terms []term) bool {
	return f.Name == "message" && slices.ContainsFunc(terms, func(t term) bool { return fieldsByName()["signal"].label(t.label) != nil })
}

// AsksForSignals reports whether the filter names a signal or a finding.
func (f *Filter) AsksForSignals() bool { return f.needs&(needsSignals|needsFindings) != 0 }

// AsksFor reports whether a subject is among those that the filter chooses from: any
// message, any signal if it names one, and a finding's signal if it names findings.
func (f *Filter) AsksFor(s *Subject) bool {
	return !s.Signal() || f.needs&needsSignals != 0 || f.NeedsFindings() && len(s.Findings) > 0
}
