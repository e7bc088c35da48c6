package capture

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

const mergeAgain = "--merge merges its captures anew"

// part is one of the captures in a file that was written as a merge. The zero value
// stands for interfaces that another program has added.
type part struct {
	number int // from 1
	name   string
}

// storedMerge reads a file that was written as a merge. If what was stored is gone,
// or cannot be used, one capture is read alone: read as one, several machines' views
// would blame players for what is only the distance between them.
type storedMerge struct {
	vantages []Vantage // nil unless they can be used
	seal     seal
	begun    bool   // the vantages have been given out
	whyNot   string // they cannot be used

	parts []part
	// chosen is the index of the part that is read alone, or -1 until a packet decides.
	chosen int
	// apart leaves the other parts' packets out altogether.
	apart  bool
	warned bool
}

// setAside is the journey of a packet of the parts that are not read.
var setAside = &Journey{aside: true}

// Parts names the captures in a file that [NewMergeWriter] wrote, even after other
// programs have rewritten it. It is nil for any other file, and until the first
// ReadBatch.
func (r *Reader) Parts() (names []string) {
	if f, ok := r.format.(*pcapngFile); ok && f.merge != nil {
		for _, p := range f.merge.parts {
			names = append(names, p.name)
		}
	}
	return names
}

// Only makes r read one of its Parts as an ordinary capture. It must precede ReadBatch.
func (r *Reader) Only(part int) {
	if f, ok := r.format.(*pcapngFile); ok {
		f.merge = &storedMerge{chosen: part, apart: true}
	}
}

// joined says that r's packets are not the only ones of the analysis.
func (r *Reader) joined() {
	if f, ok := r.format.(*pcapngFile); ok {
		f.follows = true
	}
}

func (f *pcapngFile) storedMerge() *storedMerge {
	if f.merge == nil {
		f.merge = &storedMerge{chosen: -1, whyNot: "another program has rewritten it"}
		if f.follows {
			f.merge.chosen = 0 // the same in each file
		}
	}
	return f.merge
}

// beginSection takes the options of a section header.
func (f *pcapngFile) beginSection(options []byte) (damage string) {
	if f.merge != nil && f.merge.begun {
		return "another capture is appended to the merged ones; analyze it apart from them"
	}
	if f.merge != nil {
		f.merge.vantages = nil
	}
	var version []byte
	var vantages []Vantage
	var sum seal
	sound := true
	for code, value := range f.options(options) {
		if code == optionMerge && bytes.HasPrefix(value, []byte(mergeMagic)) {
			version = value[len(mergeMagic):]
		} else if code == optionVantage && version != nil && sound {
			v, ok := parseVantage(value)
			vantages = append(vantages, v)
			sound = ok && len(vantages) <= MaxVantages
			sum.add(value)
		}
	}
	if version == nil {
		return ""
	}
	switch m := f.storedMerge(); {
	case m.apart:
	case f.follows:
		m.whyNot = "it is joined to other captures"
	case len(version) != 1 || version[0] != mergeVersion:
		m.whyNot = "another version of playtap wrote it"
	case !sound:
		m.whyNot = "its list of captures is damaged"
	default:
		m.vantages, m.seal = vantages, sum
	}
	return ""
}

// partOf finds the part that an interface belongs to, and adds it if it is new.
func (f *pcapngFile) partOf(name, description []byte) (index int, damage string) {
	var found part
	if digits, ok := bytes.CutPrefix(description, []byte(partPrefix)); ok {
		if number, err := strconv.Atoi(string(digits)); err == nil && number > 0 {
			found = part{number, string(name)}
		}
	}
	if found.number == 0 && f.merge == nil {
		return 0, ""
	}
	m := f.storedMerge()
	if len(m.parts) == 0 && f.described {
		m.parts = append(m.parts, part{}) // the interfaces so far have index 0
	}
	if index = slices.Index(m.parts, found); index >= 0 {
		return index, ""
	}
	// Several merges may have been put into one file.
	if len(m.parts) == MaxVantages*MaxVantages {
		return 0, fmt.Sprintf("it holds more than the limit of %d merged captures", len(m.parts))
	}
	m.parts = append(m.parts, found)
	return len(m.parts) - 1, ""
}

// place gives the last packet of b its place in the merge, or takes it out again.
// sealed is its block's body before the options, and stored its journey's option.
func (m *storedMerge) place(b *Batch, from *pcapngInterface, sealed, stored []byte) (damage string) {
	last := len(b.Packets) - 1
	p := &b.Packets[last]
	var own part
	if from.part < len(m.parts) {
		own = m.parts[from.part]
	}
	if m.vantages != nil {
		if j := m.open(b, sealed, stored); j.fits(m.vantages, own.number-1) {
			p.Journey, p.Interface = j, uint32(own.number-1)
			if !m.begun {
				m.begun, b.Vantages = true, m.vantages
			}
			return ""
		}
		if m.begun {
			b.Packets = b.Packets[:last]
			return "packets were changed or removed here after the merge; " + mergeAgain
		}
		m.vantages = nil
	}
	if m.chosen < 0 {
		m.chosen = from.part
	}
	switch {
	case from.part == m.chosen:
	case m.apart:
		b.Packets = b.Packets[:last]
	default:
		p.Journey, p.Dropped = setAside, 0
		m.warn(b)
	}
	return ""
}

// open returns the stored journey, or nil if its seal is broken.
func (m *storedMerge) open(b *Batch, sealed, stored []byte) *Journey {
	if len(stored) < sealSize {
		return nil
	}
	journey := stored[:len(stored)-sealSize]
	m.seal.add(sealed)
	m.seal.add(journey)
	if le.Uint32(stored[len(journey):]) != uint32(m.seal) {
		return nil
	}
	return b.journeys.parse(journey)
}

func (m *storedMerge) warn(b *Batch) {
	if m.warned {
		return
	}
	m.warned = true
	read := "its other traffic"
	if chosen := m.parts[m.chosen]; chosen.number != 0 {
		read = chosen.name
	}
	b.Unmerged = fmt.Sprintf("The file holds merged captures, but %s, so only %s was read; %s", m.whyNot, read, mergeAgain)
}
