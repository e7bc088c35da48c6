package opencityrules

import (
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

const (
	// latestPIN is a second more than the analyzer allows, for a server on a busy machine.
	latestPIN = opencity.IdleBeforePing + 3*time.Second
	// earliestPIN allows for a server that counts in whole seconds.
	earliestPIN = opencity.IdleBeforePing - time.Second - 100*time.Millisecond
	// latePON is in time with room to spare, and catches a deadline that is much too short.
	latePON = 1400 * time.Millisecond
	// dropTime allows for a server that looks at its deadlines once a second.
	dropTime = opencity.ReplyDeadline + 1500*time.Millisecond
	// round is the most that one PIN and its consequence take.
	round = latestPIN + dropTime + fullQuiet
)

// testTimers runs after the chat, which would restart the server's timers.
func (v *visit) testTimers(t *check.Task) {
	t.Join(v.start(test{probe, 1, 2, func(t *check.Task, clients []*client) {
		answering, silent := clients[0], clients[len(clients)-1]
		if answering == silent {
			answering.keepAlive(t, answering.withholdPON)
			return
		}
		beside := v.Go(func(t *check.Task) {
			if _, pinged := silent.awaitPIN(t); pinged {
				silent.withholdPON(t)
			}
		})
		answering.keepAlive(t, func(*check.Task) { answering.answerPIN() })
		t.Join(beside)
	}}))
}

// awaitPIN returns how long the client had been silent.
func (c *client) awaitPIN(t *check.Task) (silence time.Duration, pinged bool) {
	// A PIN that comes along with an answer is not the timer's, and gets its PON at once.
	t.Sleep(c.quiet)
	c.holdsPON, c.pin = true, nil
	// Whatever the server sends may count as activity, and then the wait starts again.
	for since := time.Duration(-1); since != c.activeAt && c.pin == nil; {
		if since = c.activeAt; t.Left() < latestPIN {
			return 0, false
		}
		c.await(t, since+latestPIN-t.Now(), func() bool { return c.pin != nil })
	}
	if silence = t.Now() - c.sentAt; c.pin == nil {
		c.failAfter(probe, saying(c.sent, "%s, and then nothing", c.sent.Text), c.nothing("no PIN", silence))
		return silence, false
	}
	return silence, true
}

func (c *client) answerPIN() {
	c.holdsPON = false
	c.send(c.frame(opencity.PON, nil))
}

// keepAlive answers one PIN late but in time, waits for the next, and leaves that to then.
func (c *client) keepAlive(t *check.Task, then func(*check.Task)) {
	first, pinged := c.awaitPIN(t)
	if !pinged {
		return
	}
	firstAt := t.Now()
	c.Pass(probe, "PIN came after %s", prose.Duration(first))
	if first >= earliestPIN {
		c.Pass(probeEarly, "no PIN came sooner")
	}
	if !c.staysJoined(t) || t.Left() < round {
		return
	}
	// One early PIN proves nothing: a server may probe all its clients on one timer. Two
	// do, if they are too close together or follow the same silence.
	second, pinged := c.awaitPIN(t)
	if pinged && first < earliestPIN && (t.Now()-firstAt < earliestPIN || (second-first).Abs() < lull) {
		c.failAfter(probeEarly, saying(c.sent, "%s, and then nothing", c.sent.Text),
			saying(c.pin.exhibit(), "PIN after %s, and the one before it after %s", prose.Duration(second), prose.Duration(first)))
	}
	if pinged {
		c.Pass(probeEarly, "PINs came after %s and %s", prose.Duration(first), prose.Duration(second))
		then(t)
	}
}

func (c *client) staysJoined(t *check.Task) bool {
	pingedAt, stalled := t.Now(), t.Stalled()
	t.Sleep(latePON)
	c.provocative = true // a refusal is this rule's to report
	c.answerPIN()
	sent := saying(c.sent, "PON, %s after the PIN", prose.Duration(t.Now()-pingedAt))
	inTime := t.Now()-pingedAt+t.Stalled()-stalled < opencity.ReplyDeadline-lull
	if t.Sleep(dropTime - latePON); !c.Due(probeKeep) {
		return true
	}
	switch standing, proof := c.standing(t, c.patience); {
	case standing == member:
		c.Pass(probeKeep, "it stayed joined after %s", sent.Text)
	case standing == unknowable:
		c.Skip(probeKeep, whyUnknowable)
	case !inTime:
		c.Skip(probeKeep, "this machine was too busy to answer in time")
		return false
	default:
		c.failAfter(probeKeep, sent, saying(proof, "%s when it next spoke, so the client was dropped", proof.Text))
		return false
	}
	return true
}

func (c *client) withholdPON(t *check.Task) {
	c.provocative, c.told = true, nil
	if c.await(t, dropTime, func() bool { return false }); c.Due(probeDrop) {
		c.judgeDrop(t, probeDrop, saying(c.pin.exhibit(), "nothing for %s after this PIN", prose.Duration(dropTime)), c.told)
	}
}
