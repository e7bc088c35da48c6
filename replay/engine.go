package replay

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/machine"
)

const (
	// grace is how long after the last step extra answers are listened for.
	grace = 150 * time.Millisecond
	// maxCatchUp is the longest wait for an answer that later steps make up for.
	// After a longer one, the rest of the script moves back by as much.
	maxCatchUp = 250 * time.Millisecond
	longWait   = 3 * time.Second
	// settle lets a server on real sockets notice a close, and free the seat.
	settle = 50 * time.Millisecond
)

// game is the part of a replay that depends on the protocol.
type game interface {
	// server returns the built-in server, set to listen at an address, and a way to
	// ask where it does.
	server(listen netip.AddrPort) (machine.Machine, func() netip.AddrPort)
	// reserve takes whatever else the replay needs of the network before it starts.
	reserve() error
}

// engine plays all the clients of one server. It is a machine like the server, so
// it runs on a virtual network as well as on sockets.
type engine struct {
	script
	options *Options
	result  *Result
	group   *group
	game    game
	origin  time.Duration // the recorded time of the first step

	net      machine.Network
	server   netip.AddrPort
	routes   map[machine.Path]*client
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
	impairer
}

func newEngine(options *Options, result *Result, g *group) *engine {
	e := &engine{options: options, result: result, group: g, routes: map[machine.Path]*client{}, cut: true}
	e.origin = g.events[0].at.Clock
	e.end = g.end
	e.impairer = newImpairer(options.Impair, result.Impaired)
	if g.protocol == report.ProtocolPostal {
		e.game = scriptMatch(e)
	} else {
		e.game = scriptCity(e)
	}
	return e
}

// Deadline implements machine.Machine.
func (e *engine) Deadline() time.Duration {
	if e.done {
		return machine.Never
	}
	if e.cursor < len(e.steps) && e.blocked {
		// What a step waits for may change in the built-in server, unseen by the engine.
		if s := e.steps[e.cursor]; s.done || s.ready != nil && s.ready() {
			return 0
		}
	}
	return min(e.next, e.nextDelayed())
}

// Tick takes every step that can be taken.
func (e *engine) Tick() {
	for !e.done {
		now := e.net.Now()
		e.sendDelayed(now)
		if e.cursor == len(e.steps) {
			e.linger(now)
			return
		}
		s := e.steps[e.cursor]
		if s.answer != nil {
			e.awaitAnswer(s.answer, now)
		} else {
			e.attempt(s, now)
		}
		if !s.done {
			return
		}
		if wait := now - max(e.reached, e.scheduled(s)); wait > maxCatchUp && !s.exact {
			e.started += wait
		}
		e.cursor = e.cursor + 1
		e.reached = now
		e.said = false
		e.blocked = false
	}
}

// linger listens for extra answers after the last step.
func (e *engine) linger(now time.Duration) {
	e.next = e.reached + grace
	e.cut = false
	if now >= e.next {
		e.next = machine.Never
	}
	e.done = e.abrupt || min(e.next, e.nextDelayed()) == machine.Never
}

func (e *engine) scheduled(s *step) time.Duration {
	return e.started + time.Duration(float64(s.at-e.origin)/e.options.Speed)
}

// position is the time of the recording that the replay has got to.
func (e *engine) position() time.Duration {
	if e.options.Speed != 1 {
		return e.acted
	}
	return max(e.acted, e.origin+e.net.Now()-e.started)
}

func (e *engine) attempt(s *step, now time.Duration) {
	due := e.scheduled(s)
	if s.after != nil && s.exact {
		due = s.after.takenAt + s.gap
	} else if s.after != nil {
		due = max(due, s.after.takenAt+s.gap)
	}
	e.next = due
	if now < due {
		if due-now > longWait {
			e.announce("pausing %s, as the recording does", prose.Duration(due-now))
		}
		return
	}
	if s.ready != nil && !s.ready() {
		e.next = max(due, e.reached) + e.timeout()
		e.blocked = true
		if now < e.next {
			return
		}
		s.stuck()
	} else if s.ready == nil && s.after == nil {
		e.noteLateness(now - due)
	}
	s.done = true
	s.takenAt = now
	if s.act != nil {
		e.acted = max(e.acted, s.at)
		if err := s.act(); err != nil {
			e.fail(err)
		}
	}
}

func (e *engine) noteLateness(late time.Duration) {
	if e.options.realTime() && e.options.Speed != MaxSpeed {
		e.result.Lateness = cmp.Or(e.result.Lateness, new(Lateness))
		e.result.Lateness.add(late.Seconds() * 1e3)
	}
}

func (e *engine) timeout() time.Duration { return cmp.Or(e.options.Timeout, DefaultTimeout) }

func (e *engine) announce(format string, args ...any) {
	if e.options.OnWait != nil && e.options.realTime() && !e.said {
		e.options.OnWait(fmt.Sprintf(format, args...))
	}
	e.said = true
}

func (e *engine) fail(err error) {
	e.err = cmp.Or(e.err, err)
	e.done = true
}

// conclude gives each session its verdict.
func (e *engine) conclude() {
	unfinished := map[*Session]bool{}
	for _, c := range e.clients {
		if e.cut && (!c.over || c.nextStep() != nil) {
			unfinished[c.session] = true
		}
	}
	for _, m := range e.group.members {
		switch s := m.result; {
		case len(s.Differences) > 0:
			s.Verdict = Diverged
			s.Reason = s.Differences[0].String()
		case unfinished[s] && e.diverged > 0 && !e.answered:
			s.Reason = "the replay gave up, since the server answers nothing"
		case unfinished[s]:
			s.Reason = "the replay stopped early, after " + prose.Count(s.Compared, "matching answer")
		case s.Compared == 0:
			s.Reason = "the recording holds no answer to compare"
		default:
			s.Verdict = Match
		}
	}
}
