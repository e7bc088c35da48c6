package check

import (
	"iter"
	"time"
)

// Task is a line of sequential code on a bench. Only one task runs at a time, and
// only Await gives way to the others, so they share state freely.
type Task struct {
	*Bench

	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	ready func() bool // nil before the task starts
	ended bool
}

// unwinding ends a task that waits when its bench stops. Its deferred calls run.
type unwinding struct{}

// Go starts a task beside the others. It is stopped when the suite's Run returns.
func (b *Bench) Go(run func(*Task)) *Task {
	t := &Task{Bench: b}
	t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			t.ended = true
			if cause := recover(); cause != nil && cause != (unwinding{}) {
				panic(cause)
			}
		}()
		t.yield = yield
		run(t)
	})
	b.tasks = append(b.tasks, t)
	return t
}

// step runs the task up to its next wait, and reports whether it was ready to.
func (t *Task) step() bool {
	if t.ended || t.ready != nil && !t.ready() {
		return false
	}
	t.next()
	return true
}

// Await waits until happened reports true, and says whether it did in time. Time
// in which this process was stalled does not count against the server. happened is
// asked after each event, and not again once it has said yes.
func (t *Task) Await(patience time.Duration, happened func() bool) bool {
	deadline, ok := t.Now()-t.stalled+patience, false
	t.wait(func() bool {
		ok = happened()
		return ok || t.lastBeat-t.stalled >= deadline
	})
	return ok
}

// Sleep waits for at least that long.
func (t *Task) Sleep(length time.Duration) {
	until := t.Now() + length
	t.wait(func() bool { return t.Now() >= until })
}

// Join waits for other tasks to end.
func (t *Task) Join(others ...*Task) {
	for _, other := range others {
		t.wait(func() bool { return other.ended })
	}
}

func (t *Task) wait(ready func() bool) {
	if t.ready = ready; !ready() && !t.yield(struct{}{}) {
		panic(unwinding{})
	}
}
