package replay

import (
	"time"

	"playtap/dissector/field"
	"playtap/replay/machine"
)

// step is one line of a script: something to do, to wait for, or to expect.
// Steps are taken in order, so each waits for the answers before it.
type step struct {
	at     time.Duration // when it was recorded
	packet int64
	client *client // whom it concerns, if anyone

	act func() error
	// ready, if set, holds act back until it reports true. stuck says what it
	// means if that never happens.
	ready func() bool
	stuck func() Difference
	// after and gap keep a distance from an earlier step whatever the speed, for
	// a rule that the server times. With exact, the distance is all that counts.
	after *step
	gap   time.Duration
	exact bool

	answer *answer
	// silence is how long the recorded session had been quiet before it.
	silence time.Duration

	done    bool
	takenAt time.Duration
}

// answer is a message that the server is expected to send.
type answer struct {
	message
	step *step
	// cause is a step that must have been taken before the answer may come.
	cause *step
	// floating answers come from a timer or an operator, so their place among the
	// connection's other answers is not fixed.
	floating bool
	// operator names the action that a target's operator must take for it.
	operator string
	optional bool
	partial  bool // the capture ends inside it
	// due, if set, gives the time at which it is expected, instead of the recording.
	due func() time.Duration
	// onMatch runs when a message has been taken for it.
	onMatch func(got message)
	// onMissing, if set, words the difference.
	onMissing func(*Difference)
}

// message is a recorded or a received one. A close has no layout.
type message struct {
	layout *field.Layout
	data   []byte
}

const closeName = "close"

func (m message) name() string {
	if m.layout == nil {
		return closeName
	}
	return m.layout.Name
}

// client is one connection, or one UDP conversation, that the replay plays.
type client struct {
	name    string
	session *Session // nil for a stand-in, whose answers are not compared
	path    machine.Path
	open    bool
	receive func([]byte)
	// compare lists how a message differs from the recorded one of the same name.
	compare func(want, got message) []Difference

	steps    []*step // its own that are not done yet, answers included
	expected []*answer
	floating []*answer
	history  []exchanged
	packet   int64 // the latest recorded one that has been passed
	// lenient clients are compared no further: an answer went missing, or the rest
	// of the recording cannot be re-enacted.
	lenient bool
	// closesAt is when the recorded connection ended, or the capture did.
	closesAt time.Duration
}

type exchanged struct {
	message
	sent   bool
	packet int64
}

// script collects steps.
type script struct {
	steps   []*step
	clients []*client
	// abrupt ends the run with the last step, without waiting for extra answers.
	abrupt bool
}

func (s *script) newClient(name string, session *Session) *client {
	c := &client{name: name, session: session}
	s.clients = append(s.clients, c)
	return c
}

func (s *script) add(e *event, c *client, next *step) *step {
	next.at, next.packet, next.client = e.at.Clock, e.at.Packet, c
	if s.steps = append(s.steps, next); c != nil {
		c.steps = append(c.steps, next)
	}
	return next
}

// do adds an action that cannot fail.
func (s *script) do(e *event, c *client, act func()) *step {
	return s.add(e, c, &step{act: func() error { act(); return nil }})
}

// await adds a step that only waits.
func (s *script) await(e *event, ready func() bool, stuck func() Difference) *step {
	return s.add(e, nil, &step{ready: ready, stuck: stuck})
}

func (s *script) expect(e *event, c *client, a *answer) *answer {
	if a.step = s.add(e, c, &step{answer: a}); a.floating {
		c.floating = append(c.floating, a)
	} else {
		c.expected = append(c.expected, a)
	}
	return a
}

func messageOf(e *event) message { return message{e.layout, e.data} }

// nextStep is the client's first step that is not done.
func (c *client) nextStep() *step {
	for len(c.steps) > 0 && c.steps[0].done {
		c.steps = c.steps[1:]
	}
	if len(c.steps) == 0 {
		return nil
	}
	return c.steps[0]
}
