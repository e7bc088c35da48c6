package capture

import (
	"bytes"
	"io"
	"slices"

	"playtap/internal/prose"
)

// Notes carries a pcapng's comments, interface names and other options over to a
// [Writer], and counts those that it cannot. It needs two passes over the input:
// one with Collect, and one with Select. The zero value is ready to use.
type Notes struct {
	// Stale, if set, picks the packet comments that the caller writes anew.
	Stale func(comment []byte) bool

	section    sharedOptions
	interfaces map[uint32]*sharedOptions
	selected   note
	// What is left out is the comments less those written, and all the rest.
	comments, written int
	options, blocks   int
}

type option struct {
	code  uint16
	value string
}

// sharedOptions are those of several sections, or of their interfaces of one number,
// which a Writer makes one. Only what all of them say is true of that.
type sharedOptions struct {
	options []option
	blocks  int
}

func (s *sharedOptions) add(options []option) (leftOut int) {
	if s.blocks++; s.blocks == 1 {
		s.options = options
		return 0
	}
	present := map[option]bool{}
	for _, o := range options {
		present[o] = true
	}
	before := len(s.options)
	s.options = slices.DeleteFunc(s.options, func(o option) bool { return !present[o] })
	return (before-len(s.options))*(s.blocks-1) + max(len(options)-len(s.options), 0)
}

func (s *sharedOptions) appendTo(body []byte) []byte {
	if s != nil {
		for _, o := range s.options {
			body = appendOption(body, o.code, []byte(o.value))
		}
	}
	return body
}

// Collect takes each batch of the first pass.
func (n *Notes) Collect(b *Batch) {
	for _, note := range b.notes {
		switch note.block {
		case blockSection:
			n.share(&n.section, note)
		case blockInterface:
			if n.interfaces == nil {
				n.interfaces = map[uint32]*sharedOptions{}
			}
			if n.interfaces[note.index] == nil {
				n.interfaces[note.index] = new(sharedOptions)
			}
			n.share(n.interfaces[note.index], note)
		case blockPacket, blockStatistics:
			unknown := n.eachOption(note, func(code uint16, _ []byte) {
				if code == optionComment {
					n.comments++
				}
			})
			n.options += unknown
		default:
			n.blocks++
		}
	}
}

func (n *Notes) share(shared *sharedOptions, from note) {
	var options []option
	unknown := n.eachOption(from, func(code uint16, value []byte) { options = append(options, option{code, string(value)}) })
	n.options += unknown + shared.add(options)
}

// eachOption visits the options to copy, as a Writer needs them, and counts the unknown ones.
func (n *Notes) eachOption(from note, visit func(code uint16, value []byte)) (unknown int) {
	for code, value := range (&pcapngFile{order: from.order}).options(from.options) {
		switch kind := kindOfOption(from.block, code, value); {
		case kind == unknownOption:
			unknown++
		case kind == derivedOption:
		case from.block == blockPacket && code == optionComment && n.Stale != nil && n.Stale(value):
		case kind == numberOption && from.order == bigEndian:
			value = bytes.Clone(value)
			slices.Reverse(value)
			visit(code, value)
		default:
			visit(code, value)
		}
	}
	return unknown
}

// Select says that the next packet to be written stands for b.Packets[index].
func (n *Notes) Select(b *Batch, index int) {
	n.selected = note{}
	// Other blocks come before the packet whose place they bear, so its note is the last.
	after, _ := slices.BinarySearchFunc(b.notes, index+1, func(other note, place int) int { return other.place - place })
	if after > 0 && b.notes[after-1].place == index && b.notes[after-1].block == blockPacket {
		n.selected = b.notes[after-1]
	}
}

func (n *Notes) appendSelected(body []byte) []byte {
	n.eachOption(n.selected, func(code uint16, value []byte) {
		if body = appendOption(body, code, value); code == optionComment {
			n.written++
		}
	})
	n.selected = note{}
	return body
}

// NewWriter is [NewWriter], or with vantages [NewMergeWriter], for a file with the notes.
func (n *Notes) NewWriter(out io.Writer, vantages []Vantage) (*Writer, error) {
	w := newWriter(out)
	if w.notes = n; vantages != nil {
		return w, w.beginMerge(vantages)
	}
	body := w.section()
	if len(n.section.options) > 0 {
		body = appendOption(body, 0, nil)
	}
	return w, w.end(body)
}

// Any reports whether there is something to carry over, or to leave out.
func (n *Notes) Any() bool {
	for _, shared := range n.interfaces {
		if len(shared.options) > 0 {
			return true
		}
	}
	return len(n.section.options)+n.comments+n.options+n.blocks > 0
}

// LeftOut lists what the written file lacks, as phrases.
func (n *Notes) LeftOut() (phrases []string) {
	if lost := n.comments - n.written; lost > 0 {
		phrases = append(phrases, prose.Count(lost, "comment")+" on what is not kept")
	}
	if n.options > 0 {
		phrases = append(phrases, prose.Count(n.options, "option")+" of unknown meaning or not shared by all sections")
	}
	if n.blocks > 0 {
		phrases = append(phrases, prose.Count(n.blocks, "block")+" of host names, secrets or other data")
	}
	return phrases
}
