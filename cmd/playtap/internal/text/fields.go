package text

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"playtap/cmd/playtap/internal/filter"
	"playtap/internal/safe"
)

// Columns writes chosen fields of each message as a row, as tshark's -T fields
// does. Captured text can neither leave its cell nor act as a formula. It is not
// safe for concurrent use.
type Columns struct {
	Fields []*filter.Field

	header                bool
	separator, aggregator byte
	occurrence            byte // 'a'll, 'f'irst or 'l'ast
	quote                 byte // 'd'ouble always, 'n'ever, or 0 for where needed

	captured, escaped []byte // scratch space
}

// NewColumns has tshark's defaults.
func NewColumns() *Columns { return &Columns{separator: '\t', aggregator: ',', occurrence: 'a'} }

// SetOption takes one of tshark's -E options.
func (c *Columns) SetOption(option string) (err error) {
	switch name, value, _ := strings.Cut(option, "="); name {
	case "header":
		var answer byte
		answer, err = letter(value, "y", "n")
		c.header = answer == 'y'
	case "occurrence":
		c.occurrence, err = letter(value, "f", "l", "a")
	case "quote":
		c.quote, err = letter(value, "d", "n")
	case "separator":
		c.separator, err = delimiter(value)
	case "aggregator":
		c.aggregator, err = delimiter(value)
	default:
		err = errors.New("choose from header, separator, occurrence, aggregator, quote")
	}
	return err
}

func letter(value string, allowed ...string) (byte, error) {
	if !slices.Contains(allowed, value) {
		return 0, fmt.Errorf("choose from %s", strings.Join(allowed, ", "))
	}
	return value[0], nil
}

// delimiter refuses what quoting, escapes and formulas are made of.
func delimiter(value string) (byte, error) {
	switch {
	case value == "/t" || value == `\t` || value == "\t":
		return '\t', nil
	case value == "/s":
		return ' ', nil
	case len(value) == 1 && strings.Contains(" !#$%&()*+,-./:;<>?@[]^_`{|}~", value):
		return value[0], nil
	}
	return 0, errors.New(`give /t, /s or one punctuation mark other than " ' \ =`)
}

// AppendHeader appends the row of names, if the options ask for it.
func (c *Columns) AppendHeader(out []byte) []byte {
	if !c.header {
		return out
	}
	for _, f := range c.Fields {
		out = append(c.enclose(append(out, f.Name...), len(out)), c.separator)
	}
	return append(out[:len(out)-1], '\n')
}

// AppendRow appends a message's row. There has to be at least one field.
func (c *Columns) AppendRow(out []byte, s *filter.Subject) []byte {
	for _, f := range c.Fields {
		start, first := len(out), true
		for value := range f.Values(s) {
			if c.occurrence == 'l' {
				out = out[:start]
			} else if !first {
				out = append(out, c.aggregator)
			}
			if first = false; value.IsText() {
				c.captured = value.Append(c.captured[:0])
				out = c.appendText(out, c.captured)
			} else {
				out = value.Append(out)
			}
			if c.occurrence == 'f' {
				break
			}
		}
		out = append(c.enclose(out, start), c.separator)
	}
	return append(out[:len(out)-1], '\n')
}

// enclose quotes the cell that starts at start, as RFC 4180 says, if it needs that.
func (c *Columns) enclose(out []byte, start int) []byte {
	cell := out[start:]
	switch {
	case len(cell) == 0:
		// CSV readers skip a blank line.
		if len(c.Fields) > 1 || c.separator == '\t' || c.quote == 'n' {
			return out
		}
	case c.quote == 'n':
		return out
	case c.quote == 0 && bytes.IndexByte(cell, c.separator) < 0 && (c.separator == '\t' || bytes.IndexByte(cell, '"') < 0):
		return out
	}
	c.escaped = append(c.escaped[:0], cell...)
	out = append(out[:start], '"')
	for _, b := range c.escaped {
		if out = append(out, b); b == '"' {
			out = append(out, '"')
		}
	}
	return append(out, '"')
}

// appendText escapes captured text, and defuses it wherever a cell could start. A
// spreadsheet may split at commas or semicolons whatever the separator is.
func (c *Columns) appendText(out, captured []byte) []byte {
	c.escaped = safe.AppendText(c.escaped[:0], captured)
	quotesShow := c.quote == 'n' || c.quote == 0 && c.separator == '\t'
	mayStartCell := !plainNumber.Match(c.escaped)
	for i, b := range c.escaped {
		if mayStartCell && (startsFormula(c.escaped[i:]) || quotesShow && i == 0 && b == '"') {
			out = append(out, '\'')
		}
		if mayStartCell = b == ',' || b == ';'; b == c.separator && c.quote == 'n' {
			out = fmt.Appendf(out, `\x%02x`, b)
		} else {
			out = append(out, b)
		}
	}
	return out
}

var plainNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)

// startsFormula looks past the spaces and quotes that an import may strip.
func startsFormula(text []byte) bool {
	text = bytes.TrimLeftFunc(text, func(r rune) bool { return r == '"' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	first, _ := utf8.DecodeRune(text)
	return strings.ContainsRune("=+-@＝＋－＠", first)
}
