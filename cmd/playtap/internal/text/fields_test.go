package text

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strings"
	"testing"

	"playtap/cmd/playtap/internal/filter"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/safe"
)

func newColumns(t *testing.T, names string, options ...string) *Columns {
	t.Helper()
	c := NewColumns()
	for name := range strings.FieldsSeq(names) {
		f, err := filter.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		c.Fields = append(c.Fields, f)
	}
	for _, option := range options {
		if err := c.SetOption(option); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// rowOf puts text between two numbers.
func rowOf(t *testing.T, text string, options ...string) []byte {
	subject := filter.Subject{Message: new(dissector.Message), Number: 7, Findings: []*report.Finding{{Text: text}}}
	return newColumns(t, "session finding.text session", options...).AppendRow(nil, &subject)
}

var cells = []struct{ text, tabbed, csv string }{
	{"hello", "hello", "hello"},
	{"", "", ""},
	{"-5", "-5", "-5"},
	{"-5+A1", "'-5+A1", "'-5+A1"},
	{"=1+1", "'=1+1", "'=1+1"},
	{" @A1", "' @A1", "' @A1"},
	{"＝1", "'＝1", "'＝1"},
	{"a=b, c", "a=b, c", `"a=b, c"`},
	{"a,=1;+2", "a,'=1;'+2", `"a,'=1;'+2"`},
	{`"=1"`, `'"=1"`, `"'""=1"""`},
	{`"hi"`, `'"hi"`, `"""hi"""`},
	{"a\t=1\r\n\x1b", `a\x09=1\x0d\x0a\x1b`, `a\x09=1\x0d\x0a\x1b`},
}

func TestCapturedTextStaysInItsCell(t *testing.T) {
	for _, cell := range cells {
		if got, want := string(rowOf(t, cell.text)), "7\t"+cell.tabbed+"\t7\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got, want := string(rowOf(t, cell.text, "separator=,")), "7,"+cell.csv+",7\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got, want := string(rowOf(t, "a|b", "separator=|", "quote=n")), `7|a\x7cb|7`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEmptyRowOfCSVIsNotABlankLine(t *testing.T) {
	if got := newColumns(t, "session", "separator=,").AppendRow(nil, new(filter.Subject)); string(got) != "\"\"\n" {
		t.Errorf("got %q", got)
	}
}

// FuzzCell reads a row as a spreadsheet might, with the right separator or a wrong one.
func FuzzCell(f *testing.F) {
	for _, cell := range cells {
		f.Add(cell.text)
	}
	formula := regexp.MustCompile(`^ *([=+@]|-($|.*[^0-9.]))`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, written := range "\t,;" {
			for _, quote := range []string{"header=n", "quote=d", "quote=n"} {
				row := rowOf(t, text, "separator="+string(written), quote)
				if line := strings.ReplaceAll(string(row[:len(row)-1]), "\t", ""); safe.Text(line) != line {
					t.Fatalf("%q is not safe to print", row)
				}
				for _, read := range "\t,;" {
					reader := csv.NewReader(bytes.NewReader(row))
					reader.Comma, reader.LazyQuotes = read, read != written || written == '\t' || quote == "quote=n"
					got, err := reader.Read()
					if err != nil || read == written && (len(got) != 3 || got[2] != "7") {
						t.Fatalf("%q reads as %q, %v", row, got, err)
					}
					for _, cell := range got {
						if formula.MatchString(cell) {
							t.Fatalf("%q split at %q has the formula %q", row, read, cell)
						}
					}
				}
			}
		}
	})
}
