package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/internal/prose"
)

const (
	historyLength = 6
	// lookAhead is how many expected answers a message may skip.
	lookAhead = 8
	nothing   = "nothing"
)

// awaitAnswer gives an answer its time. That is when the recording had it, or the
// recorded delay after the step before if the replay is running ahead or behind.
func (e *engine) awaitAnswer(a *answer, now time.Duration) {
	s, c := a.step, a.step.client
	if s.done = s.done || c.lenient; s.done {
		return
	}
	patience := e.timeout()
	if a.operator != "" {
		patience = cmp.Or(e.options.Timeout, DefaultOperatorTimeout)
		e.announce("waiting for the target's operator to %s", a.operator)
	} else if a.optional {
		patience = min(patience, e.options.Tolerance/4)
	}
	due := e.due(a)
	if due-now > longWait {
		e.announce("waiting %s for %s to %s", prose.Duration(due-now), a.name(), c.name)
	}
	if e.next, e.blocked = due+patience, true; now < e.next {
		return
	}
	if s.done = true; !a.optional {
		e.missing(a, nothing+" within "+prose.Duration(patience))
		e.abandon(c)
	}
}

func (e *engine) due(a *answer) time.Duration {
	due := max(e.scheduled(a.step), e.reached)
	if a.due != nil {
		return max(a.due(), e.reached)
	} else if e.cursor > 0 {
		due = max(due, e.reached+min(a.step.at-e.steps[e.cursor-1].at, time.Second))
	}
	return due
}

// abandon stops waiting for a client's answers, and ends the run once that holds
// for all: a mute server would otherwise cost the recording's whole length.
func (e *engine) abandon(c *client) {
	c.lenient = true
	if !slices.ContainsFunc(e.clients, func(c *client) bool { return c.session != nil && len(c.session.Differences) == 0 }) {
		e.done = true
	}
}

func (e *engine) missing(a *answer, got string) {
	d := Difference{Kind: Missing, Packet: a.step.packet, Message: a.name(), Field: "message", Want: describe(a.message), Got: got}
	if a.onMissing != nil {
		a.onMissing(&d)
	}
	a.step.done = true
	a.step.client.session.Compared++
	e.differ(a.step.client, d)
}

// missAll says that a client can get no more answers.
func (e *engine) missAll(c *client, got string) {
	for _, s := range c.steps {
		if s.answer != nil && !s.done && !s.answer.optional && !c.lenient {
			e.missing(s.answer, got)
			c.lenient = true
		}
	}
}

func (e *engine) stuck(s *step) {
	d := s.stuck()
	d.Packet = s.packet
	// The fault lies with the server, so it counts against those whose turn is next.
	for _, later := range e.steps[e.cursor:] {
		if c := later.client; c != nil && c.session != nil {
			e.differ(c, d)
			e.abandon(c)
			return
		}
	}
	e.differ(&client{session: e.group.order[0].result}, d)
}

func (e *engine) differ(c *client, d Difference) {
	s := c.session
	if d.To = cmp.Or(d.To, c.name); len(s.Differences) == 0 {
		for _, x := range c.history {
			s.Exchange = append(s.Exchange, x.String())
		}
	}
	if len(s.Differences) < maxDifferences {
		s.Differences = append(s.Differences, d)
	}
}

func (e *engine) extra(c *client, got message) {
	e.differ(c, Difference{Kind: Extra, Packet: c.packet, Message: got.name(), Field: "message", Want: nothing, Got: describe(got)})
}

