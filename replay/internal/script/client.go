package script

import (
	"fmt"
	"slices"
	"time"

	"playtap/replay/machine"
)

const (
	// historyLength is how many messages a divergence shows of what led up to it.
	historyLength = 6
	// lookAhead is how many expected answers a message may skip.
	lookAhead = 8
)

// Client is one connection, or one UDP conversation, that the replay plays.
type Client struct {
	Name     string
	Outcome  *Outcome // nil for a stand-in, whose answers are not compared
	Path     machine.Path
	Open     bool
	Impaired bool // its recorded messages suffer loss and delay
	// Receive decodes what the server sends, and passes each message to Arrive.
	Receive func([]byte)
	// Compare lists how a message differs from the recorded one of the same name.
	Compare func(want, got Message) []Difference

	Steps    []*Step // its own that are not done yet, answers included
	expected []*Answer
	floating map[string][]*Answer // by name
	History  []Exchanged
	Packet   int64 // the latest recorded one that has been passed
	// Lenient clients are compared no further: an answer went missing, or the rest
	// of the recording cannot be re-enacted.
	Lenient bool
	// LeavesAt is the recorded time from which the server may close the connection.
	LeavesAt time.Duration
	// watchedUntil is when the client closed, or the capture ended. What the server
	// went on to say is unknown, unless the conversation was over by then.
	watchedUntil time.Duration
	Over         bool
	// CloseSlack is how long before LeavesAt a close still counts as in time.
	CloseSlack time.Duration
	// SidePort is set if it talks to a UDP port beside the server's own. That this
	// one is closed is a difference, and no sign that the target is unreachable.
	SidePort bool

	// Departs is set if the server has no more to say to it after its last step.
	Departs bool

	retired bool
	engine  *engine
}

// Exchanged is a message that a client sent or got.
type Exchanged struct {
	Message
	Sent, lost bool
	Packet     int64
}

// NextStep is the client's first step that is not done.
func (c *Client) NextStep() *Step {
	for len(c.Steps) > 0 && c.Steps[0].Done {
		c.Steps = c.Steps[1:]
	}
	if len(c.Steps) == 0 {
		return nil
	}
	return c.Steps[0]
}

func pending(answers []*Answer) []*Answer {
	for len(answers) > 0 && answers[0].Step.Done {
		answers = answers[1:]
	}
	return answers
}

// Upcoming returns the next few answers that have a fixed order.
func (c *Client) Upcoming() []*Answer {
	c.expected = pending(c.expected)
	return c.expected[:min(len(c.expected), lookAhead)]
}

// NextFloating is the first floating answer of a name that has yet to come, or nil.
func (c *Client) NextFloating(name string) *Answer {
	queue := pending(c.floating[name])
	if len(queue) == 0 {
		return nil
	}
	c.floating[name] = queue
	return queue[0]
}

// Compared reports whether the client's answers matter.
func (c *Client) Compared() bool { return c.Outcome != nil && !c.Lenient }

// ObserveClose takes the recorded end of the connection.
func (c *Client) ObserveClose(e *Event) {
	c.LeavesAt = min(c.LeavesAt, e.At.Clock)
	if !e.FromServer {
		c.watchedUntil = min(c.watchedUntil, e.At.Clock)
	} else if e.At.Clock < c.watchedUntil {
		c.Over = true
	}
}

// Remember adds to the history. Send and Arrive do so by themselves.
func (c *Client) Remember(x Exchanged) {
	c.Packet = max(c.Packet, x.Packet)
	if len(c.History) == historyLength {
		c.History = slices.Delete(c.History, 0, 1)
	}
	c.History = append(c.History, x)
}

func (x Exchanged) String() string {
	switch {
	case !x.Sent:
		return "got  " + Describe(x.Message)
	case x.lost:
		return fmt.Sprintf("sent %s (packet %d), which the injected loss dropped", Describe(x.Message), x.Packet)
	case x.Packet == 0:
		return "sent " + Describe(x.Message)
	}
	return fmt.Sprintf("sent %s (packet %d)", Describe(x.Message), x.Packet)
}
