package filter

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"playtap/internal/safe"
)

const (
	maxLength = 8192 // bytes
	maxDepth  = 64   // of parentheses and negations
)

// parser reads this grammar:
//
//	either = both {"||" both}
//	both   = unary {"&&" unary}
//	unary  = "!" unary | "(" either ")" | test
//	test   = field [operator (value | field) | ["not"] "in" set] | value operator field
//	set    = "{" member {[","] member} "}"
//	member = value [".." value]
type parser struct {
	text   string
	tokens []token
	depth  int
	needs  needs
	names  []*nameTest
}

func newParser(text string) (*parser, *Error) {
	if len(text) > maxLength {
		return nil, token{word, maxLength, text[maxLength:]}.errorf("the filter is longer than %d bytes", maxLength)
	}
	tokens, err := scan(text)
	return &parser{text: text, tokens: tokens}, err
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != end {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().symbol() == symbol
	if found {
		p.next()
	}
	return found
}

func (p *parser) parse() (node, *Error) {
	if p.peek().kind == end {
		return nil, nil
	}
	root, err := p.either()
	if err == nil && p.peek().kind != end {
		return nil, p.leftOver()
	}
	return root, err
}

func (p *parser) leftOver() *Error {
	t := p.peek()
	if t.symbol() == ")" {
		return t.errorf("this parenthesis closes nothing")
	}
	err := t.errorf("expected an operator, && or ||, not %s", t)
	if t.kind == word && t.symbol() == "" && len(t.source) > 2 {
		err.suggest(nearest(t.source, []string{"contains", "matches"}))
	}
	return err
}

func (p *parser) either() (node, *Error) { return chain[anyOf](p, "||", p.both) }
func (p *parser) both() (node, *Error)   { return chain[allOf](p, "&&", p.unary) }

func chain[T interface {
	~[]node
	node
}](p *parser, symbol string, operand func() (node, *Error)) (node, *Error) {
	var nodes T
	for more := true; more; more = p.accept(symbol) {
		n, err := operand()
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	if len(nodes) == 1 {
		return nodes[0], nil
	}
	return nodes, nil
}

func (p *parser) unary() (node, *Error) {
	first := p.peek()
	if !p.accept("!") && !p.accept("(") {
		return p.test()
	}
	if p.depth++; p.depth > maxDepth {
		return nil, first.errorf("the filter is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	if first.symbol() == "!" {
		inner, err := p.unary()
		return negation{inner}, err
	}
	inner, err := p.either()
	switch {
	case err != nil || p.accept(")"):
		return inner, err
	case p.peek().kind == end:
		return nil, first.errorf("this parenthesis is never closed")
	}
	return nil, p.leftOver()
}

func (p *parser) test() (node, *Error) {
	left := p.next()
	if left.kind == end || left.symbol() != "" {
		return nil, left.errorf("expected a field, not %s", left)
	}
	f := fieldsByName()[left.source]
	if f == nil {
		return p.reversed(left)
	}
	if p.peek().symbol() == "!" && p.tokens[1].symbol() == "in" {
		p.tokens = p.tokens[2:]
		return p.set(f, operators["!="])
	}
	if p.accept("in") {
		return p.set(f, operators["=="])
	}
	op, found := operators[p.peek().symbol()]
	if !found {
		p.needs |= f.needs &^ f.valueNeeds
		return presence{f}, nil
	}
	verb := p.next()
	right, err := p.value()
	switch {
	case err != nil:
		return nil, err
	case op.relation == contains || op.relation == matches:
		return p.search(f, verb, right)
	case fieldsByName()[right.source] != nil && f.label(right.source) == nil && (!f.has(text) || strings.Contains(right.source, ".")):
		return p.pair(f, op, right)
	}
	if next := p.peek(); f.has(instant) && right.kind == word && next.kind == word && strings.Contains(next.source, ":") {
		both := token{word, right.offset, p.text[right.offset : next.offset+len(next.source)]}
		return nil, both.errorf("a date with a time needs quotes").suggest(safe.Text(`"` + right.source + " " + next.source + `"`))
	}
	terms, err := f.terms(right, op.relation != equal)
	return p.compare(f, op, terms), err
}

// reversed reads a test that has its value first, as in 5 < time.
func (p *parser) reversed(left token) (node, *Error) {
	op, found := operators[p.peek().symbol()]
	if found && op.relation < contains && fieldsByName()[p.tokens[1].source] != nil {
		f := fieldsByName()[p.tokens[1].source]
		op.relation = mirrored[op.relation]
		terms, err := f.terms(left, op.relation != equal)
		if err == nil || nearest(left.source, fieldNames()) == "" {
			p.tokens = p.tokens[2:]
			return p.compare(f, op, terms), err
		}
	}
	if left.kind == word && p.peek().symbol() == "(" {
		return nil, left.errorf("functions are not supported")
	}
	err := unknownField(left)
	if strings.HasPrefix(left.source, "tcp.flags") || strings.HasPrefix(left.source, "icmp") {
		return nil, err.suggest("signal")
	}
	// On their own, a message's name and a finding's code have one meaning.
	for _, name := range []string{"message", "finding"} {
		if l := fieldsByName()[name].label(left.source); l != nil && !found && !strings.EqualFold(err.Suggestion, left.source) {
			err.suggest(name + " == " + l.name)
		}
	}
	return nil, err
}

func (p *parser) value() (token, *Error) {
	t := p.next()
	if t.kind == end || t.symbol() != "" {
		return t, t.errorf("expected a value, not %s", t)
	}
	return t, nil
}

func (p *parser) compare(f *Field, op operator, terms []term) node {
	p.needs |= f.needs &^ f.valueNeeds
	if slices.ContainsFunc(terms, func(t term) bool { return t.label == "" }) {
		p.needs |= f.needs
	}
	for _, t := range terms {
		if t.name != nil {
			p.needs |= needsNames
			p.names = append(p.names, t.name)
		}
	}
	if namesSignal(f, terms) {
		p.needs |= needsSignals
	}
	return &comparison{f, op, terms}
}

func (p *parser) pair(f *Field, op operator, right token) (node, *Error) {
	other := fieldsByName()[right.source]
	if f.kinds&other.kinds == 0 {
		return nil, right.errorf("%s holds %s, and %s holds %s", f.Name, f.holds(), other.Name, other.holds())
	}
	p.needs |= f.needs | other.needs
	return &pairing{f, other, op}, nil
}

func (p *parser) search(f *Field, verb, right token) (node, *Error) {
	if !f.has(text) && !f.has(octets) && len(f.labels) == 0 && !f.isPlayer {
		return nil, verb.errorf("%s needs text or bytes, and %s holds %s", verb, f.Name, f.holds())
	}
	p.needs |= f.needs
	isPattern := verb.symbol() == "~"
	sought, err := right.text(isPattern)
	if err != nil {
		return nil, err
	}
	if !isPattern {
		if f.isPlayer {
			return p.compare(f, operators["=="], []term{{name: &nameTest{sought: sought, isPart: true}}}), nil
		}
		if !f.has(octets) {
			return &search{field: f, part: []byte(sought)}, nil
		}
		// A bare word that is not hexadecimal can only be text.
		part, ok := parseBytes(sought)
		if !ok || right.kind == quoted {
			part = []byte(sought)
		}
		return &search{field: f, part: part}, nil
	}
	pattern, failure := regexp.Compile("(?i)" + sought)
	if failure != nil {
		if bad, ok := errors.AsType[*syntax.Error](failure); ok {
			failure = errors.New(string(bad.Code))
		}
		return nil, right.errorf("bad regular expression: %v", failure)
	}
	if f.isPlayer {
		return p.compare(f, operators["=="], []term{{name: &nameTest{sought: sought, pattern: pattern}}}), nil
	}
	return &search{field: f, pattern: pattern}, nil
}

func (p *parser) set(f *Field, op operator) (node, *Error) {
	open := p.peek()
	if !p.accept("{") {
		return nil, open.errorf("expected a set in braces, such as {1, 5..9}, not %s", open)
	}
	var terms []term
	for {
		members, err := p.member(f)
		if err != nil {
			return nil, err
		}
		if terms = append(terms, members...); p.accept("}") {
			return p.compare(f, op, terms), nil
		}
		if p.accept(","); p.peek().kind == end {
			return nil, open.errorf("this brace is never closed")
		}
	}
}

func (p *parser) member(f *Field) ([]term, *Error) {
	low, err := p.value()
	if err != nil {
		return nil, err
	}
	if !p.accept("..") {
		return f.terms(low, false)
	}
	high, err := p.value()
	if err != nil {
		return nil, err
	}
	return f.between(low, high)
}
