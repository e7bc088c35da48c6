package filter

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end    tokenKind = iota
	word             // a field, a keyword or a bare value
	quoted           // a string
	symbol
)

type token struct {
	kind   tokenKind
	offset int
	source string // as typed
}

// symbols has the longer of two that start alike first.
var symbols = []string{"===", "!==", "==", "!=", "<=", ">=", "&&", "||", "..", "<", ">", "!", "~", "(", ")", "{", "}", ","}

var keywords = map[string]string{
	"and": "&&", "or": "||", "not": "!", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
	"all_eq": "===", "any_ne": "!==", "any_eq": "==", "all_ne": "!=", "matches": "~", "contains": "contains", "in": "in",
}

// symbol is what the token means as punctuation, however it is spelled, or "".
func (t token) symbol() string {
	switch t.kind {
	case symbol:
		return t.source
	case word:
		return keywords[strings.ToLower(t.source)]
	}
	return ""
}

// String names the token in an error.
func (t token) String() string {
	switch {
	case t.kind == end:
		return "the end"
	case len(t.source) > 40:
		return strings.ToValidUTF8(t.source[:32], "") + "…"
	case t.kind == quoted:
		return t.source
	}
	return `"` + t.source + `"`
}

// scan splits text into tokens, the last of which is the end. With an error come
// the tokens before it.
func scan(text string) (tokens []token, err *Error) {
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		next, err := scanOne(rest, len(text)-len(rest))
		if err != nil {
			return tokens, err
		}
		if tokens, rest = append(tokens, next), rest[len(next.source):]; next.kind == end {
			return tokens, nil
		}
	}
}

func scanOne(rest string, offset int) (token, *Error) {
	if rest == "" {
		return token{end, offset, ""}, nil
	}
	if quote := strings.IndexByte(rest[:min(len(rest), 2)], '"'); quote == 0 || quote == 1 && rest[0]|0x20 == 'r' {
		for i := quote + 1; i < len(rest); i++ {
			if rest[i] == '\\' {
				i++
			} else if rest[i] == '"' {
				return token{quoted, offset, rest[:i+1]}, nil
			}
		}
		return token{}, token{quoted, offset, rest}.errorf("the string has no closing quote")
	}
	for _, s := range symbols {
		if strings.HasPrefix(rest, s) {
			return token{symbol, offset, s}, nil
		}
	}
	size := 0
	for size < len(rest) && inWord(rest[size]) && !strings.HasPrefix(rest[size:], "..") {
		size++
	}
	if size > 0 {
		return token{word, offset, rest[:size]}, nil
	}
	stray := token{symbol, offset, rest[:1]}
	switch rest[0] {
	case '=', '|':
		return token{}, stray.errorf("%s is not an operator", stray).suggest(rest[:1] + rest[:1])
	case '&':
		return token{}, stray.errorf("bitwise & is not supported").suggest("&&")
	case '[':
		return token{}, stray.errorf("slices are not supported")
	case '\'':
		return token{}, stray.errorf("strings take double quotes")
	}
	return token{}, stray.errorf("unexpected %s", stray)
}

func inWord(b byte) bool {
	return b >= utf8.RuneSelf || 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || strings.IndexByte("_.-+:/", b) >= 0
}

// text is a word as it stands, or what a string holds. In a pattern, an escape
// that strings do not have, such as \d, is left for the regular expression.
func (t token) text(pattern bool) (string, *Error) {
	if t.kind != quoted {
		return t.source, nil
	}
	if t.source[0] != '"' {
		return strings.ReplaceAll(t.source[2:len(t.source)-1], `\"`, `"`), nil
	}
	var out []byte
	for rest := t.source[1 : len(t.source)-1]; rest != ""; {
		if rest[0] != '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		switch {
		case err == nil && multibyte:
			out, rest = utf8.AppendRune(out, r), tail
		case err == nil:
			out, rest = append(out, byte(r)), tail
		case rest[1] == '\'':
			out, rest = append(out, '\''), rest[2:]
		case rest[1] == '0':
			out, rest = append(out, 0), rest[2:]
		case pattern:
			out, rest = append(out, rest[:2]...), rest[2:]
		default:
			_, size := utf8.DecodeRuneInString(rest[1:])
			escape := token{word, t.offset + len(t.source) - 1 - len(rest), rest[:1+size]}
			return "", escape.errorf("%s is not a valid escape", escape)
		}
	}
	return string(out), nil
}
