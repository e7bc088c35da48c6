package opencityrules

import (
	"fmt"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

// The rules of the shipped server.
var (
	greeting       = rule("greeting.first", "the server speaks first, with ACK or NCK, and expects no CNT")
	greetingSize   = rule("greeting.size", "every frame has exactly 1032 bytes", greeting)
	greetingLength = rule("greeting.length", "the length in an ACK is 1024", greeting)
	fullRefuse     = rule("full.refuse", "the server holds one client, and greets a second with NCK", greeting)
	fullClose      = rule("full.close", "the server closes the connection after its NCK", fullRefuse)
	mute           = rule("silence.opcodes", "no opcode but DNT gets a reply or ends the session", greetingSize)
	idle           = slow(rule("silence.idle", "a silent client gets no PIN, and is not dropped", mute))
	leaveClose     = rule("leave.close", "the server closes the connection on DNT", greeting)
	leaveSilent    = rule("leave.silent", "DNT gets no ACK", greetingSize)
	leaveFrees     = rule("leave.frees", "a client's place is free after its DNT, and after the end of its stream", greeting)
)

const (
	// legacyPoll is twice the time that the shipped server takes to look at its sockets.
	// It takes each read for one frame, so frames go out this far apart.
	legacyPoll = 150 * time.Millisecond
	// legacyIdle is past the PIN and the drop of the documented protocol.
	legacyIdle = latestPIN + dropTime
	// legacyHeader is the opcode and the length. The rest is the sender's memory, and
	// stays out of the report.
	legacyHeader = 8
)

// LegacySuite is the rules of the protocol that the shipped game speaks.
func LegacySuite() check.Suite {
	return check.Suite{
		Protocol: "opencity-legacy",
		Rules:    []*check.Rule{greeting, greetingSize, greetingLength, fullRefuse, fullClose, mute, idle, leaveClose, leaveSilent, leaveFrees},
		Run: func(t *check.Task) error {
			patience, _ := waits(t.Bench)
			return legacyCheck{t, patience}.run()
		},
	}
}

type legacyCheck struct {
	*check.Task
	patience time.Duration
}

// caller is one connection. It keeps the greeting and the header after it.
type caller struct {
	*check.Conn
	data     []byte
	received int
}

var connecting = check.Sayf("nothing: it connected and waited")

// call connects and waits for the greeting's header.
func (l legacyCheck) call() (c *caller, err error) {
	c = &caller{}
	c.Conn, err = l.Dial(true, l.Server.Port(), func(data []byte) {
		c.received += len(data)
		c.data = append(c.data, data[:min(len(data), opencity.LegacySize+legacyHeader-len(c.data))]...)
	})
	if err == nil {
		l.Await(l.patience, func() bool { return c.received >= legacyHeader || c.HungUp })
	}
	return c, err
}

// callUntilAdmitted gives the server time to notice that its last client has gone.
func (l legacyCheck) callUntilAdmitted() (*caller, error) {
	for until := l.Now() - l.Stalled() + l.patience/2; ; l.Sleep(settling) {
		c, err := l.call()
		if err != nil || !c.greeted(opencity.NCK) || l.Now()-l.Stalled() > until {
			return c, err
		}
		c.Close()
	}
}

func (c *caller) frameAt(offset int) (frame opencity.LegacyFrame) {
	whole := make([]byte, opencity.LegacySize)
	copy(whole, c.data[offset:])
	_ = frame.Decode(whole) // it fails only on a short frame
	return frame
}

func (c *caller) greeted(command opencity.Command) bool {
	frame := c.frameAt(0)
	return c.received >= legacyHeader && frame.Command() == command
}

// exhibit shows what came from that offset on.
func (c *caller) exhibit(offset int, waited time.Duration) check.Exhibit {
	switch {
	case c.received > offset && len(c.data) > offset:
		frame := c.frameAt(offset)
		text := fmt.Sprintf("%s with opcode %d (%v) and length %d", prose.Count(c.received-offset, "byte"), frame.Opcode, frame.Command(), frame.Length)
		return check.Exhibit{Text: text, Bytes: c.data[offset:min(len(c.data), offset+legacyHeader)]}
	case c.HungUp:
		return check.Sayf("nothing, and the server closed the connection")
	}
	return check.Sayf("nothing within %s, and the connection stayed open", prose.Duration(waited))
}

// send uses the server's byte order.
func (c *caller) send(command opencity.Command) check.Exhibit {
	frame := opencity.NewLegacyFrame(command)
	frame.BigEndian = c.frameAt(0).BigEndian
	data := frame.Append(nil)
	c.Send(data)
	return check.Exhibit{Text: command.String(), Bytes: data[:legacyHeader]}
}

func (c *caller) disturbed() bool { return c.HungUp || c.received > opencity.LegacySize }

// judge passes or fails a rule that is due.
func (l legacyCheck) judge(rule *check.Rule, kept bool, sent, got check.Exhibit, shown string) {
	if l.Due(rule) && kept {
		l.Pass(rule, "%s", shown)
	} else if l.Due(rule) {
		l.Fail(rule, sent, got)
	}
}

func (l legacyCheck) run() error {
	c, err := l.callUntilAdmitted()
	if err != nil {
		return err
	} else if c.greeted(opencity.NCK) {
		return fmt.Errorf("%v greets with NCK: another client has its one place", l.Server)
	}
	if l.judge(greeting, c.greeted(opencity.ACK), connecting, c.exhibit(0, l.patience), "greeted with ACK"); l.Failed(greeting) {
		return nil
	}
	l.testSize(c, connecting)
	l.judge(greetingLength, c.frameAt(0).Length == opencity.NewLegacyFrame(opencity.ACK).Length, connecting, c.exhibit(0, 0), "it was 1024")
	l.testSecondClient()
	l.testSilence(c)
	if c.disturbed() {
		// The next rules need a session that nothing has spoiled.
		c.Close()
		if c = l.testPlace(check.Sayf("the end of the stream, without DNT")); c == nil {
			return nil
		}
		l.Await(l.patience, func() bool { return c.received >= opencity.LegacySize || l.Failed(greetingSize) })
	}
	if c = l.testPlace(l.testLeave(c)); c != nil {
		c.Close()
		if c = l.testPlace(check.Sayf("the end of the stream, without DNT")); c != nil {
			l.Pass(leaveFrees, "a new client was admitted after each")
			c.send(opencity.DNT)
		}
	}
	return nil
}

func (l legacyCheck) testSize(c *caller, sent check.Exhibit) {
	l.Await(l.patience, func() bool { return c.received >= opencity.LegacySize || c.HungUp })
	l.Await(legacyPoll, c.disturbed)
	l.judge(greetingSize, c.received == opencity.LegacySize, sent, c.exhibit(0, 0), "the greeting had 1032 bytes")
}

func (l legacyCheck) testSecondClient() {
	sent := check.Sayf("nothing: it connected while another client was joined")
	c, err := l.call()
	if err != nil {
		l.Fail(fullRefuse, sent, check.Sayf("%v", err))
		return
	}
	defer c.Close()
	l.judge(fullRefuse, c.greeted(opencity.NCK), sent, c.exhibit(0, l.patience), "a second client got NCK")
	if l.Due(fullClose) {
		closed := l.Await(l.patience, func() bool { return c.HungUp })
		l.judge(fullClose, closed, sent, check.Sayf("NCK, and no close within %s", prose.Duration(l.patience)), "it closed")
		l.judge(greetingSize, c.received == opencity.LegacySize, sent, c.exhibit(0, 0), "ACK and NCK had 1032 bytes")
	}
}

func (l legacyCheck) testSilence(c *caller) {
	for _, command := range []opencity.Command{opencity.CNT, opencity.ACK, opencity.NCK, opencity.PIN, opencity.PON, opencity.MSG} {
		if l.Due(mute) && !l.Failed(mute) {
			sent := c.send(command)
			disturbed := l.Await(legacyPoll, c.disturbed)
			l.judge(mute, !disturbed, sent, c.exhibit(opencity.LegacySize, 0), "6 opcodes got no reply")
		}
	}
	if began := l.Now(); l.Due(idle) {
		disturbed := l.Await(legacyIdle, c.disturbed)
		silence := prose.Duration(l.Now() - began)
		l.judge(idle, !disturbed, check.Sayf("nothing for %s", silence), c.exhibit(opencity.LegacySize, 0), "nothing happened in "+silence)
	}
}

func (l legacyCheck) testLeave(c *caller) check.Exhibit {
	defer c.Close()
	sent := c.send(opencity.DNT)
	closed := l.Await(l.patience, func() bool { return c.HungUp })
	l.judge(leaveClose, closed, sent, check.Sayf("no close within %s", prose.Duration(l.patience)), "it closed")
	l.judge(leaveSilent, c.received <= opencity.LegacySize, sent, c.exhibit(opencity.LegacySize, 0), "nothing came")
	return sent
}

// testPlace returns the next client, if the server admits it after the last one left so.
func (l legacyCheck) testPlace(leaving check.Exhibit) *caller {
	sent := saying(leaving, "%s, and then a new connection", leaving.Text)
	c, err := l.callUntilAdmitted()
	if err != nil {
		l.Fail(leaveFrees, sent, check.Sayf("%v", err))
		return nil
	} else if !c.greeted(opencity.ACK) {
		l.Fail(leaveFrees, sent, c.exhibit(0, l.patience))
		return nil
	}
	return c
}
