package script

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"time"

	"playtap/internal/prose"
	"playtap/replay/machine"
)

const (
	// grace is how long after the last step extra answers are listened for.
	grace = 150 * time.Millisecond
	// maxCatchUp is the longest wait for an answer that later steps make up for.
	// After a longer one, the rest of the script moves back by as much.
	maxCatchUp = 250 * time.Millisecond
	// longWait is a pause that a user could take for a hang, so it is announced.
	longWait = 3 * time.Second
	// maxLinger ends the run although a server keeps asking for delayed datagrams.
	maxLinger = time.Minute
	// maxSilences is how many waits in a row may pass without a byte from the server.
	// One or two can be requests that it ignores; after more, it has hung.
	maxSilences = 3
)

// engine plays all the clients of one server. It is a machine like the server, so
// it runs on a virtual network as well as on sockets.
type engine struct {
	Builder
	result    *Result
	newServer NewServer
	origin    time.Duration // the recorded time of the first step

	net      machine.Network
	server   netip.AddrPort
	routes   map[machine.Path]*Client
	started  time.Duration // moves back after long waits
	cursor   int
	reached  time.Duration // when the cursor got to its step
	said     bool          // the wait at the cursor has been announced
	blocked  bool          // the step's time has come, and it waits for something else
	next     time.Duration
	acted    time.Duration // the recorded time of the latest action
	found    bool          // something listens at the server's address
	answered bool          // and has sent something
	diverged int           // sessions
	done     bool
	cut      bool // the run ended before the script did
	err      error
	held     holdUps
	idle     []*Client  // whose sessions are over, oldest first
	closing  func() int // connections whose close the server has yet to follow
	audit    *audit     // nil for a sound built-in server
	impairer
}

func newEngine(options *Options, result *Result, g *Group) *engine {
	e := &engine{result: result, routes: map[machine.Path]*Client{}, cut: true}
	e.Builder = Builder{Options: options, Group: g, Net: Net{e}}
	e.impairer = newImpairer(options.Impair, result.Impaired)
	e.newServer = g.game.Script(&e.Builder)
	e.origin = g.Events[0].At.Clock
	return e
}

// Deadline implements machine.Machine.
func (e *engine) Deadline() time.Duration {
	if e.done {
		return machine.Never
	}
	if e.cursor < len(e.steps) && e.blocked {
		// What a step waits for may change in the built-in server, unseen by the engine.
		if s := e.steps[e.cursor]; s.Done || s.ready != nil && s.ready() {
			return 0
		}
	}
	return min(e.next, e.delayed.Next(), e.held.beat)
}

// Tick takes every step that can be taken.
func (e *engine) Tick() {
	e.look()
	for !e.done {
		now := e.net.Now()
		e.delayed.SendDue(now)
		if e.cursor == len(e.steps) {
			e.linger(now)
			return
		}
		s := e.steps[e.cursor]
		if s.Answer != nil {
			e.awaitAnswer(s.Answer, now)
		} else {
			e.attempt(s, now)
		}
		if !s.Done {
			return
		}
		if wait := now - max(e.reached, e.scheduled(s)); wait > maxCatchUp && !s.Exact {
			e.started += wait
		}
		e.retire(s.client)
		e.held.inStep = 0
		e.cursor++
		e.reached = now
		e.said = false
		e.blocked = false
	}
}

// linger listens for extra answers after the last step.
func (e *engine) linger(now time.Duration) {
	e.next = e.reached + e.held.inStep + grace
	e.cut = false
	if now >= e.next {
		e.next = machine.Never
	}
	e.done = e.Abrupt || now-e.reached > maxLinger || min(e.next, e.delayed.Next()) == machine.Never
}

func (e *engine) scheduled(s *Step) time.Duration {
	return e.started + time.Duration(float64(s.At-e.origin)/e.Options.Speed)
}

// position is the time of the recording that the replay has got to.
func (e *engine) position() time.Duration {
	if e.Options.Speed != 1 {
		return e.acted
	}
	return max(e.acted, e.origin+e.net.Now()-e.started)
}

func (e *engine) attempt(s *Step, now time.Duration) {
	due := e.scheduled(s)
	if s.After != nil && s.Exact {
		due = s.After.TakenAt + s.Gap
	} else if s.After != nil {
		due = max(due, s.After.TakenAt+s.Gap)
	}
	e.next = due
	if now < due {
		if due-now > longWait {
			e.announce("pausing %s, as the recording does", prose.Duration(due-now))
		}
		return
	}
	if s.ready != nil && !s.ready() {
		e.next = max(due, e.reached) + e.held.inStep + e.Options.Timeout
		e.blocked = true
		if now < e.next {
			return
		}
		if s.stuck != nil && e.timedOut() {
			s.stuck()
		}
	} else if s.ready == nil && s.After == nil {
		e.noteLateness(now - due)
	}
	s.Done = true
	s.TakenAt = now
	if s.Act != nil {
		e.acted = max(e.acted, s.At)
		if err := s.Act(); err != nil {
			e.fail(err)
		}
	}
}

// timedOut counts a wait in vain, and reports whether the server is to blame for it.
func (e *engine) timedOut() bool {
	if err := e.starved(); err != nil {
		e.fail(err)
		return false
	}
	if e.Options.RealTime() && e.Options.Impair.Loss == 0 {
		e.result.silences++
		e.done = e.done || e.result.hung()
	}
	return true
}

func (e *engine) noteLateness(late time.Duration) {
	if e.Options.RealTime() && !math.IsInf(e.Options.Speed, 1) {
		e.result.Lateness = cmp.Or(e.result.Lateness, new(Lateness))
		e.result.Lateness.add(late.Seconds() * 1e3)
	}
}

func (e *engine) announce(format string, args ...any) {
	if e.Options.OnWait != nil && e.Options.RealTime() && !e.said {
		e.Options.OnWait(fmt.Sprintf(format, args...))
	}
	e.said = true
}

func (e *engine) fail(err error) {
	e.err = cmp.Or(e.err, err)
	e.done = true
}

// conclude says why a session without differences cannot count as a match, where that is so.
func (e *engine) conclude() {
	unfinished := map[*Outcome]bool{}
	for _, c := range e.clients {
		if e.cut && (!c.Over || c.NextStep() != nil) {
			unfinished[c.Outcome] = true
		}
	}
	for _, m := range e.Group.Members {
		switch s := m.Outcome; {
		case len(s.Differences) > 0, s.Undecided != "":
		case unfinished[s] && e.diverged > 0 && !e.answered:
			s.Undecided = "the replay gave up, since the server answers nothing"
		case unfinished[s] && e.result.hung():
			s.Undecided = "the replay gave up, since the server has stopped answering"
		case unfinished[s]:
			s.Undecided = "the replay stopped early, after " + prose.Count(s.Compared, "matching answer")
		case s.Compared == 0:
			s.Undecided = "the recording holds no answer to compare"
		}
	}
}
