package postaltrack

import (
	"bytes"
	"slices"
	"sync"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// historyFrames is how many of a sender's inputs are kept to compare copies with.
const historyFrames = postal.MaxEntries

// history holds a sender's latest entries as they stood on the wire.
type history struct {
	width        postal.Width
	narrow, wide int   // datagrams that fit only one width
	from, next   int64 // the frames of entries
	entries      []byte
	origin       int64 // the first frame since entries were last empty
	form
}

// historyBuffer has room for twice the kept entries, so that they are seldom moved.
type historyBuffer [(2*historyFrames + 4) * 9]byte

var historyPool = sync.Pool{New: func() any { return new(historyBuffer) }}

func (m *Match) historyOf(id int) *history {
	if m.histories[id] == nil {
		m.histories[id] = new(history)
	}
	return m.histories[id]
}

func (h *history) forget() { h.entries, h.from = h.entries[:0], h.next }

// release gives up the entries, once no more can come.
func (h *history) release() {
	if cap(h.entries) == len(historyBuffer{}) {
		historyPool.Put((*historyBuffer)(h.entries[:cap(h.entries)]))
	}
	h.entries, h.from = nil, h.next
}

// widthOf judges by all of the sender's datagrams, since one can fit both widths.
func (h *history) widthOf(data []byte, size int) postal.Width {
	narrow, wide := postal.Narrow.Fits(size), postal.Wide.Fits(size)
	width := h.width
	switch {
	case narrow && !wide:
		h.narrow++
		if h.narrow > h.wide {
			width = postal.Narrow
		}
	case wide && !narrow:
		h.wide++
		if h.wide > h.narrow {
			width = postal.Wide
		}
	case h.narrow+h.wide == 0 && narrow && size > postal.PeerHeaderSize && len(data) == size:
		width = postal.GuessWidth(data)
	}
	if width != h.width {
		h.width = width
		h.forget()
	}
	if width == 0 {
		return postal.Wide
	}
	return width
}

// checkInputs compares entries with earlier copies, and looks for cheats in the
// new ones.
func (m *Match) checkInputs(s *sender, first int64, entries []byte, at *capture.Moment) {
	h, size := s.history, s.width.EntrySize()
	if first > h.next || h.from == h.next {
		h.origin = first
		h.from = first
		h.next = first
		h.entries = h.entries[:0]
	}
	if first < h.from {
		old := min(int(h.from-first)*size, len(entries))
		m.findCheats(s, first, entries[:old], at)
		first, entries = h.from, entries[old:]
	}
	stored := h.entries[int(first-h.from)*size:]
	common := min(len(stored), len(entries))
	if !bytes.Equal(stored[:common], entries[:common]) {
		if padding := h.headerPadding(first, stored[:common], entries[:common]); padding > 0 {
			h.padded = true
			s.play.upsets++
			m.reportVariant(s.id, describeHeader(postal.PeerHeaderSize+padding), at)
			return
		}
		m.reportConflict(s, first, stored[:common], entries[:common], at)
	}
	fresh := entries[common:]
	if len(fresh) == 0 {
		return
	}
	m.findCheats(s, h.next, fresh, at)
	if surplus := h.next - h.from - historyFrames; surplus >= historyFrames {
		h.from, h.entries = h.from+surplus, h.entries[:copy(h.entries, h.entries[int(surplus)*size:])]
	}
	if h.entries == nil {
		h.entries = historyPool.Get().(*historyBuffer)[:0]
	}
	h.entries = append(h.entries, fresh...)
	h.next += int64(len(fresh) / size)
}

func (m *Match) reportConflict(s *sender, frame int64, stored, sent []byte, at *capture.Moment) {
	m.findCheats(s, frame, sent, at)
	size := s.width.EntrySize()
	for bytes.Equal(stored[:size], sent[:size]) {
		frame = frame + 1
		stored = stored[size:]
		sent = sent[size:]
	}
	who := capital(m.label(s.id))
	if before, now := s.width.Read(stored), s.width.Read(sent); before != now {
		m.RaiseAbout(about(s.id), report.InputConflict, uint64(s.id), *at, "%s sent two inputs for frame %d, %#x and then %#x, so players may be out of sync", who, frame, before, now)
	} else {
		m.RaiseAbout(about(s.id), report.InputConflict, uint64(s.id), *at, "%s sent two frame times for frame %d, %d ms and then %d ms, so players may be out of sync", who, frame, stored[size-1], sent[size-1])
	}
}

func (m *Match) findCheats(s *sender, frame int64, entries []byte, at *capture.Moment) {
	for size := s.width.EntrySize(); len(entries) > 0; frame, entries = frame+1, entries[size:] {
		if input := s.width.Read(entries); input.Cheat() {
			m.addCheat(s.id, frame, input.Selector(), *at)
		} else if input == postal.Missing {
			m.RaiseAbout(about(s.id), report.ProtocolMalformed, peerSubject(s.id), *at, "%s sent a malformed peer datagram: input is %#x for frame %d, expected any value but the game's mark for a missing one",
				capital(m.label(s.id)), input, frame)
		}
	}
}

func (m *Match) addCheat(id int, frame int64, selector int, at capture.Moment) {
	cheats := m.cheats
	if len(cheats) == track.MaxEvents {
		m.Limit(track.LimitCheats, at, track.MaxEvents, "cheats")
	} else if slices.ContainsFunc(cheats, func(c report.Cheat) bool { return c.Player == id && c.Frame == frame }) {
		return
	} else {
		m.cheats = append(cheats, report.Cheat{
			Packet: at.Packet, Time: track.TimeOf(at), Player: id, Frame: frame, Selector: selector, Name: postal.CheatName(selector),
		})
	}
	m.RaiseAbout(about(id), report.InputCheat, uint64(id), at, "%s sent the %q cheat in frame %d, which takes a modified client",
		capital(m.label(id)), postal.CheatName(selector), frame)
}
