package replay

import (
	"fmt"
	"slices"
	"time"

	"playtap/replay/machine"
)

const (
	historyLength = 6
	// lookAhead is how many expected answers a message may skip.
	lookAhead = 8
)

// client is one connection, or one UDP conversation, that the replay plays.
type client struct {
	name     string
	session  *Session // nil for a stand-in, whose answers are not compared
	path     machine.Path
	open     bool
	impaired bool // its recorded messages suffer loss and delay
	receive  func([]byte)
	// compare lists how a message differs from the recorded one of the same name.
	compare func(want, got message) []Difference

	steps    []*step // its own that are not done yet, answers included
	expected []*answer
	floating map[string][]*answer // by name
	history  []exchanged
	packet   int64 // the latest recorded one that has been passed
	// lenient clients are compared no further: an answer went missing, or the rest
	// of the recording cannot be re-enacted.
	lenient bool
	// leavesAt is the recorded time from which the server may close the connection.
	leavesAt time.Duration
	// watchedUntil is when the client closed, or the capture ended. What the server
	// went on to say is unknown, unless the conversation was over by then.
	watchedUntil time.Duration
	over         bool
}

type exchanged struct {
	message
	sent, lost bool
	packet     int64
}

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

func pending(answers []*answer) []*answer {
	for len(answers) > 0 && answers[0].step.done {
		answers = answers[1:]
	}
	return answers
}

// upcoming returns the next few answers that have a fixed order.
func (c *client) upcoming() []*answer {
	c.expected = pending(c.expected)
	return c.expected[:min(len(c.expected), lookAhead)]
}

func (c *client) nextFloating(name string) *answer {
	queue := pending(c.floating[name])
	if len(queue) == 0 {
		return nil
	}
	c.floating[name] = queue
	return queue[0]
}

// compared reports whether the client's answers matter.
func (c *client) compared() bool { return c.session != nil && !c.lenient }

// observeClose takes the recorded end of the connection.
func (c *client) observeClose(e *event) {
	c.leavesAt = min(c.leavesAt, e.at.Clock)
	if !e.fromServer {
		c.watchedUntil = min(c.watchedUntil, e.at.Clock)
	} else if e.at.Clock < c.watchedUntil {
		c.over = true
	}
}

func (c *client) remember(x exchanged) {
	c.packet = max(c.packet, x.packet)
	if len(c.history) == historyLength {
		c.history = slices.Delete(c.history, 0, 1)
	}
	c.history = append(c.history, x)
}

func (x exchanged) String() string {
	switch {
	case !x.sent:
		return "got  " + describe(x.message)
	case x.lost:
		return fmt.Sprintf("sent %s (packet %d), which the injected loss dropped", describe(x.message), x.packet)
	case x.packet == 0:
		return "sent " + describe(x.message)
	}
	return fmt.Sprintf("sent %s (packet %d)", describe(x.message), x.packet)
}
