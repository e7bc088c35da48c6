package opencityrules

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

const (
	// Each line starts with a tag of its own, so that tests which run side by side
	// know theirs, even from a server that spoils the rest.
	tagPrefix = "check"
	shortLine = 24
	// floodGap is well inside the limit, and catches a limit that is much too short.
	floodGap = opencity.BroadcastInterval / 2
	// allowedGap is counted from when the last broadcast was heard, so the server cannot
	// have seen less.
	allowedGap = opencity.BroadcastInterval + 100*time.Millisecond
)

var everyone = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)

// line is a MSG that was sent.
type line struct {
	*message
	tag []byte
}

func (c *client) say(to netip.AddrPort, length int) line {
	c.lines++
	tag := fmt.Appendf(nil, "%s%03d", tagPrefix, c.lines)
	text := append(bytes.Clone(tag), bytes.Repeat([]byte(" Is this Heard?"), length)...)
	said := line{c.encode(opencity.Frame{Command: opencity.MSG, Destination: to, Data: text[:length]}), tag}
	c.send(said.message)
	whom := to.String()
	if to == everyone {
		whom = "everyone"
	}
	c.sent.Text = fmt.Sprintf("a MSG of %d bytes to %s", length, whom)
	return said
}

func (c *client) copiesOf(said line) (copies []*message) {
	for _, m := range c.heard {
		if bytes.Contains(bytes.ToLower(m.Data), said.tag) {
			copies = append(copies, m)
		}
	}
	return copies
}

func (c *client) hear(t *check.Task, said line, patience time.Duration) *message {
	if c.await(t, patience, func() bool { return c.copiesOf(said) != nil }) {
		return c.copiesOf(said)[0]
	}
	return nil
}

// mustHear fails the rule if the line does not reach this client.
func (c *client) mustHear(t *check.Task, rule *check.Rule, sent check.Exhibit, said line) *message {
	heard := c.hear(t, said, c.patience)
	if heard == nil {
		c.answer = nil // so that a frame cut short is looked for
		c.failAfter(rule, sent, c.nothing(fmt.Sprintf("no such MSG at the client %v", c.address()), c.patience))
	}
	return heard
}

func (v *visit) testBroadcast(t *check.Task, clients []*client) {
	sender, others := clients[0], clients[1:]
	said := sender.say(everyone, shortLine)
	for _, c := range others {
		if c.mustHear(t, chatBroadcast, sender.sent, said) == nil {
			return
		}
	}
	t.Sleep(settling)
	for _, c := range others {
		if copies := c.copiesOf(said); len(copies) > 1 {
			c.failAfter(chatBroadcast, sender.sent, saying(copies[1].exhibit(), "%d copies of it at one client", len(copies)))
		}
	}
	v.Pass(chatBroadcast, "it reached %s", prose.Count(len(others), "other client"))
}

// knownAs is the address that reaches this client. Behind NAT that is the one in the
// server's answers, unless those only echo ours or are spoiled.
func (c *client) knownAs() netip.AddrPort {
	if seen := c.seenAs; seen.Port() != 0 && !seen.Addr().IsUnspecified() && seen.Port() != c.Server.Port() && !c.Failed(frameAddress) {
		return seen
	}
	return c.address()
}

func (v *visit) testUnicast(t *check.Task, clients []*client) {
	sender, receiver := clients[0], clients[1]
	said := sender.say(receiver.address(), shortLine)
	if receiver.knownAs() != receiver.address() && receiver.hear(t, said, v.quiet) == nil {
		said = sender.say(receiver.knownAs(), shortLine)
	}
	if receiver.mustHear(t, chatUnicast, sender.sent, said) == nil {
		return
	}
	v.behindNAT = said.Destination != receiver.address()
	if len(clients) < chatSeats {
		v.Pass(chatUnicast, "it reached its client; there was no room for a bystander")
	} else if leaked := clients[2].hear(t, said, lull); leaked != nil {
		clients[2].failAfter(chatUnicast, sender.sent, saying(leaked.exhibit(), "the MSG at a third client too"))
	} else {
		v.Pass(chatUnicast, "it reached its client, and not a bystander")
	}
}

