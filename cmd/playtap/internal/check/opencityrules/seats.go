package opencityrules

import (
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

const (
	// maxSeats lets every test run side by side. It is also enough to fill a server
	// with the game's first limit, which was 10.
	maxSeats = 16
	// chatSeats is a sender, a receiver and a bystander. Beyond them, a slow server's
	// places are counted only for countingTime.
	chatSeats    = 3
	countingTime = 300 * time.Millisecond
)

// seats shares out the server's places, so that no test is refused because of another.
type seats struct {
	capacity, taken int
	idle            []*client // joined, and not used yet
	// joining makes clients connect one by one, which a short listen queue needs.
	joining bool
	// crowdedOut are the rules whose clients were refused though there should have been room.
	crowdedOut []*check.Rule
}

// countSeats joins until the server is full or has shown room enough.
func (v *visit) countSeats(t *check.Task) {
	for began := t.Now(); len(v.idle) < maxSeats && (len(v.idle) < chatSeats || t.Now()-began < countingTime); {
		var persistence time.Duration
		if len(v.idle) == 0 {
			persistence = v.quiet
		}
		c := v.knock(t, persistence)
		if c == nil {
			break
		} else if !c.admitted() {
			v.turnedAway(t, c)
			break
		}
		v.idle = append(v.idle, c)
	}
	v.capacity = max(v.capacity, len(v.idle))
	t.Sleep(settling) // so that a second ACK to a CNT is not taken for another answer
}

// turnedAway judges how a full server treated one client more.
func (v *visit) turnedAway(t *check.Task, c *client) {
	defer c.close()
	if v.capacity = len(v.idle); c.answer == nil && !c.deaf() {
		if v.capacity == 0 || !v.idle[0].ask(t, opencity.NFO, v.patience) {
			c.fail(alive, c.nothing("no answer to this client or any other", v.patience))
		} else if v.tcp {
			// CNT has no deadline, so a server may let it wait for a place.
			v.dismiss(t, v.idle[0])
			v.idle = v.idle[1:]
			c.acknowledged(t, v.quiet)
		}
	}
	if c.answer == nil {
		c.fail(connectFull, c.outcome(v.patience))
	} else if c.connected = c.admitted(); !c.connected {
		v.Pass(connectFull, "client %d was refused by NCK", v.capacity+1)
	}
}

// knock sends CNT from a new client. After a refusal it tries again for that long,
// since the server may not have noticed yet that another client has gone.
func (v *visit) knock(t *check.Task, persistence time.Duration) *client {
	until := t.Now() + persistence
	t.Await(t.Left(), func() bool { return !v.joining })
	v.joining = true
	defer func() { v.joining = false }()
	for ; ; t.Sleep(settling) {
		c, err := v.dial(v.dialect)
		if err != nil {
			v.record(alive, check.Sayf("a new connection, after the traffic of other rules"), check.Sayf("%v", err))
			return nil
		}
		v.clients = append(v.clients, c)
		c.requestConnect()
		if c.acknowledged(t, v.patience) || t.Now() >= until {
			return c
		}
		c.connected = c.answer == nil
		c.close()
	}
}

// join returns nil if the server admits nobody now.
func (v *visit) join(t *check.Task) *client {
	persistence := v.quiet
	if len(v.crowdedOut) > 0 {
		persistence = settling // waiting has not helped before
	}
	c := v.knock(t, persistence)
	if c != nil && !c.admitted() {
		c.close()
		return nil
	}
	return c
}

// dismiss leaves in good order, so that the place is free when it returns.
func (v *visit) dismiss(t *check.Task, c *client) {
	if c.provocative = true; c.connected && !c.deaf() {
		c.requestLeave()
		c.acknowledged(t, lull)
	}
	c.close()
}

// test is a conversation that judges a rule, with clients of its own.
type test struct {
	rule         *check.Rule
	fewest, most int // clients
	run          func(*check.Task, []*client)
}

// start runs a test beside the others, once those that it follows have ended and
// there is room for it.
func (v *visit) start(test test, after ...*check.Task) *check.Task {
	return v.Go(func(t *check.Task) {
		if t.Join(after...); !v.Due(test.rule) || !v.Due(connect) {
			return
		} else if v.capacity < test.fewest {
			v.Skip(test.rule, "needs %s, and the server admits %d", prose.Count(test.fewest, "client"), v.capacity)
			return
		}
		wanted := min(test.most, v.capacity)
		t.Await(t.Left(), func() bool { return v.taken+wanted <= v.capacity })
		v.taken += wanted
		clients := v.seat(t, wanted)
		if len(clients) >= test.fewest && v.Due(test.rule) {
			test.run(t, clients)
		} else {
			v.crowdedOut = append(v.crowdedOut, test.rule)
		}
		for _, c := range clients {
			v.dismiss(t, c)
		}
		v.taken -= wanted
	})
}

func (v *visit) seat(t *check.Task, wanted int) []*client {
	ready := min(wanted, len(v.idle))
	clients := v.idle[:ready:ready]
	for v.idle = v.idle[ready:]; len(clients) < wanted; {
		c := v.join(t)
		if c == nil {
			break
		}
		clients = append(clients, c)
	}
	return clients
}

// vacate dismisses the clients that no test has used.
func (v *visit) vacate(t *check.Task) {
	for _, c := range v.idle {
		c.requestLeave()
	}
	for _, c := range v.idle {
		c.acknowledged(t, settling)
		c.close()
	}
	v.idle = nil
}

// standing is whether the server still counts a client as joined.
type standing int

const (
	unknowable standing = iota
	member
	outsider
)

const whyUnknowable = "the server answers NFO from anyone, and no chat can show who is joined"

// standing finds out what UDP does not show, and returns the proof of membership.
// Some servers answer NFO from anyone, so its ACK alone proves nothing.
func (c *client) standing(t *check.Task, patience time.Duration) (standing, check.Exhibit) {
	c.provocative = true
	if c.deaf() || !c.ask(t, opencity.NFO, patience) {
		return outsider, c.outcome(patience)
	}
	if c.Passed(chatBroadcast) && c.capacity > 1 {
		if witness := c.join(t); witness != nil {
			defer c.dismiss(t, witness)
			if heard := c.hear(t, witness.say(everyone, shortLine), patience); heard != nil {
				return member, check.Exhibit{Text: "another client's broadcast, so the client is still joined", Bytes: heard.raw}
			}
			return outsider, c.nothing("no broadcast of another client", patience)
		}
	}
	stranger, err := c.dial(c.dialect)
	if err != nil {
		return unknowable, check.Exhibit{}
	}
	defer stranger.close()
	if stranger.trial = true; stranger.ask(t, opencity.NFO, c.patience) {
		return unknowable, check.Exhibit{}
	}
	return member, check.Exhibit{Text: "ACK to a later NFO, which a stranger does not get, so the client is still joined", Bytes: c.answer.raw}
}
