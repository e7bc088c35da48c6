package track

import (
	"container/heap"
	"time"
)

// Timer calls Fire once the capture has run past a deadline.
type Timer struct {
	Fire     func(Event)
	deadline time.Duration
	position int // in the heap, from 1; 0 when not set
}

// Timers holds the timers that are set. The zero value is ready to use.
type Timers struct{ heap timerHeap }

// Wake implements [Sink].
func (ts *Timers) Wake(t *Timer, deadline time.Duration) {
	switch {
	case t.position > 0 && t.deadline <= deadline, deadline == Never:
	case t.position > 0:
		t.deadline = deadline
		heap.Fix(&ts.heap, t.position-1)
	default:
		t.deadline = deadline
		heap.Push(&ts.heap, t)
	}
}

// Stop cancels t.
func (ts *Timers) Stop(t *Timer) {
	if t.position > 0 {
		heap.Remove(&ts.heap, t.position-1)
	}
}

// Due reports whether the capture's clock has passed the earliest deadline.
func (ts *Timers) Due(clock time.Duration) bool {
	return len(ts.heap) > 0 && clock > ts.heap[0].deadline
}

// Next takes the timer with the earliest deadline.
func (ts *Timers) Next() *Timer { return heap.Pop(&ts.heap).(*Timer) }

type timerHeap []*Timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position = i + 1
	h[j].position = j + 1
}

func (h *timerHeap) Push(x any) {
	*h = append(*h, x.(*Timer))
	x.(*Timer).position = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last]
	timer.position = 0
	(*h)[last] = nil
	*h = (*h)[:last]
	return timer
}
