package postaltrack

import (
	"bytes"
	"fmt"
	"slices"

	"playtap/capture"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// A mod may lay its datagrams out in another way. Read as the game's, they would show
// cheats, conflicts and stalls that never were, so such a player's are not read.

const (
	// stockProof sound datagrams in a row show the game's own layout. Some of a mod's
	// fit it by chance.
	stockProof = 16
	// variantProof unsound ones before that show another.
	variantProof = 6
	// These bound the search for a mod's entries. Its header must at least tell the
	// sender, the kind and two frames.
	minHeader, maxHeader = 6, 64
)

// form is the evidence on how one player lays out its datagrams.
type form struct {
	sound, unsound int
	// padded says that the header is longer by whole entries, so that all look sound.
	padded bool
}

func (f *form) stock() bool { return f.sound >= stockProof && !f.padded }

// readable weighs a datagram with a valid header, and reports whether its entries
// can be taken at their word.
func (m *Match) readable(s *sender, data []byte, size int, at *capture.Moment) bool {
	if s.stock() {
		return true
	}
	sound := fitsSomeWidth(data, size)
	m.noteForm(s.id, sound, data, size, at)
	return sound && !m.variants.Has(s.id)
}

// fitsSomeWidth judges by the length, and by the entries that were captured.
func fitsSomeWidth(data []byte, size int) bool {
	for _, width := range []postal.Width{postal.Wide, postal.Narrow} {
		cut := (len(data) - postal.PeerHeaderSize) % width.EntrySize()
		if width.Fits(size) && width.Plausible(data[:len(data)-cut]) {
			return true
		}
	}
	return false
}

func (m *Match) noteForm(id int, sound bool, data []byte, size int, at *capture.Moment) {
	f := &m.historyOf(id).form
	switch {
	case f.stock():
	case sound:
		f.sound++
		if f.stock() && m.variants.Has(id) {
			m.variants = m.variants.Without(id)
			m.Retract(report.ProtocolVariant, uint64(id))
		}
	default:
		f.sound = 0
		f.unsound++
		if f.unsound >= variantProof && !m.variants.Has(id) {
			m.reportVariant(id, describeVariant(id, m.histories[id].width, data, size), at)
		}
	}
}

// headerPadding is the bytes by which a longer header explains a conflict, or 0. In the
// first round that moves on, the supposed first entries have stayed and the others agree.
func (h *history) headerPadding(first int64, stored, sent []byte) int {
	if first != h.origin+1 || h.from != h.origin {
		return 0
	}
	for size := h.width.EntrySize(); size < len(sent) && bytes.Equal(sent[:size], h.entries[:size]); size += h.width.EntrySize() {
		if bytes.Equal(stored[size:], sent[size:]) {
			return size
		}
	}
	return 0
}

// reportVariant also takes back what was read into the player's datagrams so far.
func (m *Match) reportVariant(id int, how string, at *capture.Moment) {
	m.variants |= 1 << id
	m.cheats = slices.DeleteFunc(m.cheats, func(c report.Cheat) bool { return c.Player == id })
	m.Withdraw(report.ProtocolMalformed, peerSubject(id))
	m.Withdraw(report.InputWidthMismatch, 0)
	for _, code := range []report.Code{report.InputCheat, report.InputConflict, report.ProtocolOversize, report.SequenceStray, report.LockstepAhead} {
		m.Withdraw(code, uint64(id))
	}
	m.RaiseAbout(about(id), report.ProtocolVariant, uint64(id), *at, "%s sends peer datagrams in another format, as a mod would: %s. Play cannot be checked",
		capital(m.label(id)), how)
}

func describeHeader(size int) string {
	return fmt.Sprintf("the header has %d bytes, expected %d", size, postal.PeerHeaderSize)
}

// describeVariant finds the header's size from the entries, which end the datagram.
func describeVariant(id int, known postal.Width, data []byte, size int) string {
	for _, width := range []postal.Width{postal.Wide, postal.Narrow} {
		start := len(data)
		for start-width.EntrySize() >= minHeader && data[start-1] != 0 {
			if input := width.Read(data[start-width.EntrySize():]); input == 0 || !input.Plausible() {
				break
			}
			start -= width.EntrySize()
		}
		if len(data) != size || start == len(data) || start > maxHeader || start == postal.PeerHeaderSize {
			continue
		}
		var header postal.PeerHeader
		prefix := start - postal.PeerHeaderSize
		startsHeader := func(at int) bool { return header.Decode(data[at:]) == nil && int(header.Sender) == id }
		if prefix > 0 && !startsHeader(0) && startsHeader(prefix) {
			return fmt.Sprintf("the header comes after a prefix of %s, %x", prose.Count(prefix, "byte"), data[:prefix])
		}
		return describeHeader(start)
	}
	return peerFault(id, known, data, size)
}
