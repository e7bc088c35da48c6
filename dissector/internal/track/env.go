// Package track holds what the trackers of both games share: the capture's
// clock and deadlines, findings, and the common part of a session.
package track

import (
	"container/heap"
	"math"
	"time"

	"playtap/capture"
	"playtap/dissector/report"
)

// Never is a deadline that does not come.
const Never = time.Duration(math.MaxInt64)

// Env is the state of one analysis that every tracker can see.
type Env struct {
	capture.Clock
	// Drops counts the times that the capture said it had missed packets. A
	// tracker that sees it change must not blame anyone for what is absent.
	Drops uint32
	// Thorough turns off shortcuts, so that tests can check them.
	Thorough bool
	// Crowded asks ended sessions to leave early, because many are open.
	Crowded bool
	// Changed lists the sessions that have passed a milestone with this packet.
	Changed []int
	// OnFinding, if set, hears of findings as they arise.
	OnFinding func(session int, finding report.Finding)

	timers timerHeap
}

// Timer calls Fire once the capture has run past a deadline.
type Timer struct {
	Fire     func()
	deadline time.Duration
	position int // in the heap, from 1; 0 when not set
}

// Wake makes t fire no later than deadline. It never postpones, so that busy
// sessions cost nothing: Fire checks what is really due and calls Wake again.
func (e *Env) Wake(t *Timer, deadline time.Duration) {
	switch {
	case t.position > 0 && t.deadline <= deadline, deadline == Never:
	case t.position > 0:
		t.deadline = deadline
		heap.Fix(&e.timers, t.position-1)
	default:
		t.deadline = deadline
		heap.Push(&e.timers, t)
	}
}

// Stop cancels t.
func (e *Env) Stop(t *Timer) {
	if t.position > 0 {
		heap.Remove(&e.timers, t.position-1)
	}
}

// Past reports whether the capture has run past a deadline.
func (e *Env) Past(deadline time.Duration) bool { return e.Now.Clock > deadline }

// Due reports whether RunTimers has work.
func (e *Env) Due() bool { return len(e.timers) > 0 && e.Past(e.timers[0].deadline) }

// RunTimers fires every timer that is due.
func (e *Env) RunTimers() {
	for e.Due() {
		heap.Pop(&e.timers).(*Timer).Fire()
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	*h = append(*h, x.(*Timer))
	x.(*Timer).position = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last]
	(*h)[last], *h, timer.position = nil, (*h)[:last], 0
	return timer
}
