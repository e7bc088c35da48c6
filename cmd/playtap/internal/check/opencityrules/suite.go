package opencityrules

import (
	"fmt"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
)

const (
	// The document sets no deadline for most answers. These are long for any server,
	// and short enough that a failure leaves time for the other rules.
	fullPatience  = 4 * time.Second
	quickPatience = 1500 * time.Millisecond
	// How long to listen for the answer that a dropped client must not get.
	fullQuiet  = time.Second
	quickQuiet = 400 * time.Millisecond
	// lull is how long to listen for what would follow another frame at once.
	lull = 150 * time.Millisecond
	// settling lets a server finish one thing before the next comes.
	settling = 30 * time.Millisecond
)

func waits(bench *check.Bench) (patience, quiet time.Duration) {
	if bench.Quick {
		return quickPatience, quickQuiet
	}
	return fullPatience, fullQuiet
}

// Options narrows what the document leaves open. The zero value finds it all out.
type Options struct {
	OnlyUDP, OnlyTCP bool
	Dialect          *opencity.Dialect
	Version          opencity.Version
}

// visit is the part of a check that uses one transport.
type visit struct {
	*check.Bench
	seats
	options         Options
	tcp             bool
	dialect         dialect
	patience, quiet time.Duration

	absent          error // why nothing listens
	trials, clients []*client
	lines           int // of chat, so far
	behindNAT       bool
}

// Suite is the rules of the documented protocol.
func Suite(options Options) check.Suite {
	return check.Suite{Protocol: "opencity", Rules: rules, Run: options.run}
}

func (o Options) visits(bench *check.Bench) (visits []*visit) {
	for _, tcp := range []bool{false, true} {
		v := &visit{Bench: bench, options: o, tcp: tcp}
		v.patience, v.quiet = waits(bench)
		if tcp && !o.OnlyUDP || !tcp && !o.OnlyTCP {
			visits = append(visits, v)
		}
	}
	return visits
}

func (o Options) run(t *check.Task) error {
	visits := o.visits(t.Bench)
	defer func() {
		for _, v := range visits {
			v.end()
		}
	}()
	first, err := discover(t, visits)
	if err == errUnanswered {
		return nil
	} else if err != nil {
		return err
	}
	t.Note("Over %v.", first)
	if first != visits[0] && visits[0].absent == nil {
		t.Note("The same UDP port admitted no client. --udp says why.")
	}
	first.testPromptRules(t)
	first.testTimers(t)
	if last := visits[len(visits)-1]; last != first && t.Due(info) {
		last.testAsSecond(t)
	}
	t.Join(first.start(test{alive, 1, 1, first.testAlive}))
	if last := visits[len(visits)-1]; t.Due(split) && (!last.tcp || last.absent != nil) {
		t.Skip(split, "applies only to TCP")
		t.Skip(joined, "applies only to TCP")
	}
	return nil
}

func (v *visit) testPromptRules(t *check.Task) {
	if !v.Due(info) {
		return
	}
	v.countSeats(t)
	described := v.start(test{info, 1, 1, v.testInfo})
	left := v.start(test{leave, 1, 1, v.testLeave}) // early, since the others rely on it for places
	broadcast := v.start(test{chatBroadcast, 2, chatSeats, v.testBroadcast})
	unicast := v.start(test{chatUnicast, 2, chatSeats, v.testUnicast})
	t.Join(
		v.start(test{mapAnswer, 1, 1, v.testMap}),
		left,
		v.start(test{floodAllowed, 2, 2, v.testAllowedChat}, broadcast, unicast), // the longest, so it does not go last
		v.start(test{chatText, 2, 2, v.testText}, broadcast),
		v.start(test{chatLimit, 2, 2, v.testLimit}, broadcast),
		v.start(test{reserved, 1, 1, v.testReserved}, described),
		v.start(test{unprompted, 1, 1, v.testNoReply}),
		v.startStreamTests(described),
		v.start(test{floodDrop, 1, 1, v.testFlood}, described),
	)
	v.vacate(t)
	v.testPlacesFreed(t)
}

// testAsSecond checks TCP on a server that has been checked over UDP. Another program
// may have that port, so a failure to join is no fault.
func (v *visit) testAsSecond(t *check.Task) {
	admitted := v.tryInTurn(t)
	if admitted == nil && !v.Quick {
		admitted = v.tryAtOnce(t)
	}
	if admitted == nil {
		if v.absent == nil {
			v.Note("The same TCP port is open, but admits no client. --tcp says why.")
		}
		return
	}
	if v.adopt(t, admitted); !v.Quick {
		v.Note("Over %v, all but the keepalive rules.", v)
		v.testPromptRules(t)
		return
	}
	v.Note("Over %v, only the stream rules.", v)
	v.capacity = 1
	t.Join(v.startStreamTests())
	v.vacate(t)
}

// end also runs when time is up. Every frame so far has been judged.
func (v *visit) end() {
	for _, c := range append(v.clients, v.idle...) {
		c.close()
	}
	if v.Passed(connect) && v.Due(connect) {
		v.Pass(frameHeader, "every frame had a sound header")
		v.Pass(frameLength, "every frame had the length that it declared")
		v.Pass(frameCommand, "every command was one of a server's")
		v.Pass(frameLimit, "no frame held more than %d bytes", opencity.MaxData)
		v.Skip(frameAddress, "the server's answers do not bear the client's address")
	}
	for _, r := range v.crowdedOut {
		if v.Due(r) && !v.Failed(leaveEnds) {
			v.Skip(r, "the server stopped admitting clients")
		}
	}
	if v.capacity > 0 && v.Due(connectFull) {
		v.Skip(connectFull, "the server did not fill up")
	}
}

func (v *visit) transport() string {
	if v.tcp {
		return "TCP"
	}
	return "UDP"
}

func (v *visit) String() string { return fmt.Sprintf("%s, %v", v.transport(), v.dialect) }

// record fails a rule, unless another failure explains this one.
func (v *visit) record(rule *check.Rule, sent, got check.Exhibit) {
	if v.Due(rule) {
		sent.Text = "over " + v.transport() + ", " + sent.Text
		v.Fail(rule, sent, got)
	}
}

// fail blames a rule for what this client got after its latest frame.
func (c *client) fail(rule *check.Rule, got check.Exhibit) { c.failAfter(rule, c.sent, got) }

// failAfter first looks for a deeper cause: a frame cut short, or a server that has died.
func (c *client) failAfter(rule *check.Rule, sent, got check.Exhibit) {
	if flaw := c.reader.unfinished(); flaw != nil && c.answer == nil {
		c.record(flaw.rule, sent, flaw.got)
	} else if c.conn.HungUp && !c.stillListens() {
		c.record(alive, sent, check.Sayf("no answer, and nothing listens any more; other rules were being tested at the same time"))
	}
	c.record(rule, sent, got)
}

func (v *visit) stillListens() bool {
	if !v.tcp {
		return false // a UDP client is hung up on only by a closed port
	}
	c, err := v.dial(v.dialect)
	if err == nil {
		c.close()
	}
	return err == nil
}

// saying words an exhibit anew, and keeps its bytes.
func saying(e check.Exhibit, format string, args ...any) check.Exhibit {
	return check.Exhibit{Text: fmt.Sprintf(format, args...), Bytes: e.Bytes}
}
