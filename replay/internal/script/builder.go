package script

import "time"

// Builder collects the script for one server.
type Builder struct {
	Options *Options
	Group   *Group
	// Net is for the steps to use when they are taken. It has no network before.
	Net Net
	// OnStart, if set, takes what the script needs of the network before its first step.
	OnStart func() error
	// Abrupt ends the run with the last step, without waiting for extra answers.
	Abrupt bool
	// ClosedUDP is added to the error for a target whose UDP port is closed.
	ClosedUDP string

	steps      []*Step
	clients    []*Client
	lastAction *Step // of a client
}

// NewClient adds a client to play. With a nil outcome it is a stand-in. The caller
// must set its Receive.
func (b *Builder) NewClient(name string, outcome *Outcome) *Client {
	c := &Client{
		Name:         name,
		Outcome:      outcome,
		Compare:      func(want, got Message) []Difference { return CompareFields(want, got, nil) },
		LeavesAt:     b.Group.End,
		CloseSlack:   b.Options.Tolerance,
		engine:       b.Net.engine,
		floating:     map[string][]*Answer{},
		watchedUntil: b.Group.End,
	}
	b.clients = append(b.clients, c)
	return c
}

// NewObserver returns a client that never connects. It takes those differences of
// a session that concern no one connection.
func (b *Builder) NewObserver(outcome *Outcome) *Client {
	return &Client{Outcome: outcome, engine: b.Net.engine}
}

// Add appends a step at the time of an event. c is nil unless the step re-enacts
// something that the client did in the recording.
func (b *Builder) Add(e *Event, c *Client, next *Step) *Step {
	next.At = e.At.Clock
	next.Packet = e.At.Packet
	next.client = c
	b.steps = append(b.steps, next)
	if c != nil {
		c.Steps = append(c.Steps, next)
	}
	if c != nil && next.Answer == nil {
		b.lastAction = next
	}
	return next
}

// Do adds an action that cannot fail.
func (b *Builder) Do(e *Event, c *Client, act func()) *Step {
	return b.Add(e, c, &Step{Act: func() error {
		act()
		return nil
	}})
}

// Expect adds an answer that the server must send to a client.
func (b *Builder) Expect(e *Event, c *Client, a *Answer) *Answer {
	a.Step = b.Add(e, c, &Step{Answer: a})
	a.behind = b.lastAction
	if a.Floating {
		c.floating[a.Name()] = append(c.floating[a.Name()], a)
	} else {
		c.expected = append(c.expected, a)
	}
	return a
}

// Await adds a step that waits for the server. If it waits in vain, the difference
// counts against a client that depends on it.
func (b *Builder) Await(e *Event, victim *Client, ready func() bool, difference func() Difference) *Step {
	return b.Add(e, nil, &Step{ready: ready, stuck: func() {
		d := difference()
		if victim.Compared() {
			d.Packet = e.At.Packet
			victim.Differ(d)
			victim.engine.abandon(victim)
		}
	}})
}

// Until adds a step that waits for something which is no duty of the server. If that
// does not happen within the timeout, the script goes on.
func (b *Builder) Until(e *Event, ready func() bool) *Step { return b.Add(e, nil, &Step{ready: ready}) }

// WaitUntil keeps the replay going up to a recorded time.
func (b *Builder) WaitUntil(at time.Duration) { b.steps = append(b.steps, &Step{At: at}) }
