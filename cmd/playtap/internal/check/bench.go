package check

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/replay/machine"
)

const (
	// The limits leave room for starting, closing and printing within 60 s and 5 s.
	fullLimit  = 56 * time.Second
	quickLimit = 4400 * time.Millisecond

	// beat is how often the bench looks at the clock. A gap above stall means that
	// this process was kept from running, and may have left answers unread.
	beat  = 10 * time.Millisecond
	stall = 5 * beat
)

// Options says which server to check, and how.
type Options struct {
	Server netip.AddrPort
	Quick  bool
}

func (o Options) limit() time.Duration {
	if o.Quick {
		return quickLimit
	}
	return fullLimit
}

// Bench runs a suite. It is a [machine.Machine].
type Bench struct {
	Options
	ledger

	suite   Suite
	network machine.Network
	tasks   []*Task
	conns   map[machine.Path]*Conn

	end, lastBeat time.Duration
	stalled       time.Duration
	done, expired bool
	err           error
}

// NewBench returns a bench that does nothing until a network starts it.
func NewBench(suite Suite, options Options) *Bench {
	return &Bench{Options: options, ledger: ledger{outcomes: map[*Rule]Outcome{}}, suite: suite, conns: map[machine.Path]*Conn{}}
}

// Now is the network's time.
func (b *Bench) Now() time.Duration { return b.network.Now() }

// Left is the time until the check must end.
func (b *Bench) Left() time.Duration { return b.end - b.Now() }

// Stalled is the time so far in which this process was kept from running. A rule
// that measures the server's timing must allow for its growth.
func (b *Bench) Stalled() time.Duration { return b.stalled }

// Due reports whether a rule is worth trying: it is not left out, and nothing that
// it needs has failed.
func (b *Bench) Due(rule *Rule) bool { return !(rule.Slow && b.Quick) && b.blocker(rule) == nil }

// Done reports whether the suite has ended.
func (b *Bench) Done() bool { return b.done }

// Start implements [machine.Machine].
func (b *Bench) Start(network machine.Network) error {
	b.network, b.lastBeat, b.end = network, network.Now(), network.Now()+b.limit()
	b.Go(func(t *Task) {
		b.err = b.suite.Run(t)
		b.done = true
	})
	b.resume()
	return nil
}

// Opened implements [machine.Machine]. A bench accepts no connections.
func (b *Bench) Opened(machine.Path) {}

// Received implements [machine.Machine].
func (b *Bench) Received(path machine.Path, data []byte) {
	if conn := cmp.Or(b.conns[path], b.conns[machine.Path{Local: path.Local}]); conn != nil {
		b.watchClock()
		conn.receive(path.Remote, data)
		b.resume()
	}
}

// Closed implements [machine.Machine].
func (b *Bench) Closed(path machine.Path) {
	if conn := b.conns[path]; conn != nil && !conn.HungUp {
		b.watchClock()
		conn.HungUp, conn.HungUpAt = true, b.Now()
		b.resume()
	}
}

// Deadline implements [machine.Machine].
func (b *Bench) Deadline() time.Duration {
	if b.done {
		return machine.Never
	}
	return b.lastBeat + beat
}

// Tick implements [machine.Machine].
func (b *Bench) Tick() {
	b.watchClock()
	b.resume()
}

func (b *Bench) watchClock() {
	now := b.Now()
	if gap := now - b.lastBeat; gap > stall {
		b.stalled += gap - beat
	}
	b.lastBeat = now
}

// resume runs the tasks until all of them wait.
func (b *Bench) resume() {
	for moved := true; moved && !b.done; {
		moved = false
		for i := 0; i < len(b.tasks) && !b.done; i++ {
			if b.expired = b.Left() <= 0; b.expired {
				b.done = true
			} else if b.tasks[i].step() {
				moved = true
			}
		}
	}
	if b.done {
		b.stop()
	}
}

// stop unwinds the tasks, so that they can take their leave, and closes the rest.
func (b *Bench) stop() {
	b.done = true
	for _, task := range b.tasks {
		task.stop()
	}
	for _, conn := range b.conns {
		conn.Close()
	}
}

// Result is the report, or why the server could not be tested.
func (b *Bench) Result() (*Result, error) {
	if b.err != nil {
		return nil, b.err
	}
	result := &Result{Protocol: b.suite.Protocol, Server: b.Server.String(), Notes: b.notes}
	for _, rule := range b.suite.Rules {
		outcome, judged := b.outcomes[rule]
		if !judged {
			outcome = Outcome{Verdict: Skip, Text: b.whyUntested(rule)}
		}
		outcome.Name, outcome.Wants = rule.Name, rule.Wants
		result.Rules = append(result.Rules, outcome)
	}
	return result, nil
}

func (b *Bench) whyUntested(rule *Rule) string {
	if rule.Slow && b.Quick {
		return "--quick leaves out the slow timers"
	} else if blocker := b.blocker(rule); blocker != nil {
		return "blocked by the failure of " + blocker.Name
	} else if b.expired {
		return fmt.Sprintf("the check's %v ran out first", b.limit())
	}
	for _, needed := range rule.Needs {
		if outcome, judged := b.outcomes[needed]; judged && outcome.Verdict == Skip {
			return fmt.Sprintf("needs %s, which was skipped", needed.Name)
		}
	}
	if i := slices.IndexFunc(b.suite.Rules, b.Failed); i >= 0 {
		return "blocked by the failure of " + b.suite.Rules[i].Name
	}
	return "the server gave no occasion to test it"
}
