package machine

import (
	"context"
	"net"
	"sync"
	"time"
)

// Sockets runs machines on real sockets and the real clock. One lock covers all
// its machines, so they may call each other; other goroutines reach them through
// Do and Wait.
type Sockets struct {
	// Tap, if set before the first Add, sees each event once.
	Tap func(Event)
	// Spin, if set before the first Add, is how long before a deadline to stop
	// sleeping and watch the clock. Sleep alone can be a millisecond late.
	Spin time.Duration

	ctx     context.Context // ends dialing
	cancel  context.CancelFunc
	started time.Time
	workers sync.WaitGroup

	mu       sync.Mutex
	machines []Machine
	stopped  bool
	closing  int // streams
	timer    *time.Timer
	armed    time.Duration
	waiters  map[*waiter]struct{}
	sockets
}

type waiter struct {
	ready func() bool
	done  chan error
}

// NewSockets returns an empty network. Cancelling ctx ends any dial in progress.
func NewSockets(ctx context.Context) *Sockets {
	s := &Sockets{started: time.Now(), armed: Never, waiters: map[*waiter]struct{}{}, sockets: newSockets()}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.timer = time.AfterFunc(Never, s.wake)
	return s
}

// Add starts a machine. If that fails, whatever it has opened is closed.
func (s *Sockets) Add(m Machine) (err error) {
	s.Do(func() {
		if err = start(m, socketPort{s, m}); err == nil {
			s.machines = append(s.machines, m)
		}
	})
	return err
}

// Now is the time since NewSockets.
func (s *Sockets) Now() time.Duration { return time.Since(s.started) }

// Closing is the number of TCP connections that were closed here, and whose other
// end has yet to follow. It gets a second for that. Only a machine may call Closing.
func (s *Sockets) Closing() int { return s.closing }

// Do calls f while no machine is running. A machine must not call it.
func (s *Sockets) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.settle()
}

// Wait returns nil once ready reports true, and otherwise ctx's error or, after
// Stop, [net.ErrClosed]. ready is asked after each event, while no machine is running.
func (s *Sockets) Wait(ctx context.Context, ready func() bool) error {
	w := &waiter{ready, make(chan error, 1)}
	s.Do(func() { s.waiters[w] = struct{}{} })
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		// ready may have said yes meanwhile, and taken something in doing so.
		s.Do(func() { s.release(w, ctx.Err()) })
		return <-w.done
	}
}

func (s *Sockets) release(w *waiter, err error) {
	if _, waiting := s.waiters[w]; waiting {
		delete(s.waiters, w)
		w.done <- err
	}
}

// Stop closes every socket, after a moment for queued bytes, and waits for all
// goroutines. The machines hear no more events, and Do can still read their state.
func (s *Sockets) Stop() {
	s.cancel()
	s.drain()
	s.Do(func() {
		s.stopped = true
		s.timer.Stop()
		s.closeAll()
	})
	s.workers.Wait()
}

// drain gives what impaired machines have sent a moment to fall due, and then sends the rest.
func (s *Sockets) drain() {
	each := func(f func(*impaired)) {
		s.Do(func() {
			for _, m := range s.machines {
				if i, ok := m.(*impaired); ok && !s.stopped {
					f(i)
				}
			}
		})
	}
	var last time.Duration
	each(func(i *impaired) { last = max(last, i.out.lastDue) })
	time.Sleep(min(last-s.Now(), closeTimeout))
	each(func(i *impaired) { i.release(Never) })
}

// deliver is Do for an event, which a stopped network drops.
func (s *Sockets) deliver(f func()) {
	s.Do(func() {
		if !s.stopped {
			f()
		}
	})
}

func (s *Sockets) settle() {
	for w := range s.waiters {
		if w.ready() {
			s.release(w, nil)
		} else if s.stopped {
			s.release(w, net.ErrClosed)
		}
	}
	if next := nextDeadline(s.machines); next < s.armed && !s.stopped {
		s.armed = next
		s.timer.Reset(next - s.Spin - s.Now())
	}
}

func (s *Sockets) wake() {
	s.mu.Lock()
	deadline := s.armed
	s.mu.Unlock()
	for now := s.Now(); now < deadline && deadline-now <= s.Spin; now = s.Now() {
	}
	s.deliver(func() {
		s.armed = Never
		tickDue(s.machines, s.Now())
	})
}
