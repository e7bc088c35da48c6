package machine

import (
	"math/rand/v2"
	"time"
)

// Link is the way from one address of a [Virtual] network to another.
type Link struct {
	Delay time.Duration
	// Jitter is a further delay for each datagram, uniform up to this.
	Jitter time.Duration
	// Loss is the share of datagrams that is dropped, from 0 to 1. TCP is only delayed.
	Loss float64
}

// cross decides what its link does with an event.
func (v *Virtual) cross(event Event) (delay time.Duration, drop bool) {
	if v.Link == nil {
		return 0, false
	}
	if v.random == nil {
		v.random = rand.New(rand.NewPCG(v.Seed, 0))
		v.streamDue = map[Path]time.Duration{}
	}
	link := v.Link(event.From.Addr(), event.To.Addr())
	if !event.TCP {
		jitter := time.Duration(v.random.Float64() * float64(link.Jitter))
		return link.Delay + jitter, v.random.Float64() < link.Loss
	}
	// A stream stays in order when its link gets quicker.
	stream := Path{TCP: true, Local: event.From, Remote: event.To}
	due := max(v.now+link.Delay, v.streamDue[stream])
	v.streamDue[stream] = due
	if event.Kind == Close {
		delete(v.streamDue, stream)
	}
	return due - v.now, false
}
