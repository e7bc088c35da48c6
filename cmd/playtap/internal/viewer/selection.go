package viewer

import (
	"context"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/filter"
	"playtap/cmd/playtap/internal/index"
)

const (
	// checkEvery is how many messages a job goes through between looks at its context.
	checkEvery = 1 << 10
	// Matches are handed over after this long, or once there are this many.
	handOverAfter = 30 * time.Millisecond
	handOverAt    = 1 << 17
)

// selection is the messages that pass the filter and belong to the followed session.
type selection struct {
	text    string
	filter  *filter.Filter // nil without one
	session int            // the followed one's ID, or 0
	signals bool           // all of them are listed, and not only those that the filter asks for

	// found is being filled, up to scanned. It differs from shown only while a
	// changed report is being applied, so that the list does not blink.
	shown, found *index.Set
	scanned      index.ID
	outline      uint64 // of the state that found started with
	job          job
}

func (s *selection) active() bool { return s.filter != nil || s.session != 0 }

func (s *selection) setFilter(text string) error {
	compiled, err := filter.Compile(text)
	if err != nil {
		return err
	}
	if s.text, s.filter = strings.TrimSpace(text), compiled; s.text == "" {
		s.filter = nil
	}
	s.restart()
	return nil
}

// hint says which of the filter's names no player has, or is "".
func (s *selection) hint(state *index.State) string {
	if s.filter == nil {
		return ""
	}
	return s.filter.Hint(state.Sessions)
}

func (s *selection) follow(session int) {
	if session != s.session {
		s.session = session
		s.restart()
	}
}

func (s *selection) showSignals(shown bool) {
	if shown != s.signals {
		s.signals = shown
		s.restart()
	}
}

func (s *selection) clear() {
	s.text, s.filter, s.session = "", nil, 0
	s.restart()
}

func (s *selection) restart() {
	s.job.stop()
	s.found, s.scanned = new(index.Set), 0
	s.shown = s.found
}

// matcher applies a filter to the message that its reader has in hand.
type matcher struct {
	filter  *filter.Filter
	state   *index.State
	reader  *index.Reader
	subject filter.Subject
	signals bool
}

func (m *matcher) matches() (bool, error) {
	if m.filter == nil {
		return m.signals || !m.subject.Signal(), nil
	}
	if m.filter.NeedsData() {
		if err := m.reader.LoadData(); err != nil {
			return false, err
		}
	}
	m.subject.Captures = m.state.Captures
	if m.filter.NeedsReport() {
		m.subject.Report = m.state.Session(m.subject.Session)
		m.subject.Number = m.state.Number(m.subject.Session)
		m.subject.Findings = m.state.AppendFindings(m.subject.Findings[:0], m.subject.Message)
	}
	return (m.signals || m.filter.AsksFor(&m.subject)) && m.filter.Match(&m.subject), nil
}

// passes reports whether the filter takes one message.
func (s *selection) passes(state *index.State, id index.ID) bool {
	m := matcher{filter: s.filter, state: state, reader: state.Reader(), signals: s.signals}
	m.subject.Message, _ = m.reader.Read(id)
	ok, _ := m.matches()
	return ok
}

// advanceSelection starts on the messages that have not been looked at.
func (v *viewer) advanceSelection() {
	s, state := &v.selection, v.state
	if !s.active() {
		return
	}
	s.shown.DropBefore(state.First())
	if s.job.running() {
		return
	}
	if s.filter != nil && s.filter.NeedsReport() && s.scanned > 0 && s.outline != state.Outline {
		s.found, s.scanned = new(index.Set), 0
	}
	if s.scanned >= state.End() {
		return
	}
	s.outline = state.Outline
	scope, from := index.Session(s.session).WithSignals(), s.scanned
	m := &matcher{filter: s.filter, state: state, reader: state.Reader(), signals: s.signals}
	v.start(&s.job, func(ctx context.Context, post func(func())) {
		err := m.scan(ctx, scope, from, func(matches []index.ID, scanned index.ID) {
			post(func() { s.add(matches, scanned, scanned == state.End()) })
		})
		if err != nil {
			post(func() { v.fail("Some messages could not be filtered: %v", err) })
		}
	})
}

func (s *selection) add(matches []index.ID, scanned index.ID, complete bool) {
	for _, id := range matches {
		s.found.Add(id)
	}
	if s.scanned = scanned; complete {
		s.shown = s.found
	}
}

func (m *matcher) scan(ctx context.Context, scope index.Scope, from index.ID, handOver func(matches []index.ID, scanned index.ID)) (failure error) {
	var matches []index.ID
	seen, since := 0, time.Now()
	for id, message := range m.reader.Scan(scope, from) {
		if seen++; seen%checkEvery == 0 {
			if ctx.Err() != nil {
				return nil
			}
			if len(matches) >= handOverAt || time.Since(since) > handOverAfter {
				handOver(matches, id)
				matches, since = make([]index.ID, 0, len(matches)), time.Now()
			}
		}
		m.subject.Message = message
		if ok, err := m.matches(); ok {
			matches = append(matches, id)
		} else if err != nil {
			failure = err
		}
	}
	handOver(matches, m.state.End())
	return failure
}

// rows is the list of messages as the user sees it. Next and Previous include
// the message that they start from.
type rows interface {
	Len() int64
	Next(index.ID) index.ID
	Previous(index.ID) index.ID
	Rank(index.ID) int64
}

func (v *viewer) rows() rows {
	if v.selection.active() {
		v.selection.shown.DropBefore(v.state.First())
		return v.selection.shown
	}
	all := everything{v.state.First(), v.state.End()}
	if v.selection.signals {
		return all
	}
	return allBut{all, v.state.Signals()}
}

type everything struct{ first, end index.ID }

func (e everything) Len() int64             { return int64(e.end - e.first) }
func (e everything) Rank(id index.ID) int64 { return int64(id - e.first) }

func (e everything) Next(id index.ID) index.ID {
	if id = max(id, e.first); id >= e.end {
		return index.None
	}
	return id
}

func (e everything) Previous(id index.ID) index.ID {
	if id = min(id, e.end-1); id < e.first {
		return index.None
	}
	return id
}

// allBut leaves out a few rows, which are in order.
type allBut struct {
	everything
	hidden []index.ID
}

func (a allBut) Len() int64 { return a.everything.Len() - int64(len(a.hidden)) }

func (a allBut) Rank(id index.ID) int64 {
	before, _ := slices.BinarySearch(a.hidden, id)
	return a.everything.Rank(id) - int64(before)
}

func (a allBut) hides(id index.ID) bool {
	_, found := slices.BinarySearch(a.hidden, id)
	return found
}

func (a allBut) Next(id index.ID) index.ID {
	for id = a.everything.Next(id); a.hides(id); {
		id = a.everything.Next(id + 1)
	}
	return id
}

func (a allBut) Previous(id index.ID) index.ID {
	for id = a.everything.Previous(id); a.hides(id); {
		id = a.everything.Previous(id - 1)
	}
	return id
}
