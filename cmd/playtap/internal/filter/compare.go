package filter

import (
	"bytes"
	"regexp"
)

type relation uint8

const (
	equal relation = iota
	less
	atMost
	greater
	atLeast
	contains
	matches
)

// mirrored is the relation with its sides swapped.
var mirrored = [...]relation{equal: equal, less: greater, atMost: atLeast, greater: less, atLeast: atMost}

// operator applies a relation to a field, which may have several values. None
// holds for a field that is absent.
type operator struct {
	relation relation
	negated  bool
	all      bool // every value has to pass, and not just one
}

var operators = map[string]operator{
	"==": {relation: equal}, "!=": {equal, true, true}, "===": {equal, false, true}, "!==": {equal, true, false},
	"<": {relation: less}, "<=": {relation: atMost}, ">": {relation: greater}, ">=": {relation: atLeast},
	"contains": {relation: contains}, "~": {relation: matches},
}

// term is what a value is compared with: a label, a player's name, or the span from low to high.
// That is one value, a subnet or a range.
type term struct {
	label     string
	name      *nameTest
	low, high Value
}

func (r relation) holds(v, low, high *Value) bool {
	if v.kind == instant && low.kind == timeOfDay {
		onClock := v.onClockOf(low)
		v = &onClock
	}
	if v.kind != low.kind {
		return false
	}
	switch r {
	case less:
		return v.compare(low) < 0
	case atMost:
		return v.compare(high) <= 0
	case greater:
		return v.compare(high) > 0
	case atLeast:
		return v.compare(low) >= 0
	}
	return v.compare(low) >= 0 && v.compare(high) <= 0
}

// comparison tests a field against values, any one of which will do.
type comparison struct {
	field *Field
	operator
	terms []term
}

func (c *comparison) match(s Subject) (result bool) {
	for v := range c.field.Values(&s) {
		if result = c.test(&s, &v) != c.negated; result != c.all {
			break
		}
	}
	return result
}

func (c *comparison) test(s *Subject, v *Value) bool {
	for i := range c.terms {
		if c.terms[i].takes(c.relation, s, v) {
			return true
		}
	}
	return false
}

func (t *term) takes(r relation, s *Subject, v *Value) bool {
	switch {
	case t.name != nil:
		return t.name.finds(s, v)
	case t.label != "":
		return t.label == v.label
	}
	return r.holds(v, &t.low, &t.high)
}

// pairing tests each value of one field against each of another.
type pairing struct {
	left, right *Field
	operator
}

func (p *pairing) match(s Subject) (result bool) {
	for a := range p.left.Values(&s) {
		for b := range p.right.Values(&s) {
			if result = p.relation.holds(&a, &b, &b) != p.negated; result != p.all {
				return result
			}
		}
	}
	return result
}

// search looks for a part or a pattern in text, bytes or a label.
type search struct {
	field   *Field
	part    []byte
	pattern *regexp.Regexp
}

func (c *search) match(s Subject) bool {
	for v := range c.field.Values(&s) {
		if c.test(&v) {
			return true
		}
	}
	return false
}

func (c *search) test(v *Value) bool {
	switch hasContent := v.kind == text || v.kind == octets; {
	case !hasContent && v.label == "":
		return false
	case c.pattern == nil:
		var buffer [textRoom]byte
		return bytes.Contains(v.content(buffer[:0]), c.part)
	case v.raw == nil:
		return c.pattern.MatchString(v.label)
	}
	return c.pattern.Match(v.content(nil))
}
