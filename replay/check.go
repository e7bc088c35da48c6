package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

const nothing = "nothing"

// awaitAnswer gives an answer its time. That is when the recording had it, or the
// recorded delay after the step before if the replay is running ahead or behind.
func (e *engine) awaitAnswer(a *answer, now time.Duration) {
	s := a.step
	c := a.step.client
	s.done = s.done || c.lenient
	if s.done {
		return
	}
	patience := e.timeout()
	if a.operator != nil {
		patience = cmp.Or(e.options.Timeout, DefaultOperatorTimeout)
		if !a.operator.said {
			e.announce("waiting for the target's operator to %s", a.operator.what)
		}
		a.operator.said = true
	} else if a.optional {
		patience = min(patience, e.options.Tolerance/4)
	}
	due := e.due(a)
	if due-now > longWait {
		e.announce("waiting %s for %s to %s", prose.Duration(due-now), a.name(), c.name)
	}
	e.next = due + patience
	e.blocked = true
	if now < e.next {
		return
	}
	got := nothing + " within " + prose.Duration(patience)
	if a.operator != nil {
		got += ", in which the operator was to " + a.operator.what
	}
	s.done = true
	if !a.optional && e.missing(a, got) {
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

// abandon stops waiting for a client's answers. It ends the run if no verdict is
// left to change, or the server is mute and each session would cost a timeout.
func (e *engine) abandon(c *client) {
	c.lenient = true
	mute := !e.answered && e.options.Impair.Loss == 0 && e.options.realTime()
	e.done = e.done || mute || e.diverged == len(e.group.members)
}

// missing gives up on an answer, and reports whether that is a difference.
func (e *engine) missing(a *answer, got string) bool {
	d := Difference{Kind: Missing, Packet: a.step.packet, Message: a.name(), Field: "message", Want: describe(a.message), Got: got}
	if a.onMissing != nil {
		a.onMissing(&d)
	}
	a.step.done = true
	if ignores(e.options.Ignore, d.Field) {
		return false
	}
	a.step.client.session.Compared++
	e.differ(a.step.client, d)
	return true
}

// missAll says that a client can get no more answers.
func (e *engine) missAll(c *client, got string) {
	for _, s := range c.steps {
		if !c.compared() {
			return
		}
		if s.answer != nil && !s.done && !s.answer.optional {
			c.lenient = e.missing(s.answer, got)
		}
	}
}

// await adds a step that waits for the server. If it waits in vain, the difference
// counts against a client that depends on it.
func (e *engine) await(at *event, victim *client, ready func() bool, difference func() Difference) *step {
	return e.add(at, nil, &step{ready: ready, stuck: func() {
		if d := difference(); victim.compared() {
			d.Packet = at.at.Packet
			e.differ(victim, d)
			e.abandon(victim)
		}
	}})
}

func (e *engine) differ(c *client, d Difference) {
	s := c.session
	d.To = cmp.Or(d.To, c.name)
	if len(s.Differences) == 0 {
		e.diverged++
		for _, x := range c.history {
			s.Exchange = append(s.Exchange, x.String())
		}
	}
	if len(s.Differences) < maxDifferences {
		s.Differences = append(s.Differences, d)
	}
}

// extra reports a message that the recording lacks, unless it could not have held it.
func (e *engine) extra(c *client, name, got string) {
	if !c.over && len(c.upcoming()) == 0 && c.watchedUntil-e.acted < answerWindow {
		return
	}
	e.differ(c, Difference{Kind: Extra, Packet: c.packet, Message: name, Field: "message", Want: nothing, Got: got})
}

// arrive takes a message from the server. got.data may be kept.
func (e *engine) arrive(c *client, got message) {
	c.remember(exchanged{message: got})
	if !c.compared() {
		return
	}
	if a := c.nextFloating(got.name()); a != nil {
		e.match(a, got)
		return
	}
	near := c.upcoming()
	index := slices.IndexFunc(near, func(a *answer) bool { return a.name() == got.name() })
	switch {
	case index == 0 && near[0].cause != nil && !near[0].cause.done:
		e.report(near[0], Difference{Kind: Early, Field: "time", Want: fmt.Sprint("it after packet ", near[0].cause.packet), Got: "it before"})
		e.match(near[0], got)
	case index == 0:
		e.match(near[0], got)
	case len(near) == 0 || !near[0].isNext():
		e.extra(c, got.name(), describe(got))
	case index > 0 && near[index].isNext():
		for _, skipped := range near[:index] {
			e.missing(skipped, describe(got))
		}
		e.match(near[index], got)
	default:
		want := near[0]
		want.step.done = true
		c.session.Compared++
		e.report(want, Difference{Field: "message", Want: describe(want.message), Got: describe(got)})
	}
}

// match compares a message with the answer that it is taken for.
func (e *engine) match(a *answer, got message) {
	s := a.step
	c := a.step.client
	now := e.net.Now()
	var found []Difference
	if got.layout != nil {
		found = c.compare(a.message, got)
	}
	if e.cursor < len(e.steps) && e.steps[e.cursor] == s && a.operator == nil && !a.optional {
		if late := now - e.due(a); late > e.options.Tolerance {
			want := "it within " + prose.Duration(e.options.Tolerance) + " of its time"
			found = append(found, Difference{Kind: Late, Field: "time", Want: want, Got: "it " + prose.Duration(late) + " late"})
		}
	}
	s.done = true
	s.takenAt = now
	c.packet = s.packet
	c.session.Compared++
	e.report(a, found...)
	if a.onMatch != nil {
		a.onMatch(got)
	}
}

// report records the differences of one answer, unless they are to be ignored.
func (e *engine) report(a *answer, found ...Difference) {
	for _, d := range found {
		if !ignores(e.options.Ignore, d.Field) {
			d.Kind = cmp.Or(d.Kind, Different)
			d.Packet = a.step.packet
			d.Message = a.name()
			e.differ(a.step.client, d)
		}
	}
}

// closedByServer minds a close only if the recorded connection went on.
func (e *engine) closedByServer(c *client) {
	c.open = false
	delete(e.routes, c.path)
	if !c.compared() {
		return
	}
	slack := e.options.Tolerance
	if e.group.protocol == report.ProtocolLegacy {
		slack = answerWindow // it has no timers
	}
	early := c.leavesAt-e.position() > slack
	expected := slices.ContainsFunc(c.upcoming(), func(a *answer) bool { return a.layout == nil })
	if next := c.nextStep(); expected && (!early || next.answer != nil) {
		e.arrive(c, message{})
		return
	}
	c.remember(exchanged{})
	if !expected {
		e.missAll(c, "a closed connection")
	}
	if early && !c.lenient {
		e.extra(c, closeName, describe(message{}))
		c.lenient = true
	}
}
