package replay

import (
	"time"

	"playtap/dissector/field"
)

// step is one line of a script: something to do, to wait for, or to expect.
// Steps are taken in order, so each waits for the answers before it.
type step struct {
	at     time.Duration // when it was recorded
	packet int64
	client *client // whom it concerns, if anyone

	act func() error
	// ready, if set, holds act back until it reports true. If that never happens,
	// stuck reports the difference.
	ready func() bool
	stuck func()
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
	// behind is the last step of any client before it.
	behind *step
	// floating answers come from a timer or an operator, so their place among the
	// connection's other answers is not fixed.
	floating bool
	// operator is what a target's operator must do for it.
	operator *action
	optional bool
	partial  bool // only its start was recorded
	// due, if set, gives the time at which it is expected, instead of the recording.
	due func() time.Duration
	// onMatch runs when a message has been taken for it.
	onMatch func(got message)
	// onMissing, if set, words the difference.
	onMissing func(*Difference)
}

// action is shared by all the answers that one action of an operator causes.
type action struct {
	what string
	said bool // the operator has been asked for it, or has taken it unasked
}

// isNext reports whether no client has anything left to send before the answer.
func (a *answer) isNext() bool { return a.behind == nil || a.behind.done }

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

// script collects steps.
type script struct {
	steps      []*step
	clients    []*client
	end        time.Duration // of the capture
	lastAction *step         // of a client
	// abrupt ends the run with the last step, without waiting for extra answers.
	abrupt bool
}

func (s *script) newClient(name string, session *Session) *client {
	c := &client{name: name, session: session, floating: map[string][]*answer{}, leavesAt: s.end, watchedUntil: s.end}
	s.clients = append(s.clients, c)
	return c
}

func (s *script) add(e *event, c *client, next *step) *step {
	next.at = e.at.Clock
	next.packet = e.at.Packet
	next.client = c
	s.steps = append(s.steps, next)
	if c != nil {
		c.steps = append(c.steps, next)
	}
	if c != nil && next.answer == nil {
		s.lastAction = next
	}
	return next
}

// do adds an action that cannot fail.
func (s *script) do(e *event, c *client, act func()) *step {
	return s.add(e, c, &step{act: func() error { act(); return nil }})
}

func (s *script) expect(e *event, c *client, a *answer) *answer {
	a.step = s.add(e, c, &step{answer: a})
	a.behind = s.lastAction
	if a.floating {
		c.floating[a.name()] = append(c.floating[a.name()], a)
	} else {
		c.expected = append(c.expected, a)
	}
	return a
}

func messageOf(e *event) message { return message{e.layout, e.data} }
