package opencityrules

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/field"
	"playtap/dissector/opencity"
)

// glance is how long each dialect gets in the first round. A server that cannot read
// a dialect may well say nothing, and all of them must fit into a quick check.
const glance = 200 * time.Millisecond

// errUnanswered ends a check whose verdict is already recorded.
var errUnanswered = errors.New("no usable answer to CNT")

// discover finds the first of the transports on which the server admits a client.
func discover(t *check.Task, visits []*visit) (*visit, error) {
	for _, round := range []func(*visit, *check.Task) *client{(*visit).tryInTurn, (*visit).tryAtOnce} {
		for i, v := range visits {
			if i > 0 && visits[0].evidence(func(c *client) bool { return c.flaw != nil }) != nil {
				break // the next transport must not hide a broken one
			}
			if admitted := round(v, t); admitted != nil {
				v.adopt(t, admitted)
				return v, nil
			}
		}
	}
	return nil, explainNoEntry(visits)
}

func (v *visit) candidates(dialects []dialect) []dialect {
	if v.options.Dialect != nil {
		return []dialect{{Dialect: *v.options.Dialect}}
	}
	return dialects
}

func (v *visit) try(dialect dialect) *client {
	if v.absent != nil {
		return nil
	}
	c, err := v.dial(dialect)
	if v.absent = err; err != nil {
		return nil
	}
	c.trial, v.trials = true, append(v.trials, c)
	c.requestConnect()
	return c
}

func (c *client) admitted() bool { return c.answer != nil && c.answer.Command == opencity.ACK }

// tryInTurn suits a server that has room for one connection.
func (v *visit) tryInTurn(t *check.Task) *client {
	for _, dialect := range v.candidates(usualDialects) {
		c := v.try(dialect)
		if c == nil || c.acknowledged(t, glance) {
			return c
		}
		v.abandon(c)
	}
	return nil
}

// tryAtOnce suits a slow server, or one with a rare dialect.
func (v *visit) tryAtOnce(t *check.Task) (admitted *client) {
	var trials []*client
	for _, dialect := range v.candidates(allDialects) {
		if c := v.try(dialect); c != nil {
			trials = append(trials, c)
		}
	}
	t.Await(min(v.patience, t.Left()-glance), func() bool {
		return slices.ContainsFunc(trials, (*client).admitted) || !slices.ContainsFunc(trials, func(c *client) bool { return c.answer == nil && !c.deaf() })
	})
	for _, c := range trials {
		if admitted == nil && c.admitted() {
			admitted = c
		} else {
			v.abandon(c)
		}
	}
	return admitted
}

// abandon keeps a trial's request and answer as evidence.
func (v *visit) abandon(c *client) {
	if !v.tcp && c.conn.HungUp {
		v.absent = fmt.Errorf("nothing listens on UDP at %v", v.Server)
	}
	if !v.tcp && !c.conn.HungUp {
		c.write(c.frame(opencity.DNT, nil).raw) // the server may yet admit it
	}
	c.conn.Close()
}

// adopt takes up the dialect in which the server answered.
func (v *visit) adopt(t *check.Task, c *client) {
	if v.dialect = (dialect{Dialect: c.answer.Dialect}); c.dialect.wide {
		v.dialect = c.dialect
	} else if v.tcp {
		// Padding may be written apart from its frame.
		wait := settling
		if c.dialect.Padded {
			wait = glance
		}
		c.await(t, wait, c.reader.padded)
		v.dialect.Padded = c.reader.padded()
		if !c.await(t, v.patience, func() bool { return c.reader.unfinished() == nil }) && c.flaw == nil {
			c.flaw = c.reader.unfinished()
		}
	}
	if v.options.Dialect != nil {
		v.dialect.Dialect = *v.options.Dialect
	}
	if c.flaw != nil {
		v.record(c.flaw.rule, c.sent, c.flaw.got)
	} else {
		v.Pass(connect, "answered by ACK")
	}
	if c.dialect == v.dialect {
		c.trial, v.idle = false, append(v.idle, c)
	} else {
		v.dismiss(t, c)
	}
}

func (v *visit) evidence(fits func(*client) bool) *client {
	if i := slices.IndexFunc(v.trials, fits); i >= 0 {
		return v.trials[i]
	}
	return nil
}

func explainNoEntry(visits []*visit) error {
	for _, v := range visits {
		if c := v.evidence(func(c *client) bool { return c.answer != nil }); c != nil {
			return fmt.Errorf("%v refuses to let a client join, which it may: NCK %q", v.Server, field.BeforeNUL(c.answer.Data))
		}
		if c := v.evidence(func(c *client) bool { return c.flaw != nil }); c != nil {
			v.record(c.flaw.rule, c.sent, c.flaw.got)
			return errUnanswered
		}
		if c := v.evidence(func(c *client) bool { return c.reader.unfinished() != nil }); c != nil {
			v.record(frameLength, c.sent, c.reader.unfinished().got)
			return errUnanswered
		}
	}
	for _, v := range slices.Backward(visits) {
		// Only on loopback is a closed UDP port sure to say so.
		if v.absent == nil && len(v.trials) > 0 && (v.tcp || v.Server.Addr().IsLoopback()) {
			c := v.trials[0]
			got := c.nothing("no answer in any dialect that was tried", v.patience)
			if told := v.evidence(func(c *client) bool { return c.told != nil }); told != nil {
				c, got = told, told.told.exhibit()
			}
			v.record(connect, c.sent, got)
			return errUnanswered
		}
	}
	if v := visits[0]; len(visits) == 1 && v.absent != nil {
		return v.absent
	} else if v.absent == nil {
		return fmt.Errorf("nothing answers at %v", v.Server)
	}
	return fmt.Errorf("nothing listens on UDP, and %w", visits[1].absent)
}
