// Package filter selects messages with expressions in the syntax of Wireshark's
// display filters, and reads the fields that they name.
package filter

import (
	"playtap/dissector"
	"playtap/dissector/report"
)

// Subject is a message with what the report says of it.
type Subject struct {
	*dissector.Message
	Number   int               // the session's number in the report, or 0
	Report   *report.Session   // the session, or nil
	Findings []*report.Finding // those that this message shows
	Captures []string          // the short name of each merged capture
}

// needs is what has to be filled in for a Subject beyond the message's envelope.
type needs uint8

const (
	needsData needs = 1 << iota
	needsNumber
	needsFindings
	needsSignals
	needsNames
)

// Filter is a compiled expression.
type Filter struct {
	root  node // nil matches everything
	needs needs
	names []*nameTest
}

// Compile parses and checks an expression. An empty one matches everything. The
// error is an [*Error].
func Compile(text string) (*Filter, error) {
	p, err := newParser(text)
	if err != nil {
		return nil, err
	}
	root, err := p.parse()
	if err != nil {
		return nil, err
	}
	return &Filter{root, p.needs, p.names}, nil
}

// Match is safe for concurrent use.
func (f *Filter) Match(s *Subject) bool { return f.root == nil || f.root.match(*s) }

// NeedsReport reports whether the filter uses the session's number, names or findings.
func (f *Filter) NeedsReport() bool { return f.needs&(needsNumber|needsNames|needsFindings) != 0 }

// NeedsFindings reports whether the filter uses findings.
func (f *Filter) NeedsFindings() bool { return f.needs&needsFindings != 0 }

// NeedsData reports whether the filter reads Message.Data. If not, that may be nil.
func (f *Filter) NeedsData() bool { return f.needs&needsData != 0 }

// node takes its Subject by value, which keeps the caller's off the heap.
type node interface{ match(Subject) bool }

type (
	allOf    []node
	anyOf    []node
	negation struct{ node }
	presence struct{ *Field }
)

func (nodes allOf) match(s Subject) bool {
	for _, n := range nodes {
		if !n.match(s) {
			return false
		}
	}
	return true
}

func (nodes anyOf) match(s Subject) bool {
	for _, n := range nodes {
		if n.match(s) {
			return true
		}
	}
	return false
}

func (n negation) match(s Subject) bool { return !n.node.match(s) }

func (p presence) match(s Subject) bool {
	for range p.Values(&s) {
		return true
	}
	return false
}
