package script

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/internal/prose"
)

// Nothing is what a difference has in place of a message that was not there.
const Nothing = "nothing"

// awaitAnswer gives an answer its time. That is when the recording had it, or the
// recorded delay after the step before if the replay is running ahead or behind.
func (e *engine) awaitAnswer(a *Answer, now time.Duration) {
	s := a.Step
	c := a.Step.client
	s.Done = s.Done || c.Lenient
	if s.Done {
		return
	}
	patience := e.Options.Timeout
	if a.Operator != nil {
		patience = e.Options.OperatorTimeout
		if !a.Operator.Said {
			e.announce("waiting for the target's operator to %s", a.Operator.What)
		}
		a.Operator.Said = true
	} else if a.Unhurried {
		patience = e.Options.OperatorTimeout
	} else if a.Optional {
		// A wait in vain is no fault here, so it must not make the answers after it late.
		patience = min(patience, e.Options.Tolerance/4)
	}
	due := e.due(a)
	if due-now > longWait {
		e.announce("waiting %s for %s to %s", prose.Duration(due-now), a.Name(), c.Name)
	}
	e.next = due + e.held.inStep + patience
	e.blocked = true
	if now < e.next {
		return
	}
	got := Nothing + " within " + prose.Duration(patience)
	if a.Operator != nil {
		got += ", in which the operator was to " + a.Operator.What
	}
	s.Done = true
	if !a.Optional && e.timedOut() && e.missing(a, got) {
		e.said = false
		e.announce("no %s came for %s within %s", a.Name(), c.Name, prose.Duration(patience))
		e.abandon(c)
	}
}

func (e *engine) due(a *Answer) time.Duration {
	due := max(e.scheduled(a.Step), e.reached)
	if a.Due != nil {
		return min(max(a.Due(), e.reached), e.reached+a.Longest)
	} else if e.cursor > 0 {
		due = max(due, e.reached+min(a.Step.At-e.steps[e.cursor-1].At, time.Second))
	}
	return due
}

// abandon stops waiting for a client's answers. It ends the run if no verdict is
// left to change, or the server is mute and each session would cost a timeout.
func (e *engine) abandon(c *Client) {
	c.Lenient = true
	mute := !e.answered && e.Options.Impair.Loss == 0 && e.Options.RealTime()
	e.done = e.done || mute || e.diverged == len(e.Group.Members)
}

// missing gives up on an answer, and reports whether that is a difference.
func (e *engine) missing(a *Answer, got string) bool {
	d := Difference{Kind: Missing, Packet: a.Step.Packet, Message: a.Name(), Field: "message", Want: Describe(a.Message), Got: got}
	if a.OnMissing != nil {
		a.OnMissing(&d)
	}
	a.Step.Done = true
	if e.Options.Ignores(d.Field) {
		return false
	}
	a.Step.client.Outcome.Compared++
	a.Step.client.Differ(d)
	return true
}

// missAll says that a client can get no more answers.
func (e *engine) missAll(c *Client, got string) {
	for _, s := range c.Steps {
		if !c.Compared() {
			return
		}
		if s.Answer != nil && !s.Done && !s.Answer.Optional {
			c.Lenient = e.missing(s.Answer, got)
		}
	}
}

// Differ records a difference, even of a field that is ignored.
func (c *Client) Differ(d Difference) {
	if c.excused(d) {
		return
	}
	s := c.Outcome
	d.To = cmp.Or(d.To, c.Name)
	if len(s.Differences) == 0 {
		c.engine.diverged++
		for _, x := range c.History {
			s.Exchange = append(s.Exchange, x.String())
		}
	}
	s.add(d)
}

// Extra reports a message that the recording lacks, unless it could not have held it.
func (c *Client) Extra(name, got string) {
	if !c.Over && len(c.Upcoming()) == 0 && c.watchedUntil-c.engine.acted < AnswerWindow {
		return
	}
	c.Differ(Difference{Kind: Extra, Packet: c.Packet, Message: name, Field: "message", Want: Nothing, Got: got})
}

// Arrive takes a message from the server. got.Data may be kept.
func (c *Client) Arrive(got Message) {
	c.Remember(Exchanged{Message: got})
	if !c.Compared() {
		return
	}
	if a := c.NextFloating(got.Name()); a != nil {
		a.Match(got)
		return
	}
	near := c.Upcoming()
	index := slices.IndexFunc(near, func(a *Answer) bool { return a.Name() == got.Name() })
	switch {
	// It is the next answer, but what should cause it has not been sent.
	case index == 0 && near[0].Cause != nil && !near[0].Cause.Done:
		near[0].Report(Difference{Kind: Early, Field: "time", Want: fmt.Sprint("it after packet ", near[0].Cause.Packet), Got: "it before"})
		near[0].Match(got)
	case index == 0:
		near[0].Match(got)
	// No answer is due before a client sends more.
	case len(near) == 0 || !near[0].isNext():
		c.Extra(got.Name(), Describe(got))
	// It is a later answer that is due too, so those before it were left out.
	case index > 0 && near[index].isNext():
		for _, skipped := range near[:index] {
			c.engine.missing(skipped, Describe(got))
		}
		near[index].Match(got)
	// It came in the place of the next answer.
	default:
		want := near[0]
		want.Step.Done = true
		c.Outcome.Compared++
		want.Report(Difference{Field: "message", Want: Describe(want.Message), Got: Describe(got)})
	}
}

// Match compares a message with the answer that it is taken for.
func (a *Answer) Match(got Message) {
	e := a.Step.client.engine
	s := a.Step
	c := a.Step.client
	now := e.net.Now()
	var found []Difference
	if got.Layout != nil {
		found = c.Compare(a.Message, got)
	}
	if e.cursor < len(e.steps) && e.steps[e.cursor] == s && a.Operator == nil && !a.Optional && !a.Unhurried {
		if late := now - e.due(a) - e.held.inStep; late > e.Options.Tolerance {
			want := "it within " + prose.Duration(e.Options.Tolerance) + " of its time"
			found = append(found, Difference{Kind: Late, Field: "time", Want: want, Got: "it " + prose.Duration(late) + " late"})
		}
	}
	s.Done = true
	s.TakenAt = now
	c.Packet = s.Packet
	c.Outcome.Compared++
	if a.Cause != nil {
		e.held.stillServed(c, a.Cause)
	}
	a.Report(found...)
	if a.OnMatch != nil {
		a.OnMatch(got)
	}
}

// Report records the differences of one answer, unless they are to be ignored.
func (a *Answer) Report(found ...Difference) {
	e := a.Step.client.engine
	for _, d := range found {
		if !e.Options.Ignores(d.Field) {
			d.Kind = cmp.Or(d.Kind, Different)
			d.Packet = a.Step.Packet
			d.Message = a.Name()
			a.Step.client.Differ(d)
		}
	}
}

// closedByServer minds a close only if the recorded connection went on.
func (e *engine) closedByServer(c *Client) {
	c.Open = false
	delete(e.routes, c.Path)
	if !c.Compared() {
		return
	}
	early := c.LeavesAt-e.position() > c.CloseSlack
	expected := slices.ContainsFunc(c.Upcoming(), func(a *Answer) bool { return a.Layout == nil })
	if next := c.NextStep(); expected && (!early || next.Answer != nil) {
		c.Arrive(Message{})
		return
	}
	c.Remember(Exchanged{})
	if !expected {
		e.missAll(c, "a closed connection")
	}
	if early && !c.Lenient {
		c.Extra(CloseName, Describe(Message{}))
		c.Lenient = true
	}
}
