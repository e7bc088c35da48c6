package describe

import "slices"

// Table is rows of text under headings.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]string
	Note    string // explains the marks in it
}

// Column is a table's heading.
type Column struct {
	Name    string
	Numeric bool // aligned right
	Wraps   bool // its cells are prose, which may take several lines
	// Identifies says that its cells are names or addresses, which may differ only at the end.
	Identifies bool
}

// NewTable returns a table without rows.
func NewTable(title string, columns ...[]Column) Table {
	return Table{Title: title, Columns: slices.Concat(columns...)}
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Names are columns of names or addresses.
func Names(headings ...string) []Column { return columns(Column{Identifies: true}, headings) }

// Numbers are columns of numbers.
func Numbers(headings ...string) []Column { return columns(Column{Numeric: true}, headings) }

// Words are columns of a few words.
func Words(headings ...string) []Column { return columns(Column{}, headings) }

// Prose are columns of text of any length.
func Prose(headings ...string) []Column { return columns(Column{Wraps: true}, headings) }

func columns(style Column, headings []string) (all []Column) {
	for _, heading := range headings {
		style.Name = heading
		all = append(all, style)
	}
	return all
}
