package opencityrules

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

const (
	// transferTime leaves the slow timers their share of a check.
	transferTime = 12 * time.Second
	// A map that is short over UDP is fetched again, since a loss in the network would
	// hardly be the same each time.
	udpAttempts = 3
)

// transfer is what came of one MAP.
type transfer struct {
	answer             *message
	declared, received int64
	ended              bool
}

// sizesOf adds decimal text with a terminator to the readings of a size.
func sizesOf(m *message) []int64 {
	sizes := m.Sizes()
	if n, err := strconv.ParseUint(string(bytes.Trim(m.Data, "\x00 \r\n")), 10, 63); err == nil {
		sizes = append(sizes, int64(n))
	}
	return sizes
}

// fetch returns nil if the server refused or broke the rule for its answer. pause is
// the silence that ends a transfer which is not whole.
func (c *client) fetch(t *check.Task, pause, until time.Duration) *transfer {
	c.fetching, c.mapped = true, 0
	if !c.ask(t, opencity.MAP, c.patience) {
		if c.answer == nil {
			c.fail(mapAnswer, c.outcome(c.patience))
		}
		return nil
	}
	sizes := sizesOf(c.answer)
	if len(sizes) == 0 {
		c.fail(mapAnswer, saying(c.answer.exhibit(), "%s, which is no 4-byte integer and no decimal number", c.answer.exhibit().Text))
		return nil
	}
	c.Pass(mapAnswer, "answered by ACK with a size")
	got := &transfer{answer: c.answer}
	for !got.ended && t.Now() < until {
		got.received = c.mapped
		wait := pause
		if slices.Contains(sizes, got.received) {
			wait = lull // an overrun can pass exactly through the size
		}
		got.ended = got.received > slices.Max(sizes) || !c.await(t, wait, func() bool { return c.mapped > got.received })
	}
	distance := func(size int64) int64 { return max(size-got.received, got.received-size) }
	got.declared = slices.MinFunc(sizes, func(a, b int64) int { return cmp.Compare(distance(a), distance(b)) })
	return got
}

func (got *transfer) short() bool { return got.ended && got.received < got.declared }

func (got *transfer) exhibit(bound string) check.Exhibit {
	return saying(got.answer.exhibit(), "an ACK that declares %s, and DATs with %s%s", prose.Count(got.declared, "byte"), bound, prose.Number(got.received))
}

func (v *visit) testMap(t *check.Task, clients []*client) {
	c, until := clients[0], t.Now()+min(transferTime, t.Left()-lull)
	got := c.fetch(t, max(v.patience, opencity.ReplyDeadline), until)
	if got == nil {
		if c.answer != nil && c.answer.Command == opencity.NCK {
			v.Pass(mapAnswer, "refused by NCK, as a server may")
			v.skipTransfer("the server refuses MAP")
		}
		return
	}
	for attempt, same := 1, true; got.short() && !v.tcp && attempt < udpAttempts; attempt++ {
		again := c.fetch(t, v.quiet, until)
		if again == nil || !again.ended {
			break
		}
		same, got = same && again.received == got.received, again
		if got.short() && !same && attempt == udpAttempts-1 {
			v.skipTransfer("the map came short by another amount each time, so the network may have lost datagrams")
			return
		}
	}
	v.judgeTransfer(t, c, got)
}

func (v *visit) skipTransfer(why string) {
	v.Skip(mapComplete, "%s", why)
	v.Skip(mapOverrun, "%s", why)
}

func (v *visit) judgeTransfer(t *check.Task, c *client, got *transfer) {
	switch {
	case !got.ended:
		v.skipTransfer("the map was still coming when its time ran out")
	case got.short():
		if flaw := c.reader.unfinished(); flaw != nil {
			v.record(flaw.rule, c.sent, flaw.got)
		}
		c.fail(mapComplete, got.exhibit("only "))
		v.Pass(mapOverrun, "no more came than was declared")
	case got.received > got.declared:
		c.fail(mapOverrun, got.exhibit("at least "))
		v.Pass(mapComplete, "no fewer came than were declared")
	default:
		// The size goes back in the server's own form.
		asked := c.sent
		c.send(c.frame(opencity.ACK, got.answer.Data))
		if c.await(t, lull, func() bool { return c.mapped > got.received }) {
			got.received = c.mapped
			c.failAfter(mapOverrun, asked, got.exhibit("at least "))
		}
		v.Pass(mapComplete, "all %s came", prose.Count(got.declared, "byte"))
		v.Pass(mapOverrun, "nothing came after them")
	}
}