// arrive takes a message from the server. got.data may be kept.
func (e *engine) arrive(c *client, got message) {
	if c.remember(exchanged{message: got}); c.session == nil || c.lenient {
		return
	}
	if a := c.nextFloating(got.name()); a != nil {
		e.match(a, got)
		return
	}
	for len(c.expected) > 0 && c.expected[0].step.done {
		c.expected = c.expected[1:]
	}
	near := c.expected[:min(len(c.expected), lookAhead)]
	index := slices.IndexFunc(near, func(a *answer) bool { return a.name() == got.name() })
	switch {
	case index == 0 && near[0].cause != nil && !near[0].cause.done:
		e.differ(c, Difference{Kind: Early, Packet: near[0].step.packet, Message: got.name(), Field: "time",
			Want: fmt.Sprint("it after packet ", near[0].cause.packet), Got: "it before"})
		e.match(near[0], got)
	case index == 0:
		e.match(near[0], got)
	case len(near) == 0 || !e.isNext(near[0]):
		e.extra(c, got)
	case index > 0 && e.isNext(near[index]):
		for _, skipped := range near[:index] {
			e.missing(skipped, describe(got))
		}
		e.match(near[index], got)
	default:
		want := near[0]
		want.step.done = true
		c.session.Compared++
		e.differ(c, Difference{Kind: Different, Packet: want.step.packet, Message: want.name(), Field: "message", Want: describe(want.message), Got: describe(got)})
	}
}

// isNext reports whether nothing is left to send before an answer.
func (e *engine) isNext(a *answer) bool {
	for _, s := range e.steps[e.cursor:] {
		if s == a.step || s.answer == nil && s.client != nil && !s.done {
			return s == a.step
		}
	}
	return false
}

func (c *client) nextFloating(name string) *answer {
	for len(c.floating) > 0 && c.floating[0].step.done {
		c.floating = c.floating[1:]
	}
	for _, a := range c.floating {
		if !a.step.done && a.name() == name {
			return a
		}
	}
	return nil
}

// match compares a message with the answer that it is taken for.
func (e *engine) match(a *answer, got message) {
	s, c, now := a.step, a.step.client, e.net.Now()
	var found []Difference
	if got.layout != nil {
		found = c.compare(a.message, got)
	}
	if e.cursor < len(e.steps) && e.steps[e.cursor] == s && a.operator == "" && !a.optional {
		if late := now - e.due(a); late > e.options.Tolerance {
			found = append(found, Difference{Kind: Late, Field: "time", Want: "it within " + prose.Duration(e.options.Tolerance) + " of its time", Got: "it " + prose.Duration(late) + " late"})
		}
	}
	s.done, s.takenAt, c.packet = true, now, s.packet
	c.session.Compared++
	e.report(a, found)
	if a.onMatch != nil {
		a.onMatch(got)
	}
}

// report records the differences of one answer, unless they are to be ignored.
func (e *engine) report(a *answer, found []Difference) {
	for _, d := range found {
		if !ignores(e.options.Ignore, d.Field) {
			d.Kind, d.Packet, d.Message = cmp.Or(d.Kind, Different), a.step.packet, a.name()
			e.differ(a.step.client, d)
		}
	}
}

// closedByServer minds a close only if the recorded connection went on.
func (e *engine) closedByServer(c *client) {
	c.open = false
	delete(e.routes, c.path)
	if c.session == nil || c.lenient {
		return
	}
	if slices.ContainsFunc(c.expected, func(a *answer) bool { return !a.step.done && a.layout == nil }) {
		e.arrive(c, message{})
		return
	}
	c.remember(exchanged{})
	if e.missAll(c, "a closed connection"); !c.lenient && e.cursor < len(e.steps) && c.closesAt-e.steps[e.cursor].at > e.options.Tolerance {
		e.extra(c, message{})
	}
}

func (c *client) remember(x exchanged) {
	if c.packet = max(c.packet, x.packet); len(c.history) == historyLength {
		c.history = slices.Delete(c.history, 0, 1)
	}
	c.history = append(c.history, x)
}

func (x exchanged) String() string {
	switch {
	case !x.sent:
		return "got  " + describe(x.message)
	case x.packet == 0:
		return "sent " + describe(x.message)
	}
	return fmt.Sprintf("sent %s (packet %d)", describe(x.message), x.packet)
}