func (v *visit) testText(t *check.Task, clients []*client) {
	sender, receiver := clients[0], clients[1]
	said := sender.say(everyone, opencity.MaxChat)
	switch heard := receiver.mustHear(t, chatText, sender.sent, said); {
	case heard == nil:
	case bytes.Equal(heard.Data, said.Data):
		v.Pass(chatText, "%d bytes came as they were sent", opencity.MaxChat)
	default:
		receiver.failAfter(chatText, sender.sent, saying(heard.exhibit(), "a MSG of %d bytes, %q", len(heard.Data), heard.Data[:min(len(heard.Data), opencity.MaxData)]))
	}
}

// testLimit leaves the consequence to the server: it may discard, cut, refuse or drop.
func (v *visit) testLimit(t *check.Task, clients []*client) {
	sender, receiver := clients[0], clients[1]
	sender.provocative = true
	switch heard := receiver.hear(t, sender.say(everyone, opencity.MaxChat+1), v.quiet); {
	case heard == nil:
		v.Pass(chatLimit, "%d bytes were not passed on", opencity.MaxChat+1)
	case len(heard.Data) <= opencity.MaxChat:
		v.Pass(chatLimit, "%d bytes were cut to %d", opencity.MaxChat+1, len(heard.Data))
	default:
		receiver.failAfter(chatLimit, sender.sent, heard.exhibit())
	}
}

func (v *visit) testAllowedChat(t *check.Task, clients []*client) {
	sender, receiver := clients[0], clients[1]
	sender.provocative = true // a refusal is this rule's to report
	said := sender.say(everyone, shortLine)
	if receiver.mustHear(t, chatBroadcast, sender.sent, said) == nil {
		return
	}
	between := ""
	if v.Passed(chatUnicast) && !v.behindNAT {
		between = " and 2 MSGs to one client"
		sender.say(receiver.address(), shortLine)
		t.Sleep(settling)
		sender.say(receiver.address(), shortLine)
	}
	t.Sleep(allowedGap)
	said = sender.say(everyone, shortLine)
	sent := saying(sender.sent, "a broadcast%s, and after %s this second broadcast", between, prose.Duration(allowedGap))
	if receiver.mustHear(t, floodAllowed, sent, said) != nil {
		v.Pass(floodAllowed, "a broadcast %s after another%s was passed on", prose.Duration(allowedGap), between)
	}
}

func (v *visit) testFlood(t *check.Task, clients []*client) {
	c := clients[0]
	// A delay could make the server see a second between the two. The answer to an NFO
	// behind them shows that it did not; failing that, the next pair has no gap.
	for _, gap := range []time.Duration{floodGap, 0} {
		began := t.Now()
		c.say(everyone, shortLine)
		t.Sleep(gap)
		c.provocative, c.told = true, nil
		c.say(everyone, shortLine)
		sent := saying(c.sent, "two broadcasts, %s apart", prose.Duration(t.Now()-began))
		c.await(t, lull, func() bool { return c.told != nil })
		told := c.told
		if told == nil && !c.deaf() && c.ask(t, opencity.NFO, v.quiet) && t.Now()-began >= opencity.BroadcastInterval {
			t.Sleep(allowedGap)
			continue
		}
		c.judgeDrop(t, floodDrop, sent, told)
		return
	}
	v.Skip(floodDrop, "the server was too slow to show that it saw both within a second")
}

// judgeDrop checks that the client is out. told is what it was told beforehand.
func (c *client) judgeDrop(t *check.Task, rule *check.Rule, sent check.Exhibit, told *message) {
	if told != nil && !c.Failed(unprompted) {
		c.failAfter(rule, sent, told.exhibit())
		return
	}
	standing, proof := outsider, check.Exhibit{}
	if c.pending == 0 { // otherwise a request has just gone unanswered
		standing, proof = c.standing(t, c.quiet)
	}
	switch {
	case standing == member:
		c.failAfter(rule, sent, proof)
	case standing == unknowable:
		c.Skip(rule, whyUnknowable)
	case c.Due(rule):
		c.Pass(rule, "the client was dropped in silence")
	}
}
