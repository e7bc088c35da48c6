package opencityrules

import (
	"bytes"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

// leaveSlack is for the way there and back.
const leaveSlack = 200 * time.Millisecond

func (v *visit) testInfo(t *check.Task, clients []*client) {
	if c := clients[0]; c.ask(t, opencity.NFO, v.patience) {
		v.Pass(info, "a description of %s", prose.Count(len(c.answer.Data), "byte"))
	} else {
		c.fail(info, c.outcome(v.patience))
	}
}

func (v *visit) testReserved(t *check.Task, clients []*client) {
	c := clients[0]
	m := c.frame(opencity.NFO, nil)
	usual := m.Append(nil)
	copy(usual[destinationEnd:opencity.HeaderSize], bytes.Repeat([]byte{0xa5}, opencity.HeaderSize))
	m.raw = c.dialect.onWire(usual)
	if c.request(m); c.acknowledged(t, v.patience) {
		v.Pass(reserved, "NFO was answered with them set")
	} else {
		c.failAfter(reserved, saying(c.sent, "NFO with its reserved bytes set"), c.outcome(v.patience))
	}
}

// testNoReply leaves the failing to the client, which does it at any time. An answer
// that was not asked for is left out, since a server may refuse that as premature.
func (v *visit) testNoReply(t *check.Task, clients []*client) {
	c := clients[0]
	c.say(everyone, shortLine)
	if t.Sleep(lull); v.Due(unprompted) {
		v.Pass(unprompted, "no ACK or NCK came unasked")
	}
}

func (v *visit) startStreamTests(after ...*check.Task) *check.Task {
	return v.Go(func(t *check.Task) {
		if v.tcp {
			t.Join(v.start(test{split, 1, 1, v.testSplit}, after...), v.start(test{joined, 1, 1, v.testJoined}, after...))
		}
	})
}

// testSplit cuts a frame in its command, its lengths and its data. What NFO's data
// means is open, so NCK will do; a second NFO shows that the server kept its place.
func (v *visit) testSplit(t *check.Task, clients []*client) {
	c := clients[0]
	m := c.frame(opencity.NFO, []byte("in pieces"))
	sent := saying(m.exhibit(), "NFO in 4 segments, and then a whole one")
	c.expect()
	from := 0
	for _, to := range []int{2, opencity.PrefixSize - 2, opencity.HeaderSize + 6, len(m.raw)} {
		if from > 0 {
			t.Sleep(settling)
		}
		c.write(m.raw[from:to])
		from = to
	}
	c.provocative = true
	if c.acknowledged(t, v.patience); c.answer != nil && c.ask(t, opencity.NFO, v.patience) {
		v.Pass(split, "NFO in 4 segments was answered")
	} else {
		c.failAfter(split, sent, c.outcome(v.patience))
	}
}

func (v *visit) testJoined(t *check.Task, clients []*client) {
	const frames = 3
	c := clients[0]
	for range frames {
		c.expect()
	}
	data := slices.Repeat(c.frame(opencity.NFO, nil).raw, frames)
	c.sent = check.Exhibit{Text: prose.Count(frames, "NFO") + " in one segment", Bytes: data}
	if c.write(data); c.acknowledged(t, v.patience) {
		v.Pass(joined, "%s were answered", c.sent.Text)
	} else if c.answer != nil {
		c.fail(joined, c.answer.exhibit())
	} else {
		c.fail(joined, c.nothing("only "+prose.Count(frames-c.pending, "answer"), v.patience))
	}
}

func (v *visit) testLeave(t *check.Task, clients []*client) {
	c := clients[0]
	if c.requestLeave(); !c.acknowledged(t, opencity.ReplyDeadline+leaveSlack) {
		c.fail(leave, c.outcome(opencity.ReplyDeadline))
		return
	}
	v.Pass(leave, "answered in time")
	sent := saying(c.sent, "DNT, which was acknowledged")
	t.Sleep(settling)
	// NFO is the probe, so its own rule must be judged first.
	t.Await(v.patience, func() bool { return v.Passed(info) || v.Failed(info) })
	switch standing, proof := c.standing(t, v.quiet); {
	case standing == member:
		c.failAfter(leaveEnds, sent, proof)
		c.connected = true
	case standing == unknowable:
		v.Skip(leaveEnds, whyUnknowable)
	case v.Due(leaveEnds):
		v.Pass(leaveEnds, "after DNT it was no longer joined")
	}
}

// testPlacesFreed runs when every client has left.
func (v *visit) testPlacesFreed(t *check.Task) {
	if len(v.crowdedOut) == 0 || !v.Due(leaveEnds) || v.Failed(leaveEnds) {
		return
	}
	c := v.knock(t, v.patience)
	if c == nil {
		return
	}
	defer v.dismiss(t, c)
	if !c.admitted() {
		c.failAfter(leaveEnds, saying(c.sent, "DNT from every client, and then this CNT"), c.outcome(v.patience))
	}
}

// testAlive sends what the document has no answer for. The server may refuse it,
// ignore it or drop its sender, but must go on. It runs last, in case it does not.
func (v *visit) testAlive(t *check.Task, clients []*client) {
	c := clients[0]
	c.provocative = true
	c.send(c.encode(opencity.Frame{Command: opencity.Unknown, Word: "XYZ", Destination: v.Server}))
	sent := saying(c.sent, "the unknown command XYZ, and then CNT from a new client")
	t.Sleep(settling)
	v.dismiss(t, c)
	if next := v.knock(t, v.quiet); next != nil && next.answer == nil {
		next.failAfter(alive, sent, next.outcome(v.patience))
	} else if next != nil {
		v.Pass(alive, "it still answered CNT after all tests and an unknown command")
		v.dismiss(t, next)
	}
}
