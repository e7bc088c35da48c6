package postalrules

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

// maxInbox is far more than one step draws from a host, and bounds a flood.
const maxInbox = 512

// message is a control message with its bytes.
type message struct {
	postal.Control
	raw []byte
}

func encode(control postal.Control) message { return message{control, control.Append(nil)} }

func (m *message) exhibit(format string, args ...any) check.Exhibit {
	return check.Exhibit{Text: m.Type.String() + " " + fmt.Sprintf(format, args...), Bytes: m.raw}
}

// match picks messages.
type match func(*message) bool

func ofType(types ...postal.Type) match {
	return func(m *message) bool { return slices.Contains(types, m.Type) }
}

func about(kind postal.Type, id uint8) match {
	return func(m *message) bool { return m.Type == kind && m.ID == id }
}

// guest is one control connection.
type guest struct {
	*check.Conn
	id      uint8
	request message // its JOIN_REQ

	inbox   []*message // since the step began
	partial []byte
	garbled bool
	leaving bool // it has asked to be dropped
	// The operator's messages come at any time, so they outlast a step.
	start, next, abort *message
	setups             setupTimes
	mirror             mirror
}

// setupTimes is when SETUP_GAME came, on a clock that stops while the check is stalled.
type setupTimes struct {
	latest             *message
	first, last, pause time.Duration // pause is the longest between two
}

func (g *guest) String() string {
	if g.request.Name == "" {
		return "a client that has not joined"
	}
	return fmt.Sprint("player ", g.id)
}

func (g *guest) find(wanted match) *message {
	if i := slices.IndexFunc(g.inbox, wanted); i >= 0 {
		return g.inbox[i]
	}
	return nil
}

// send returns the message as evidence.
func (g *guest) send(control postal.Control) check.Exhibit {
	m := encode(control)
	g.Send(m.raw)
	return m.exhibit("from %v", g)
}

// received is all that came in this step, as evidence.
func (g *guest) received() check.Exhibit {
	const named = 8
	var names []string
	var raw []byte
	for _, m := range g.inbox {
		if m.Type == postal.Ping || m.Type == postal.SetupGame {
			continue // these come all the time
		}
		if raw = append(raw, m.raw...); len(names) < named {
			names = append(names, m.Type.String())
		}
	}
	if len(names) == 0 {
		names = []string{"nothing"}
	}
	text := fmt.Sprintf("%s at %v", strings.Join(names, ", "), g)
	if g.HungUp {
		return check.Exhibit{Text: text + ", and the connection closed", Bytes: raw}
	}
	return check.Exhibit{Text: text + ", and the connection stayed open", Bytes: raw}
}

// read cuts the stream into messages. There is no framing, so nothing can be read
// after a bad type.
func (s *session) read(g *guest, data []byte) {
	if g.garbled {
		return
	}
	for g.partial = append(g.partial, data...); len(g.partial) > 0; {
		m := new(message)
		size, err := m.Decode(g.partial)
		if err == postal.ErrShort && len(g.partial) < maxMessage && postal.Type(g.partial[0]).SentBy(true) {
			return
		} else if err != nil || !m.Type.SentBy(true) {
			s.misframed(g, fmt.Sprintf("the type %d", g.partial[0]))
			return
		}
		m.raw, g.partial = bytes.Clone(g.partial[:size]), g.partial[size:]
		if len(g.inbox) < maxInbox {
			g.inbox = append(g.inbox, m)
		}
		s.notice(g, m)
	}
}

// maxMessage holds an INPUT_DATA with every input that the game stores.
const maxMessage = 1024

func (s *session) misframed(g *guest, what string) {
	got := check.Exhibit{Text: fmt.Sprintf("%s at %v", what, g), Bytes: g.partial}
	if len(g.inbox) > 0 {
		before := g.inbox[len(g.inbox)-1]
		got = check.Exhibit{Text: fmt.Sprintf("%v and then %s", before.Type, got.Text), Bytes: slices.Concat(before.raw, g.partial)}
	}
	g.garbled = true
	s.Fail(framing, s.sent, got)
	s.haltFor(framing)
}

// notice keeps up with what the host does of its own accord.
func (s *session) notice(g *guest, m *message) {
	switch m.Type {
	case postal.Joined:
		s.present[m.ID], s.announced[m.ID] = true, true
	case postal.SetupGame:
		if t, now := &g.setups, s.clock(); t.latest == nil {
			*t = setupTimes{latest: m, first: now, last: now}
		} else {
			t.latest, t.last, t.pause = m, now, max(t.pause, now-t.last)
		}
	case postal.StartGame:
		if g.start = m; !s.started {
			s.started, s.startedAt, s.lag, s.interruption = true, s.clock(), int64(m.Lag), startedEarly
		}
	case postal.NextRealm:
		if !s.levelEnding() {
			s.haltSeenAt, s.interruption = s.hostFrame, "the host changed level meanwhile"
		}
		g.next = m
	case postal.AbortGame:
		if g.abort = m; m.Reason == postal.AbortByHost {
			s.interruption = endedEarly
		}
	case postal.Dropped:
		if delete(s.present, m.ID); s.started && !s.dropping {
			s.interruption, s.crossed = "the host dropped a player meanwhile", true
			if m.ID != g.id {
				g.send(s.harmlessAck())
			} else if !g.leaving {
				s.halted = cmp.Or(s.halted, "the host dropped one of the check's players; kick nobody, and let UDP through")
			}
		}
	}
}
