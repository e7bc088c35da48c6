package script

import (
	"time"

	"playtap/dissector/field"
)

// Step is one line of a script: something to do, to wait for, or to expect.
// Steps are taken in order, so each waits for the answers before it.
type Step struct {
	At     time.Duration // when it was recorded
	Packet int64
	client *Client // whom it concerns, if anyone

	Act func() error
	// ready, if set, holds Act back until it reports true. If that never happens,
	// stuck reports the difference.
	ready func() bool
	stuck func()
	// After and Gap keep a distance from an earlier step whatever the speed, for
	// a rule that the server times. With Exact, the distance is all that counts.
	After *Step
	Gap   time.Duration
	Exact bool

	Answer *Answer
	// Silence is how long the recorded session had been quiet before it.
	Silence time.Duration

	Done    bool
	TakenAt time.Duration
}

// Answer is a message that the server is expected to send.
type Answer struct {
	Message
	Step *Step
	// Cause is a step that must have been taken before the answer may come.
	Cause *Step
	// behind is the last step of any client before it.
	behind *Step
	// Floating answers come from a timer or an operator, so their place among the
	// connection's other answers is not fixed.
	Floating bool
	// Operator is what a target's operator must do for it.
	Operator *Action
	Optional bool
	Partial  bool // only its start was recorded
	// Due, if set, gives the time at which it is expected, instead of the recording.
	// Traffic may move that time, but only until the answer has been awaited for Longest.
	Due     func() time.Duration
	Longest time.Duration
	// Unhurried answers come when a target is ready. They are never late, and are
	// awaited as long as an operator is.
	Unhurried bool
	// OnMatch runs when a message has been taken for it.
	OnMatch func(got Message)
	// OnMissing, if set, words the difference, or excuses it with [Client.MissedCue].
	OnMissing func(*Difference)
}

// Action is shared by all the answers that one action of an operator causes.
type Action struct {
	What string
	Said bool // the operator has been asked for it, or has taken it unasked
}

// isNext reports whether no client has anything left to send before the answer.
func (a *Answer) isNext() bool { return a.behind == nil || a.behind.Done }

// Message is a recorded or a received one. A close has no layout.
type Message struct {
	Layout *field.Layout
	Data   []byte
	Fault  error // why garbage is no message, if that is known
}

// CloseName stands for the close of a connection where a message has its name.
const CloseName = "close"

// Name is the name of its layout.
func (m Message) Name() string {
	if m.Layout == nil {
		return CloseName
	}
	return m.Layout.Name
}

// MessageOf is an event's message.
func MessageOf(e *Event) Message { return Message{Layout: e.Layout, Data: e.Data} }
